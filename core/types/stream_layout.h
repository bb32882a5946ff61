// How a stream's parts become the items of one collection. docs/format.md has the table.
//
// Invariant: a key is a section's byte, then big-endian numbers, then at most one bare name, so keys
// sort as their parts do and never collide. Plain values, for any thread.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "absl/container/inlined_vector.h"
#include "core/pages/byte_range.h"
#include "core/store/collection.h"
#include "io/bytes.h"
#include "persistence/coding.h"

namespace cairn {

struct StreamId {
  uint64_t millis = 0;
  uint64_t sequence = 0;

  static constexpr StreamId Max() { return {UINT64_MAX, UINT64_MAX}; }
  // Of an item whose key ends with one.
  static StreamId Ending(std::string_view key) {
    return {KeyWord(key, key.size() - sizeof(StreamId)), KeyWord(key, key.size() - sizeof sequence)};
  }

  std::optional<StreamId> Next() const {
    if (*this == Max()) return std::nullopt;
    return sequence == UINT64_MAX ? StreamId{millis + 1, 0} : StreamId{millis, sequence + 1};
  }
  std::optional<StreamId> Previous() const {
    if (*this == StreamId()) return std::nullopt;
    return sequence == 0 ? StreamId{millis - 1, UINT64_MAX} : StreamId{millis, sequence - 1};
  }

  auto operator<=>(const StreamId&) const = default;  // NOLINT(modernize-use-nullptr): a false alarm.
};

// Both ends are included.
struct StreamRange {
  StreamId first;
  StreamId last = StreamId::Max();

  static StreamRange After(StreamId id) {
    const std::optional<StreamId> next = id.Next();
    return next ? StreamRange{*next} : StreamRange{StreamId::Max(), {}};
  }
};

// Entries come last, so that adding one appends to the collection.
enum class StreamSection : char {
  kHeader = 1,
  kGroups,
  kConsumers,
  kPending,
  kPendingByConsumer,
  kPendingByAge,
  kReceipts,
  kReceiptsByProducer,
  kReceiptsByAge,
  kEntries,
};

// An item's key, or the beginning of several.
class StreamKey {
 public:
  template <typename... Parts>
  explicit StreamKey(StreamSection section, const Parts&... parts) {
    bytes_.push_back(static_cast<char>(section));
    (Append(parts), ...);
  }

  std::string_view view() const { return {bytes_.data(), bytes_.size()}; }

  // The items whose keys begin with this one.
  ItemSpan SpanIn(const Collection& items) const;
  // Those of them that go on with an id in the range.
  ItemSpan SpanIn(const Collection& items, StreamRange range) const;

  // For a value that is a plain struct.
  template <typename Value>
  std::optional<Value> Load(const Collection& items) const {
    const std::optional<Item> item = items.Find(view());
    if (!item) return std::nullopt;
    return io::Load<Value>(item->value.data());
  }
  template <typename Value>
  void Store(Collection& items, const Value& value) const {
    static_assert(std::has_unique_object_representations_v<Value>, "Padding would reach the disk.");
    items.Put({view(), io::BytesOf(value)});
  }

  void EraseAllIn(Collection& items) const {
    const ItemSpan span = SpanIn(items);
    items.EraseRange(span.first, span.count);
  }

 private:
  void Append(std::string_view name) {
    const size_t size = bytes_.size();
    bytes_.resize(size + name.size());
    name.copy(bytes_.data() + size, name.size());
  }
  void Append(uint64_t number) { Append(io::BytesOf(__builtin_bswap64(number))); }
  void Append(StreamId id) {
    Append(id.millis);
    Append(id.sequence);
  }

  absl::InlinedVector<char, 64> bytes_;
};

// Visits a span's first `limit` items, as Collection::Walk() does.
template <typename Visit>
void WalkSpan(const Collection& items, ItemSpan span, size_t limit, const Visit& visit) {
  items.Walk(span.first, std::min(span.count, limit), Direction::kForward, visit);
}

// An entry's item, and valid for as long.
class StreamEntry {
 public:
  explicit StreamEntry(const Item& item) : item_(item) {}

  // Replaces `value`. `words` are fields and their values in turn.
  static void Encode(uint8_t batch, std::span<const std::string_view> words, std::string& value);

  StreamId id() const { return StreamId::Ending(item_.key); }
  // Neighbours with the same number are trimmed together by an approximate trim.
  uint8_t batch() const { return item_.value.front(); }
  size_t word_count() const { return persistence::Decoder(item_.value.substr(1)).Varint(); }
  template <typename Visit>
  void ForEachWord(const Visit& visit) const {
    persistence::Decoder words(item_.value.substr(1));
    for (size_t left = words.Varint(); left > 0; --left) visit(words.Bytes(words.Varint()));
  }

 private:
  Item item_;
};

}  // namespace cairn
