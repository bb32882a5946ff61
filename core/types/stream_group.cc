#include "core/types/stream_group.h"

#include <algorithm>

namespace cairn {
namespace {

using Section = StreamSection;

// A reader that keeps finding nothing writes to the log no more often than this.
constexpr int64_t kSeenGrainMillis = 10;

}  // namespace

std::optional<StreamGroup> StreamGroup::Find(Stream& stream, std::string_view name) {
  const auto record = StreamKey(Section::kGroups, name).Load<Record>(stream.items());
  if (!record) return std::nullopt;
  return StreamGroup(stream, name, *record);
}

void StreamGroup::Create(Stream& stream, std::string_view name, StreamId last_id, int64_t entries_read) {
  const Record record{.number = stream.TakeGroupNumber(), .last_id = last_id, .entries_read = entries_read};
  StreamKey(Section::kGroups, name).Store(stream.items(), record);
}

std::vector<StreamGroup> StreamGroup::All(Stream& stream) {
  std::vector<StreamGroup> groups;
  WalkSpan(stream.items(), StreamKey(Section::kGroups).SpanIn(stream.items()), SIZE_MAX,
           [&](const Item& item) {
             groups.push_back({stream, item.key.substr(1), io::Load<Record>(item.value.data())});
           });
  return groups;
}

size_t StreamGroup::Count(const Stream& stream) {
  return StreamKey(Section::kGroups).SpanIn(stream.items()).count;
}

std::optional<int64_t> StreamGroup::Lag() const {
  const StreamHeader& header = stream_->header();
  if (header.entries_added == 0 || header.length == 0) return 0;
  if (std::max(last_id(), header.max_deleted_id) < stream_->first_id()) {
    return static_cast<int64_t>(header.length);
  }
  const std::optional<uint64_t> read = entries_read() != kUnknown && !stream_->HasGapFrom(last_id())
                                           ? std::optional<uint64_t>(entries_read())
                                           : stream_->CountAddedThrough(last_id());
  if (!read) return std::nullopt;
  return static_cast<int64_t>(header.entries_added - *read);
}

void StreamGroup::Seek(StreamId last_id, int64_t entries_read) {
  record_.last_id = last_id;
  record_.entries_read = entries_read;
}

void StreamGroup::Advance(std::span<const StreamId> ids) {
  const StreamId first = stream_->first_id();
  for (const StreamId id : ids) {
    const bool counts_on =
        entries_read() != kUnknown && last_id() >= first && !stream_->HasGapFrom(last_id());
    const std::optional<uint64_t> read =
        counts_on ? static_cast<uint64_t>(entries_read()) + 1 : stream_->CountAddedThrough(id);
    Seek(id, read ? static_cast<int64_t>(*read) : kUnknown);
  }
}

void StreamGroup::Save() {
  if (std::exchange(saved_, record_) != record_) key_.Store(items(), record_);
}

void StreamGroup::Destroy() {
  for (const Section section :
       {Section::kConsumers, Section::kPending, Section::kPendingByConsumer, Section::kPendingByAge}) {
    KeyIn(section).EraseAllIn(items());
  }
  items().Erase(key_.view());
}

size_t StreamGroup::CountConsumers() const { return KeyIn(Section::kConsumers).SpanIn(items()).count; }

std::optional<StreamConsumer> StreamGroup::FindConsumer(std::string_view name) const {
  const auto record = KeyIn(Section::kConsumers, name).Load<StreamConsumer::Record>(items());
  if (!record) return std::nullopt;
  return StreamConsumer{name, *record};
}

void StreamGroup::ForEachConsumer(absl::FunctionRef<void(const StreamConsumer&)> visit) const {
  const StreamKey prefix = KeyIn(Section::kConsumers);
  const ItemSpan span = prefix.SpanIn(items());
  for (size_t i = 0; i < span.count; ++i) {
    const Item item = items().At(span.first + i);
    const std::string name(item.key.substr(prefix.view().size()));
    visit({name, io::Load<StreamConsumer::Record>(item.value.data())});
  }
}

StreamConsumer StreamGroup::AddConsumer(std::string_view name) {
  StreamConsumer consumer{name, {.seen_at = stream_->now()}};
  RestoreConsumer(consumer);
  items().Notify("xgroup-createconsumer");
  return consumer;
}

void StreamGroup::RestoreConsumer(StreamConsumer& consumer) {
  consumer.record.number = ++record_.last_serial;
  KeyIn(Section::kConsumers, consumer.name).Store(items(), consumer.record);
}

StreamConsumer StreamGroup::FindOrAddConsumer(std::string_view name) {
  const std::optional<StreamConsumer> found = FindConsumer(name);
  return found ? *found : AddConsumer(name);
}

void StreamGroup::Touch(StreamConsumer& consumer, bool active) {
  const Deadline now = stream_->now();
  StreamConsumer::Record& record = consumer.record;
  if (active ? record.active_at == now : std::abs(now - record.seen_at) < kSeenGrainMillis) return;
  record.seen_at = now;
  if (active) record.active_at = now;
  KeyIn(Section::kConsumers, consumer.name).Store(items(), record);
}

size_t StreamGroup::DeleteConsumer(const StreamConsumer& consumer) {
  const size_t count = CountPending(&consumer);
  VisitPending(&consumer, {}, [&](const PendingEntry& pending) { return Acknowledge(pending.id); });
  items().Erase(KeyIn(Section::kConsumers, consumer.name).view());
  return count;
}

StreamKey StreamGroup::PendingPrefix(const StreamConsumer* consumer) const {
  return consumer == nullptr ? KeyIn(Section::kPending)
                             : KeyIn(Section::kPendingByConsumer, consumer->record.number);
}

StreamKey StreamGroup::AgeKey(const PendingEntry::Record& pending) const {
  const uint64_t age_rank = pending.consumer == 0 ? 0 : pending.delivered_at + 1;
  return KeyIn(Section::kPendingByAge, age_rank, pending.turn);
}

size_t StreamGroup::CountPending(const StreamConsumer* consumer) const {
  return PendingPrefix(consumer).SpanIn(items()).count;
}

size_t StreamGroup::CountReleased() const {
  return KeyIn(Section::kPendingByAge, uint64_t{0}).SpanIn(items()).count;
}

void StreamGroup::VisitPending(const StreamConsumer* consumer, StreamRange range,
                               PendingVisitor visit) const {
  const StreamKey prefix = PendingPrefix(consumer);
  // A visit may move every item, so ids are taken a few at a time.
  constexpr size_t kIdsAtOnce = 32;
  for (;;) {
    absl::InlinedVector<StreamId, kIdsAtOnce> ids;
    WalkSpan(items(), prefix.SpanIn(items(), range), kIdsAtOnce,
             [&](const Item& item) { ids.push_back(StreamId::Ending(item.key)); });
    for (const StreamId id : ids) {
      if (!visit(*FindPending(id))) return;
    }
    if (ids.size() < kIdsAtOnce || ids.back() == range.last) return;
    range.first = *ids.back().Next();
  }
}

void StreamGroup::VisitPendingByAge(PendingVisitor visit) const {
  const ItemSpan span = KeyIn(Section::kPendingByAge).SpanIn(items());
  for (size_t i = 0; i < span.count; ++i) {
    if (!visit(*FindPending(io::Load<StreamId>(items().At(span.first + i).value.data())))) return;
  }
}

StreamRange StreamGroup::PendingBounds() const {
  const ItemSpan span = PendingPrefix(nullptr).SpanIn(items());
  return {StreamId::Ending(items().At(span.first).key),
          StreamId::Ending(items().At(span.first + span.count - 1).key)};
}

std::optional<PendingEntry> StreamGroup::FindPending(StreamId id) const {
  const std::optional<Item> item = items().Find(KeyIn(Section::kPending, id).view());
  if (!item) return std::nullopt;
  return PendingEntry{id, io::Load<PendingEntry::Record>(item->value.data()),
                      std::string(item->value.substr(sizeof(PendingEntry::Record)))};
}

void StreamGroup::Unindex(StreamId id, const PendingEntry::Record& pending) {
  items().Erase(AgeKey(pending).view());
  if (pending.consumer != 0) items().Erase(KeyIn(Section::kPendingByConsumer, pending.consumer, id).view());
}

void StreamGroup::Assign(StreamId id, const StreamConsumer* consumer, Deadline delivered_at,
                         int64_t deliveries) {
  const StreamKey key = KeyIn(Section::kPending, id);
  if (const auto old = key.Load<PendingEntry::Record>(items())) Unindex(id, *old);
  const PendingEntry::Record pending{consumer == nullptr ? 0 : consumer->record.number, delivered_at,
                                     deliveries, ++record_.last_serial};
  absl::InlinedVector<char, 128> value(sizeof pending);
  io::Store(value.data(), pending);
  if (consumer != nullptr) {
    value.insert(value.end(), consumer->name.begin(), consumer->name.end());
    items().Put({.key = KeyIn(Section::kPendingByConsumer, pending.consumer, id).view()});
  }
  items().Put({key.view(), {value.data(), value.size()}});
  AgeKey(pending).Store(items(), id);
}

bool StreamGroup::Acknowledge(StreamId id) {
  const StreamKey key = KeyIn(Section::kPending, id);
  const auto pending = key.Load<PendingEntry::Record>(items());
  if (!pending) return false;
  Unindex(id, *pending);
  return items().Erase(key.view());
}

StreamEraser::StreamEraser(Stream& stream, References rule) : stream_(stream), rule_(rule) {
  if (rule != References::kKeep) groups_ = StreamGroup::All(stream);
}

bool StreamEraser::IsUnread(StreamId id) const {
  return std::any_of(groups_.begin(), groups_.end(),
                     [&](const StreamGroup& group) { return id > group.last_id(); });
}

bool StreamEraser::IsPending(StreamId id) const {
  return std::any_of(groups_.begin(), groups_.end(),
                     [&](const StreamGroup& group) { return group.FindPending(id).has_value(); });
}

StreamEraser::Outcome StreamEraser::Delete(StreamId id) {
  if (rule_ == References::kRespect) {
    if (IsUnread(id) || IsPending(id)) return Outcome::kStillReferenced;
  } else {
    for (StreamGroup& group : groups_) group.Acknowledge(id);
  }
  return stream_.Delete(id) ? Outcome::kDeleted : Outcome::kMissing;
}

size_t StreamEraser::Trim(const StreamTrim& trim) {
  if (rule_ == References::kRespect && !groups_.empty()) return TrimAcknowledged(trim);
  const size_t count = stream_.CountExcess(trim);
  if (count == 0) return 0;
  for (StreamGroup& group : groups_) {
    group.VisitPending(nullptr, {stream_.first_id(), stream_.At(count - 1).id()},
                       [&](const PendingEntry& pending) {
                         if (stream_.Find(pending.id)) group.Acknowledge(pending.id);
                         return true;
                       });
  }
  stream_.Trim(0, count);
  return count;
}

// Entries that are pending are passed over, and younger ones go in their place.
size_t StreamEraser::TrimAcknowledged(const StreamTrim& trim) {
  const size_t wanted = stream_.CountExcess(trim);
  size_t trimmed = 0;
  size_t kept = 0;
  size_t run = 0;  // Entries after the kept ones that are to go together.
  while (trimmed + run < wanted && kept + run < stream_.length()) {
    const StreamId id = stream_.At(kept + run).id();
    if ((trim.min_id && id >= *trim.min_id) || IsUnread(id)) break;
    if (IsPending(id)) {
      stream_.Trim(kept++, run);
      trimmed += std::exchange(run, 0);
    } else {
      ++run;
    }
  }
  stream_.Trim(kept, run);
  return trimmed + run;
}

}  // namespace cairn
