#include "core/types/stream.h"

#include <algorithm>
#include <string>

namespace cairn {
namespace {

constexpr size_t kMaxKeptScratchBytes = 64 << 10;

}  // namespace

Stream::Stream(const Collection& items) : items_(items) {
  if (exists()) header_ = io::Load<StreamHeader>(items_.At(0).value.data());
}

std::optional<StreamEntry> Stream::Find(StreamId id) const {
  const std::optional<Item> item = items_.Find(StreamKey(StreamSection::kEntries, id).view());
  if (!item) return std::nullopt;
  return StreamEntry(*item);
}

std::optional<uint64_t> Stream::CountAddedThrough(StreamId id) const {
  const uint64_t added = header_.entries_added;
  if (added == 0 || (length() == 0 && id <= header_.last_id)) return added;
  if (id != StreamId() && id < header_.max_deleted_id) return std::nullopt;
  if (id == header_.last_id) return added;
  const StreamId first = first_id();
  if (id > first || (header_.max_deleted_id != StreamId() && header_.max_deleted_id >= first)) {
    return std::nullopt;
  }
  return added - length() + (id == first ? 1 : 0);
}

size_t Stream::CountExcess(const StreamTrim& trim) const {
  size_t excess = length() - std::min(length(), trim.max_length);
  if (trim.min_id) excess = length() - EntriesIn({*trim.min_id}).count;
  excess = std::min(excess, trim.limit);
  if (!trim.whole_batches || excess == 0 || excess == length()) return excess;

  const uint8_t kept_batch = At(excess).batch();
  if (excess < kBatchEntries && At(0).batch() == kept_batch) return 0;
  items_.Walk(entries().first + excess - 1, std::min(excess, kBatchEntries - 1), Direction::kBackward,
              [&](const Item& item) {
                const bool kept = StreamEntry(item).batch() == kept_batch;
                if (kept) --excess;
                return kept;
              });
  return excess;
}

void Stream::Append(StreamId id, std::span<const std::string_view> words) {
  // Redis keeps a node's field names once, and spends about this much on each entry and value.
  constexpr size_t kEntryOverhead = 8;
  constexpr size_t kValueOverhead = 2;
  size_t name_bytes = 0;
  size_t value_bytes = 0;
  for (size_t i = 0; i < words.size(); ++i) (i % 2 == 0 ? name_bytes : value_bytes) += words[i].size();
  if (length() == 0 || header_.batch_entries == kBatchEntries ||
      header_.batch_bytes + name_bytes + value_bytes >= kBatchBytes) {
    ++header_.batch;
    header_.batch_entries = 0;
    header_.batch_bytes = name_bytes;
  }
  ++header_.batch_entries;
  header_.batch_bytes += kEntryOverhead + value_bytes + kValueOverhead * (words.size() / 2);
  header_.last_id = id;
  ++header_.length;
  ++header_.entries_added;

  thread_local std::string value;
  StreamEntry::Encode(static_cast<uint8_t>(header_.batch), words, value);
  items_.Put({StreamKey(StreamSection::kEntries, id).view(), value});
  Save();
  if (value.capacity() > kMaxKeptScratchBytes) std::string().swap(value);
}

void Stream::SetHistory(StreamId last_id, uint64_t entries_added, StreamId max_deleted_id) {
  header_.last_id = last_id;
  header_.entries_added = entries_added;
  header_.max_deleted_id = max_deleted_id;
  Save();
}

bool Stream::Delete(StreamId id) {
  if (!items_.Erase(StreamKey(StreamSection::kEntries, id).view())) return false;
  --header_.length;
  header_.max_deleted_id = std::max(header_.max_deleted_id, id);
  Save();
  return true;
}

void Stream::Trim(size_t index, size_t count) {
  if (count == 0) return;
  items_.EraseRange(entries().first + index, count);
  header_.length -= count;
  Save();
}

}  // namespace cairn
