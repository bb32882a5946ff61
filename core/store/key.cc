#include "core/store/key.h"

#include <glog/logging.h>

#include "core/pages/packed_items.h"
#include "core/store/image.h"

namespace cairn {
namespace {

using Form = Entry::Form;

// A value that shrinks stays in its page until it is well under the limit, so that it does not flap.
constexpr size_t kMinPagedBytes = Entry::kMaxInlineBytes / 2;

OwnedEntry MakeFlat(std::string_view name, Type type, std::string_view bytes, Deadline deadline) {
  const Form form = bytes.size() <= Entry::kMaxInlineBytes ? Form::kInline : Form::kPaged;
  OwnedEntry entry(Entry::Create(name, {type, form, bytes.size(), deadline}));
  form == Form::kInline ? void(io::Copy(entry->inline_data(), bytes)) : entry->PutPage(PageRef::Make(bytes));
  if (type == Type::kHash)
    entry->set_may_have_expiring_items(PackedItems(bytes).EarliestDeadline() != kNever);
  return entry;
}

}  // namespace

std::string_view Key::PagedBytes() const {
  Entry& paged = *entry();
  if (paged.cold()) {
    const Address address = paged.address();
    paged.PutPage(transaction_->pager_.Read({&address, 1}));
  }
  return paged.resident_page()->bytes();
}

void Key::SetValue(Type type, std::string_view bytes, Deadline deadline) {
  BeforeChange();
  Entry* const old = entry();
  if (old != nullptr && type == Type::kString && old->type() == type && old->form() == Form::kInline &&
      bytes.size() <= Entry::kMaxInlineBytes) {
    // One small string over another needs no new entry.
    const size_t old_size = old->inline_bytes().size();
    if (undo().NeedsOldValue(/*grows=*/bytes.size() > old_size)) [[unlikely]] {
      Reverse({.op = Op::kPutValue, .deadline = old->deadline(), .value = old->inline_bytes()});
    }
    if (old_size != bytes.size() || old->has_deadline() || deadline != kNever) {
      Count({0, (deadline != kNever) - old->has_deadline(), static_cast<int64_t>(bytes.size() - old_size)});
      const bool is_sooner = deadline < old->deadline();
      slot_->set_entry(Entry::Reshape(old, {type, Form::kInline, bytes.size(), deadline}));
      if (is_sooner) keyspace().NoteDeadline(name_.hash, deadline);
    }
    io::Copy(slot_->entry()->inline_data(), bytes);
  } else {
    Install(MakeFlat(name(), type, bytes, deadline));
  }
  AfterChange(
      {.op = Op::kPutValue, .type = static_cast<uint8_t>(type), .deadline = deadline, .value = bytes});
  if (bytes.size() > Entry::kMaxInlineBytes) transaction_->journal_.Track(entry()->SharePage());
}

void Key::SetEmptyTree(Type type, Deadline deadline, bool may_have_expiring_items) {
  BeforeChange();
  OwnedEntry tree(Entry::Create(name(), {type, Form::kTree, 0, deadline}));
  tree->PutTrees(std::make_unique<Trees>(type));
  tree->set_may_have_expiring_items(may_have_expiring_items);
  Install(std::move(tree));
  const auto flagged =
      static_cast<uint8_t>(static_cast<uint8_t>(type) | (may_have_expiring_items ? kExpiringItemsFlag : 0));
  AfterChange({.op = Op::kPutTree, .type = flagged, .deadline = deadline});
}

Version Key::ShowVersion() const {
  if (!exists()) return 0;
  const Version version = std::max(entry()->version(), keyspace().version_floor());
  transaction_->journal_.MoveBeyond(version);
  return version;
}

void Key::MarkIfLate() const {
  if (!exists() || !IsAheadOfSnapshot()) return;
  entry()->set_late(true);
  keyspace().snapshot().has_late_entries.store(true, std::memory_order_relaxed);
}

void Key::Patch(size_t size, size_t offset, std::string_view bytes) {
  DCHECK_LE(offset + bytes.size(), size);
  if (!exists()) SetValue(Type::kString, {}, kNever);
  const std::string_view old = Bytes();
  BeforeChange();
  if (undo().enabled()) [[unlikely]] {
    const size_t first = std::min(offset, old.size());
    Reverse({.op = Op::kPatch,
             .position = first,
             .count = old.size(),
             .value = old.substr(first, size < old.size() ? old.size() : bytes.size())});
  }
  const size_t old_size = old.size();
  char* const data = Resize(size);
  if (size > old_size && (offset > old_size || offset + bytes.size() < size)) {
    std::memset(data + old_size, 0, size - old_size);
  }
  io::Copy(data + offset, bytes);
  Count({.bytes = static_cast<int64_t>(size - old_size)});
  AfterChange({.op = Op::kPatch, .position = offset, .count = size, .value = bytes});
}

char* Key::Resize(size_t size) {
  Entry* const old = entry();
  Entry::Shape shape = old->shape();
  const bool was_inline = shape.form == Form::kInline;
  if (was_inline ? size <= Entry::kMaxInlineBytes : size < kMinPagedBytes) {
    if (was_inline && size == shape.inline_size) return old->inline_data();
    const PageRef page = was_inline ? PageRef() : old->TakePage();
    slot_->set_entry(Entry::Reshape(old, {shape.type, Form::kInline, size, shape.deadline}));
    if (page) io::Copy(slot_->entry()->inline_data(), page.page()->bytes().substr(0, size));
    return slot_->entry()->inline_data();
  }
  if (was_inline) slot_->set_entry(Entry::Outline(old));
  PageRef page = slot_->entry()->TakePage();
  char* const data = page.Edit(size);
  slot_->entry()->PutPage(std::move(page));
  return data;
}

void Key::SetDeadline(Deadline deadline) {
  BeforeChange();
  Entry::Shape shape = entry()->shape();
  if (undo().enabled()) [[unlikely]]
    Reverse({.op = Op::kSetDeadline, .deadline = shape.deadline});
  Count({.keys_with_deadline = (deadline != kNever) - (shape.deadline != kNever)});
  if (deadline < std::exchange(shape.deadline, deadline)) keyspace().NoteDeadline(name_.hash, deadline);
  slot_->set_entry(Entry::Reshape(entry(), shape));
  AfterChange({.op = Op::kSetDeadline, .deadline = deadline});
}

bool Key::Delete() {
  if (!exists()) return false;
  BeforeChange();
  Install(nullptr);
  AfterChange({.op = Op::kDelete});
  DeleteAttachments();
  return true;
}

void Key::Expire() {
  if (transaction_->BeginIncidentalChange()) transaction_->stats_.expired_keys.Add();
  Delete();
  Notify(EventClass::kExpired, "expired");
}

void Key::MoveTo(Key& target) {
  BeforeChange();
  target.BeforeChange();
  const bool replaces = target.exists();
  const UsageMark used = mark();
  const Version version = entry()->version();
  target.Install(OwnedEntry(Entry::Rename(Exchange(nullptr).release(), target.name())));
  target.set_mark(used);
  if (undo().enabled()) [[unlikely]] {
    undo().Reverse({.op = Op::kRename,
                    .version = version,
                    .keyspace = target.keyspace_id(),
                    .key = target.name(),
                    .position = keyspace_id(),
                    .name = name()});
  }
  Stamp();
  LogTransfer(Op::kRename, target);
  TransferAttachments(Op::kRename, target, replaces);
}

void Key::CopyTo(Key& target) {
  target.BeforeChange();
  const bool replaces = target.exists();
  target.Install(OwnedEntry(Entry::Clone(*entry(), target.name())));
  // The source's next change must come after the copy in the log.
  transaction_->journal_.Change(partition());
  LogTransfer(Op::kCopy, target);
  TransferAttachments(Op::kCopy, target, replaces);
}

std::optional<Key> Key::Attachments() const {
  if (space_->annex() == nullptr || transaction_->journal_.replays() || transaction_->rolling_back_ ||
      name().starts_with(kUnattachedPrefix)) {
    return std::nullopt;
  }
  return Key(*transaction_, *space_->annex(), db_, name_);
}

void Key::TransferAttachments(Op op, const Key& target, bool replaced) const {
  std::optional<Key> from = Attachments();
  std::optional<Key> to = target.Attachments();
  if (from && from->exists() && to && db_ == target.db_) {
    return op == Op::kRename ? from->MoveTo(*to) : from->CopyTo(*to);
  }
  if (from && op == Op::kRename) from->Delete();
  if (to && replaced) to->Delete();
}

void Key::LogTransfer(Op op, Key& target) {
  transaction_->journal_.Log({.op = op,
                              .version = target.Stamp(),
                              .keyspace = keyspace_id(),
                              .key = name(),
                              .position = target.keyspace_id(),
                              .name = target.name()},
                             name_.hash);
}

void Key::Replace(OwnedEntry replacement) {
  if (OwnedEntry old = Exchange(std::move(replacement)))
    transaction_->store_.graveyard().Bury(std::move(old));
}

void Key::Install(OwnedEntry replacement) {
  if (!exists() && replacement) Notify(EventClass::kNewKey, "new");
  if (!undo().enabled()) return Replace(std::move(replacement));
  undo().Restore(keyspace_id(), name_, Exchange(std::move(replacement)));
}

OwnedEntry Key::Exchange(OwnedEntry replacement) {
  OwnedEntry old(entry());
  if (!old && !replacement) return nullptr;
  if (space_->keyspace(db_) == nullptr) [[unlikely]]
    transaction_->store_.EnsureKeyspace(*space_, db_);
  Usage change = old ? -Usage::Of(*old) : Usage();
  const bool followed = IsFollowed((replacement ? replacement : old)->type());
  Deadline due = kNever;
  if (replacement) {
    change += Usage::Of(*replacement);
    due = replacement->Due(/*if_unknown=*/0);
  }
  Count(change);

  if (old && replacement) {
    slot_->set_entry(replacement.release());
  } else {
    if (old) keyspace().Erase(name_.hash, std::exchange(slot_, nullptr));
    if (replacement)
      slot_ = keyspace().Insert(name_.hash, Slot(replacement.release(), transaction_->now_mark_));
    layout_ = ++transaction_->layout_;
  }
  if (due != kNever) keyspace().NoteDeadline(name_.hash, due);
  if (followed && follower() != nullptr) [[unlikely]]
    follower()->OnValue(*this);
  return old;
}

void Key::SaveImage() const {
  transaction_->store_.image_sink().SaveImage(transaction_->worker_, keyspace().snapshot().id, *entry());
}

void Key::Reverse(Record record) const {
  record.version = entry()->version();
  record.keyspace = keyspace_id();
  record.key = name();
  undo().Reverse(record);
}

}  // namespace cairn
