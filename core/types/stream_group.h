// A stream's consumer groups. They belong to the worker whose transaction opened the stream.
//
// Invariant: each pending entry has one item by id, one by age and, unless it has been released, one
// under its consumer. Those items name a group or a consumer by its number. A StreamGroup holds a copy
// of the group's record, which Save() writes back.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/types/stream.h"

namespace cairn {

struct StreamConsumer {
  static constexpr Deadline kNeverActive = -1;
  struct Record {
    uint64_t number = 0;
    Deadline seen_at = 0;
    Deadline active_at = kNeverActive;
  };

  std::string_view name;
  Record record;
};

// An entry that has been delivered and not acknowledged.
struct PendingEntry {
  struct Record {
    uint64_t consumer = 0;  // 0 once released.
    Deadline delivered_at = 0;
    int64_t deliveries = 0;
    uint64_t turn = 0;  // Orders the deliveries of one millisecond.
  };

  bool released() const { return record.consumer == 0; }
  int64_t IdleAt(Deadline now) const { return std::max<int64_t>(now - record.delivered_at, 0); }
  bool HasIdled(int64_t millis, Deadline now) const { return released() || IdleAt(now) >= millis; }

  StreamId id;
  Record record;
  std::string consumer_name;
};

class StreamGroup {
 public:
  static constexpr int64_t kUnknown = -1;
  using PendingVisitor = absl::FunctionRef<bool(const PendingEntry&)>;

  static std::optional<StreamGroup> Find(Stream& stream, std::string_view name);
  // The group is missing. If the stream is too, this creates it.
  static void Create(Stream& stream, std::string_view name, StreamId last_id, int64_t entries_read);
  // In order of name.
  static std::vector<StreamGroup> All(Stream& stream);
  static size_t Count(const Stream& stream);

  std::string_view name() const { return key_.view().substr(1); }
  StreamId last_id() const { return record_.last_id; }
  int64_t entries_read() const { return record_.entries_read; }
  // How many entries it has still to deliver, unless deletions hide that.
  std::optional<int64_t> Lag() const;

  void Seek(StreamId last_id, int64_t entries_read);
  // Moves past entries that follow its place, in order.
  void Advance(std::span<const StreamId> ids);
  // Does nothing if the record is as it was.
  void Save();
  void Destroy();

  size_t CountConsumers() const;
  std::optional<StreamConsumer> FindConsumer(std::string_view name) const;
  // In order of name. `visit` may read the stream.
  void ForEachConsumer(absl::FunctionRef<void(const StreamConsumer&)> visit) const;
  // Tells of the new consumer.
  StreamConsumer AddConsumer(std::string_view name);
  // Adds one with the times that it has, and gives it its number.
  void RestoreConsumer(StreamConsumer& consumer);
  StreamConsumer FindOrAddConsumer(std::string_view name);
  // Notes an attempt to read or claim, which is `active` if it took anything.
  void Touch(StreamConsumer& consumer, bool active);
  // Returns how many pending entries went with it.
  size_t DeleteConsumer(const StreamConsumer& consumer);

  // A null consumer stands for the whole group. The visits are in order of id, end when `visit` returns
  // false, and may change the entry that is visited.
  size_t CountPending(const StreamConsumer* consumer = nullptr) const;
  void VisitPending(const StreamConsumer* consumer, StreamRange range, PendingVisitor visit) const;
  // Released entries first, then the longest idle. `visit` must not change the stream.
  void VisitPendingByAge(PendingVisitor visit) const;
  size_t CountReleased() const;
  // The first and last pending ids, of which there are some.
  StreamRange PendingBounds() const;
  std::optional<PendingEntry> FindPending(StreamId id) const;

  // Makes the entry pending for `consumer`, or released if that is null.
  void Assign(StreamId id, const StreamConsumer* consumer, Deadline delivered_at, int64_t deliveries);
  // Returns whether the entry was pending.
  bool Acknowledge(StreamId id);

 private:
  struct Record {
    uint64_t number = 0;
    StreamId last_id;
    int64_t entries_read = kUnknown;
    uint64_t last_serial = 0;  // Numbers both consumers and turns.

    bool operator==(const Record&) const = default;
  };

  StreamGroup(Stream& stream, std::string_view name, const Record& record)
      : stream_(&stream), key_(StreamSection::kGroups, name), record_(record), saved_(record) {}

  Collection& items() const { return stream_->items(); }
  template <typename... Parts>
  StreamKey KeyIn(StreamSection section, const Parts&... parts) const {
    return StreamKey(section, record_.number, parts...);
  }
  StreamKey PendingPrefix(const StreamConsumer* consumer) const;
  StreamKey AgeKey(const PendingEntry::Record& pending) const;
  void Unindex(StreamId id, const PendingEntry::Record& pending);

  Stream* stream_;
  StreamKey key_;
  Record record_;
  Record saved_;
};

// What deleting an entry does about the groups that still refer to it.
enum class References : uint8_t {
  kKeep,
  kDelete,
  kRespect,  // The entry stays until every group has read and acknowledged it.
};

// Deletes a stream's entries under one such rule.
class StreamEraser {
 public:
  enum class Outcome : int8_t { kMissing = -1, kDeleted = 1, kStillReferenced = 2 };

  StreamEraser(Stream& stream, References rule);

  Outcome Delete(StreamId id);
  // Returns how many entries went.
  size_t Trim(const StreamTrim& trim);

 private:
  bool IsUnread(StreamId id) const;
  bool IsPending(StreamId id) const;
  size_t TrimAcknowledged(const StreamTrim& trim);

  Stream& stream_;
  References rule_;
  std::vector<StreamGroup> groups_;  // Empty under kKeep.
};

}  // namespace cairn
