// A stream's header and entries. It belongs to the worker whose transaction opened its key.
//
// Invariant: a stream that exists has a header, and its entries are the collection's last `length`
// items. This object holds a copy of the header, so only one may be in use for a key at a time. Each
// call that changes the header saves it.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "core/store/collection.h"
#include "core/types/stream_layout.h"

namespace cairn {

struct StreamHeader {
  StreamId last_id;
  StreamId max_deleted_id;
  uint64_t length = 0;
  uint64_t entries_added = 0;
  uint64_t groups_created = 0;
  uint32_t batch_bytes = 0;  // These three describe the newest batch.
  uint16_t batch_entries = 0;
  uint16_t batch = 0;
};

// Which of the oldest entries are to go.
struct StreamTrim {
  uint64_t max_length = UINT64_MAX;
  std::optional<StreamId> min_id;
  bool whole_batches = false;
  uint64_t limit = UINT64_MAX;
};

class Stream {
 public:
  // The bounds of a batch, which are those of a node in Redis.
  static constexpr size_t kBatchEntries = 100;
  static constexpr size_t kBatchBytes = 4096;

  static Result<Stream> Open(Transaction& transaction, std::string_view name) {
    return Stream(TRY(Collection::Open(transaction, name, Type::kStream)));
  }
  explicit Stream(const Collection& items);

  Collection& items() { return items_; }
  const Collection& items() const { return items_; }
  Deadline now() const { return items_.key().transaction().now(); }
  bool exists() const { return items_.exists(); }
  const StreamHeader& header() const { return header_; }
  size_t length() const { return header_.length; }

  // By age, from 0 to length() - 1.
  StreamEntry At(size_t index) const { return StreamEntry(items_.At(entries().first + index)); }
  // 0-0 if there are no entries.
  StreamId first_id() const { return length() == 0 ? StreamId() : At(0).id(); }
  std::optional<StreamEntry> Find(StreamId id) const;
  ItemSpan entries() const { return {items_.size() - length(), length()}; }
  ItemSpan EntriesIn(StreamRange range) const {
    return StreamKey(StreamSection::kEntries).SpanIn(items_, range);
  }

  // How many entries were ever added up to and including `id`, unless deletions hide that.
  std::optional<uint64_t> CountAddedThrough(StreamId id) const;
  bool HasGapFrom(StreamId id) const {
    return length() > 0 && header_.max_deleted_id != StreamId() && id <= header_.max_deleted_id;
  }
  // How many of the oldest entries the trim takes.
  size_t CountExcess(const StreamTrim& trim) const;

  // One that no other group of this stream has had.
  uint64_t TakeGroupNumber() {
    ++header_.groups_created;
    Save();
    return header_.groups_created;
  }
  // `id` is above the last.
  void Append(StreamId id, std::span<const std::string_view> words);
  void SetHistory(StreamId last_id, uint64_t entries_added, StreamId max_deleted_id);
  // Returns whether the entry was there.
  bool Delete(StreamId id);
  // Unlike Delete(), leaves `max_deleted_id` alone. The entries are by age.
  void Trim(size_t index, size_t count);

 private:
  void Save() { StreamKey(StreamSection::kHeader).Store(items_, header_); }

  Collection items_;
  StreamHeader header_;
};

}  // namespace cairn
