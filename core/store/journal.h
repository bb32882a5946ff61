// One worker's versions and log records, and the group that its replies must wait for.
//
// Invariant: a change's version is above that of every earlier change in its partition and of every
// earlier transaction of this worker. Records stay private until Publish(), which comes before the
// locks are released.
#pragma once

#include <algorithm>
#include <array>

#include "core/pages/page.h"
#include "core/store/hash.h"
#include "core/store/partition.h"
#include "persistence/lane.h"

namespace cairn {

using persistence::Op;
using persistence::Record;

class Journal {
 public:
  // Without a lane it keeps no records.
  void set_lane(persistence::Lane* lane) { lane_ = lane; }
  void set_acknowledged(GroupNumber group) { acknowledged_ = group; }

  bool changed() const { return written_count_ > 0; }

  // Gives changes this version rather than new ones, until it is set to 0.
  void ForceVersion(Version version) {
    forced_ = version != 0;
    version_ = version;
    highest_forced_ = forced_ ? std::max(highest_forced_, version) : 0;
  }

  bool replays() const { return forced_; }

  // A client has seen this version, so the transaction's further changes need another.
  void MoveBeyond(Version version) {
    if (changed() && version_ == version) ++version_;
  }

  // Marks the partition as changed, and returns the change's version.
  Version Change(Partition& partition) {
    if (!partition.written) {
      partition.written = true;
      written_[written_count_++] = &partition;
      if (version_ <= partition.clock && !forced_) version_ = std::max(clock_, partition.clock) + 1;
    }
    return version_;
  }

  [[gnu::always_inline]] void Log(const Record& record, uint64_t hash) {
    if (lane_ == nullptr) return;
    const Subject subject{record.key.data(), hash, record.version, record.keyspace};
    AppendRecord(staged_.bytes, record, !staged_.bytes.empty() && subject == last_subject_);
    last_subject_ = subject;
  }
  // The last record's value is this page, which gets its address in the log once that is written.
  void Track(const PageRef& page);

  // Ends the records so far with a mark. Some partition has been changed.
  void Mark(const persistence::LogPoint& position) {
    if (lane_ == nullptr) return;
    AppendRecord(staged_.bytes, position.AsMark(), /*same_key=*/false);
    last_subject_ = {};
    staged_.mark = position;
  }

  void Publish() {
    if (forced_) [[unlikely]]
      version_ = highest_forced_;
    GroupNumber group = 0;
    if (lane_ != nullptr) {
      last_group_ = group = lane_->Publish(staged_, version_);
      DependOn(group);
    }
    for (; written_count_ > 0; --written_count_) {
      Partition& partition = *written_[written_count_ - 1];
      partition.written = false;
      partition.NotePublished(version_, group, acknowledged_);
    }
    clock_ = std::max(clock_, version_);
    ForceVersion(0);
  }
  void Discard();

  void DependOn(GroupNumber group) { needed_group_ = std::max(needed_group_, group); }
  // The group that covers all that was written or read since the last call.
  GroupNumber TakeNeededGroup() { return std::exchange(needed_group_, 0); }
  GroupNumber needed_group() const { return needed_group_; }
  // The group of this worker's latest change.
  GroupNumber last_change_group() const { return last_group_; }
  // That, or a later one that this worker has ended and has to see written.
  GroupNumber last_group() const { return std::max(last_group_, last_cut_group_); }
  void NoteLastGroup(GroupNumber cut) { last_cut_group_ = cut; }

 private:
  struct Subject {
    const char* name = nullptr;
    uint64_t hash = 0;
    Version version = 0;
    persistence::KeyspaceId keyspace = 0;

    bool operator==(const Subject&) const = default;
  };

  persistence::Lane* lane_ = nullptr;
  Version clock_ = 0;
  Version version_ = 0;
  Version highest_forced_ = 0;
  bool forced_ = false;
  uint32_t written_count_ = 0;
  GroupNumber needed_group_ = 0;
  GroupNumber last_group_ = 0;
  GroupNumber last_cut_group_ = 0;
  GroupNumber acknowledged_ = 0;
  persistence::RecordBatch staged_;
  Subject last_subject_;
  std::array<Partition*, kPartitions> written_{};
};

}  // namespace cairn
