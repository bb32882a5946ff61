#include "core/store/entry.h"

#include <algorithm>
#include <array>

#include "core/pages/memory.h"
#include "core/pages/packed_items.h"
#include "core/pages/prefetch.h"
#include "persistence/blob.h"

namespace cairn {
namespace {

Order OrderOf(Type type) {
  switch (type) {
    case Type::kList: return Order::kPosition;
    case Type::kSet: return Order::kHash;
    case Type::kSortedSet: return Order::kValue;
    default: return Order::kKey;
  }
}

}  // namespace

std::string_view TypeName(Type type) {
  constexpr std::array<std::string_view, 8> kNames = {"string", "list",   "set",       "hash",
                                                      "zset",   "stream", "vectorset", "annexed"};
  return kNames[static_cast<size_t>(type)];
}

Trees::Trees(Type type) : items(OrderOf(type)) {
  if (type == Type::kSortedSet) by_name.emplace(Order::kHash);
}

size_t Entry::SizeFor(size_t name_size, const Shape& shape) {
  const size_t deadline_size = shape.deadline == kNever ? 0 : shape.deadline < kLongDeadline ? 6 : 14;
  return sizeof(Entry) + (name_size < kLongName ? 0 : sizeof(uint32_t)) + name_size +
         BodySize(shape.form, shape.inline_size) + deadline_size;
}

size_t Entry::allocation_size() const { return AllocationSize(SizeFor(name().size(), shape())); }

void Entry::WriteShape(const Shape& shape) {
  constexpr uint64_t kShapeBits = 7U << kTypeShift | 3U << kFormShift | kHasDeadline;
  header_ = (header_ & ~kShapeBits) | static_cast<uint64_t>(shape.type) << kTypeShift |
            static_cast<uint64_t>(shape.form) << kFormShift | (shape.deadline == kNever ? 0 : kHasDeadline);
  char* const at = body();
  if (shape.form == Form::kInline) io::Store(at, static_cast<uint16_t>(shape.inline_size));
  if (shape.deadline == kNever) return;
  const Deadline stored = std::min(shape.deadline, kLongDeadline);
  char* const end = io::Copy(at + BodySize(shape.form, shape.inline_size), io::BytesOf(stored).substr(0, 6));
  if (stored == kLongDeadline) io::Store(end, shape.deadline);
}

Entry* Entry::Create(std::string_view name, const Shape& shape) {
  auto* const entry = static_cast<Entry*>(Allocate(SizeFor(name.size(), shape)));
  entry->header_ = std::min<uint64_t>(name.size(), kLongName);
  char* at = reinterpret_cast<char*>(entry + 1);
  if (name.size() >= kLongName) at = io::Store(at, static_cast<uint32_t>(name.size()));
  io::Copy(at, name);
  entry->WriteShape(shape);
  return entry;
}

Entry* Entry::Reshape(Entry* entry, const Shape& shape) {
  const size_t name_size = entry->name().size();
  const size_t old_size = SizeFor(name_size, entry->shape());
  const size_t new_size = SizeFor(name_size, shape);
  if (old_size != new_size && AllocationSize(old_size) != AllocationSize(new_size)) {
    void* const moved = std::memcpy(Allocate(new_size), entry, std::min(old_size, new_size));
    Free(entry, old_size);
    entry = static_cast<Entry*>(moved);
  }
  entry->WriteShape(shape);
  return entry;
}

Entry* Entry::Clone(const Entry& entry, std::string_view name) {
  Entry* const copy = Create(name, entry.shape());
  copy->set_version(entry.version());
  copy->set_late(entry.is_late());
  copy->set_may_have_expiring_items(entry.may_have_expiring_items());
  std::memcpy(copy->body(), entry.body(), entry.body_size());
  if (entry.paged()) copy->PutPage(entry.SharePage());
  if (entry.form() == Form::kTree) copy->PutTrees(std::make_unique<Trees>(entry.trees()));
  return copy;
}

Entry* Entry::Rename(Entry* entry, std::string_view name) {
  Entry* const renamed = Create(name, entry->shape());
  renamed->set_version(entry->version());
  renamed->set_may_have_expiring_items(entry->may_have_expiring_items());
  std::memcpy(renamed->body(), entry->body(), entry->body_size());
  Free(entry, entry->allocation_size());
  return renamed;
}

void Entry::Destroy(Entry* entry) {
  if (entry->paged()) entry->TakePage();
  if (entry->form() == Form::kTree) delete &entry->trees();
  Free(entry, SizeFor(entry->name().size(), entry->shape()));
}

PageRef Entry::SharePage() const {
  PageRef borrowed = PageRef::Adopt(io::Load<uint64_t>(body()));
  PageRef shared = borrowed;
  borrowed.Release();
  return shared;
}

Address Entry::address() const {
  return cold() ? Address::FromBits(io::Load<uint64_t>(body()) >> 1) : resident_page()->address();
}

Entry* Entry::PutCold(Entry* entry, Address address, uint64_t data_bytes) {
  Shape shape = entry->shape();
  shape.form =
      persistence::PlainBlobLength(address.size()) == data_bytes ? Form::kPaged : Form::kPagedWithSize;
  entry = Reshape(entry, shape);
  entry->PutPage(PageRef(address));
  if (shape.form == Form::kPagedWithSize) io::Store(entry->body() + 8, static_cast<uint32_t>(data_bytes));
  return entry;
}

Entry* Entry::Outline(Entry* entry) {
  PageRef page = PageRef::Make(entry->inline_bytes());
  entry = Reshape(entry, {entry->type(), Form::kPaged, 0, entry->deadline()});
  entry->PutPage(std::move(page));
  return entry;
}

uint64_t Entry::data_bytes() const {
  if (form() == Form::kTree) return trees().items.bytes();
  if (cold()) {
    return form() == Form::kPaged ? persistence::PlainBlobLength(address().size())
                                  : io::Load<uint32_t>(body() + 8);
  }
  if (type() == Type::kString) return flat_bytes().size();
  // The count goes from the table at the end to every item, which would be two cache misses in a row.
  const std::string_view bytes = flat_bytes();
  PrefetchBytes(bytes.data(), std::min(bytes.size(), Tree::kLeafBytes));
  const PackedItems items(bytes);
  return items.ItemBytes(0, items.size());
}

Deadline Entry::Due(Deadline if_unknown) const {
  if (!may_have_expiring_items()) return deadline();
  if (form() == Form::kTree) return std::min(deadline(), trees().items.earliest_deadline());
  return std::min(deadline(), cold() ? if_unknown : PackedItems(flat_bytes()).EarliestDeadline());
}

}  // namespace cairn
