#include "core/rdb/value_reader.h"

#include <fmt/core.h>

#include <cmath>

#include "core/commands/numbers.h"
#include "core/types/sorted_set.h"

namespace cairn::rdb {
namespace {

constexpr size_t kItemsPerPart = 1024;
constexpr size_t kBytesPerPart = 256 << 10;
constexpr uint64_t kPlainListNode = 1;
constexpr uint64_t kPackedListNode = 2;

std::optional<Type> TypeOf(Tag tag, FormatVersion version) {
  switch (tag) {
    case Tag::kString: return Type::kString;
    case Tag::kList:
    case Tag::kListZiplist:
    case Tag::kListOfZiplists:
    case Tag::kListOfListpacks: return Type::kList;
    case Tag::kSet:
    case Tag::kSetIntset:
    case Tag::kSetListpack: return Type::kSet;
    case Tag::kSortedSetWithText:
    case Tag::kSortedSet:
    case Tag::kSortedSetZiplist:
    case Tag::kSortedSetListpack: return Type::kSortedSet;
    case Tag::kValkeyHashWithDeadlines:
      return version == kValkey9 ? std::optional(Type::kHash) : std::nullopt;
    case Tag::kHash:
    case Tag::kHashZipmap:
    case Tag::kHashZiplist:
    case Tag::kHashListpack:
    case Tag::kHashWithDeadlines:
    case Tag::kHashListpackWithDeadlines: return Type::kHash;
    case Tag::kStream1:
    case Tag::kStream2:
    case Tag::kStream3:
    case Tag::kStream4:
    case Tag::kStream5: return Type::kStream;
    default: return std::nullopt;
  }
}

// Of a value that is one container.
std::optional<Container> ContainerOf(Tag tag) {
  switch (tag) {
    case Tag::kHashZipmap: return Container::kZipmap;
    case Tag::kSetIntset: return Container::kIntset;
    case Tag::kListZiplist:
    case Tag::kSortedSetZiplist:
    case Tag::kHashZiplist: return Container::kZiplist;
    case Tag::kHashListpack:
    case Tag::kSortedSetListpack:
    case Tag::kSetListpack:
    case Tag::kHashListpackWithDeadlines: return Container::kListpack;
    default: return std::nullopt;
  }
}

std::optional<double> ScoreFrom(std::string_view text) {
  const Result<double> score = ToDouble(text);
  return score.ok() ? std::optional(*score) : std::nullopt;
}

std::optional<double> ReadScoreAsText(Input& in) {
  switch (const auto size = in.Fixed<uint8_t>()) {
    case 253: return std::nullopt;
    case 254: return INFINITY;
    case 255: return -INFINITY;
    default: return ScoreFrom(in.Bytes(size));
  }
}

}  // namespace

bool SkipSmallValue(Tag tag, Input& in) {
  if (tag == Tag::kListOfListpacks
          ? in.Length() != 1 || in.Length() != kPackedListNode
          : tag != Tag::kString && (!ContainerOf(tag) || tag == Tag::kHashListpackWithDeadlines)) {
    return false;
  }
  in.SkipString();
  return in.ok();
}

void ValueReader::Begin(Tag tag, Deadline deadline) {
  tag_ = tag;
  deadline_ = deadline;
  stream_.reset();
  vector_set_.reset();
  const uint64_t module = tag == Tag::kModule ? in_.Length() : 0;
  const std::optional<Type> type = module == kVectorSetModule ? Type::kVectorSet : TypeOf(tag, version_);
  if (!type) {
    return in_.Fail(tag == Tag::kModule
                        ? fmt::format("Cairn cannot hold the module type {}", ModuleTypeName(module))
                    : tag == Tag::kArray ? "Cairn cannot hold an array"
                                         : fmt::format("the type {} is unknown", static_cast<int>(tag)));
  }
  type_ = *type;
  empty_ = type_ != Type::kString && type_ != Type::kStream && type_ != Type::kVectorSet;
  if (type_ == Type::kVectorSet) vector_set_.emplace(in_);
  if (type_ == Type::kStream) stream_.emplace(in_, tag);
  if (!empty_) return;
  if (tag == Tag::kHashWithDeadlines || tag == Tag::kHashListpackWithDeadlines) {
    earliest_field_deadline_ = in_.Fixed<uint64_t>();
  }
  elements_left_ = ContainerOf(tag) ? 1 : in_.Length();
}

bool ValueReader::ReadPart(Key* key) {
  if (!in_.ok()) return false;
  if (type_ == Type::kString) {
    const std::string_view bytes = in_.String();
    if (key != nullptr && in_.ok()) key->SetValue(Type::kString, bytes, deadline_);
    return false;
  }
  bool more = false;
  if (stream_) {
    more = stream_->ReadPart(key);
  } else if (vector_set_) {
    more = vector_set_->ReadPart(key);
  } else {
    for (;
         elements_left_ > 0 && in_.ok() && held_.size() < kItemsPerPart && held_bytes_.size() < kBytesPerPart;
         --elements_left_) {
      ReadElement();
    }
    Deliver(in_.ok() ? key : nullptr);
    more = elements_left_ > 0;
  }
  // Last, so that the key cannot expire half read.
  if (!more && key != nullptr && key->exists() && deadline_ != kNever) key->SetDeadline(deadline_);
  return more && in_.ok();
}

void ValueReader::ReadElement() {
  if (const std::optional<Container> container = ContainerOf(tag_)) return ReadContainer(*container);
  if (tag_ == Tag::kListOfZiplists) return ReadContainer(Container::kZiplist);
  if (tag_ == Tag::kListOfListpacks) {
    const uint64_t node = in_.Length();
    if (node == kPackedListNode) return ReadContainer(Container::kListpack);
    if (node != kPlainListNode) return in_.Fail("a list's node has an unknown encoding");
  }
  const uint64_t after_earliest = tag_ == Tag::kHashWithDeadlines ? in_.Length() : 0;
  HoldKey(type_ == Type::kList ? std::string_view() : in_.String());
  if (type_ == Type::kList || type_ == Type::kHash) HoldValue(in_.String());
  if (type_ == Type::kSortedSet)
    HoldScore(tag_ == Tag::kSortedSet ? in_.Fixed<double>() : ReadScoreAsText(in_));
  if (after_earliest != 0) HoldDeadline(static_cast<int64_t>(earliest_field_deadline_ + after_earliest - 1));
  if (tag_ == Tag::kValkeyHashWithDeadlines) {
    if (const auto deadline = in_.Fixed<int64_t>(); deadline != -1) HoldDeadline(deadline);
  }
}

void ValueReader::ReadContainer(Container container) {
  CompactReader elements(container, in_.String());
  while (!elements.done() && in_.ok()) {
    HoldKey(type_ == Type::kList ? std::string_view() : elements.Next());
    if (type_ == Type::kList || type_ == Type::kHash) HoldValue(elements.Next());
    if (type_ == Type::kSortedSet) HoldScore(ScoreFrom(elements.Next()));
    if (tag_ == Tag::kHashListpackWithDeadlines) {
      if (const int64_t deadline = elements.NextInteger(); deadline != 0) HoldDeadline(deadline);
    }
  }
  if (!elements.ok()) in_.Fail("a compact container is damaged");
}

void ValueReader::HoldKey(std::string_view bytes) {
  held_.push_back({bytes.size(), 0, kNever});
  held_bytes_.Append(bytes);
}

void ValueReader::HoldValue(std::string_view bytes) {
  held_.back().value_size = bytes.size();
  held_bytes_.Append(bytes);
}

void ValueReader::HoldScore(std::optional<double> score) {
  if (!score || std::isnan(*score)) return in_.Fail("a score is not a number");
  HoldValue(EncodedScore(*score).bytes());
}

void ValueReader::HoldDeadline(int64_t deadline) {
  if (deadline < 0) in_.Fail("a field's deadline is negative");
  held_.back().deadline = deadline;
}

void ValueReader::Deliver(Key* key) {
  empty_ &= held_.empty();
  if (key != nullptr) {
    persistence::Decoder bytes(held_bytes_.view());
    items_.clear();
    for (const Held& held : held_)
      items_.push_back({bytes.Bytes(held.key_size), bytes.Bytes(held.value_size), held.deadline});
    Collection(*key, type_).AddAll(items_);
  }
  held_.clear();
  held_bytes_.Clear(/*keep=*/4 * kBytesPerPart);
}

void SkipModuleData(Input& in) {
  for (uint64_t opcode = in.Length(); opcode != kModuleEnd; opcode = in.Length()) {
    switch (opcode) {
      case kModuleSigned:
      case kModuleUnsigned: in.Length(); break;
      case kModuleFloat: in.Fixed<float>(); break;
      case kModuleDouble: in.Fixed<double>(); break;
      case kModuleString: in.String(); break;
      default: in.Fail("a module's data is damaged");
    }
  }
}

// Nine letters of six bits, and then ten bits for the module's own version.
std::string ModuleTypeName(uint64_t id) {
  constexpr std::string_view kLetters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
  std::string name;
  for (int shift = 58; shift >= 10; shift -= 6) name += kLetters[id >> shift & 63];
  return name;
}

}  // namespace cairn::rdb
