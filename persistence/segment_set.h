// Every segment of a store: it finds them by id, makes new ones, retires old ones and knows how
// much room is left. Any thread may call it; the calls that return a status block on the disk.
//
// Invariant: a file has a segment's name only once its blocks are reserved and its header is
// durable. So no write to a segment meets a full disk.
#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <random>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "persistence/directories.h"
#include "persistence/segment.h"

namespace cairn::persistence {

struct DiskUsage {
  uint64_t used = 0;        // By segments in use.
  uint64_t reusable = 0;    // By retired files that are kept for the log.
  uint64_t reserve = 0;     // By the reserve files.
  uint64_t available = 0;   // For new segments, on the fullest disk's terms.
  bool in_reserve = false;  // The disk was found full, and the reserve file was given up.
};

class SegmentSet {
 public:
  // Segments start at `min_bytes` and grow with the store, which keeps their number near a thousand.
  SegmentSet(Directories& directories, uint64_t min_bytes, uint64_t seed);

  // Opens what the manifest needs, and deletes the files that a crash left over. Given a report, it
  // only reads, and goes on without the segments that it cannot open.
  absl::Status Load(const DamageReport& despite = nullptr);

  SegmentPtr Find(SegmentId id) const;
  // In order of kind and number.
  std::vector<SegmentPtr> All() const;
  // The log from the checkpoint on.
  std::vector<SegmentPtr> LogFrom(uint64_t number) const;
  // The number that the next segment of this kind will have.
  uint64_t NextNumber(SegmentKind kind) const;

  // Names the next segment of a kind, with room for at least `payload` bytes. It has no file yet.
  SegmentPtr Plan(SegmentKind kind, uint64_t payload = 0);
  // Gives a planned segment its file. After kResourceExhausted it may be tried again. A log segment
  // takes a retired file if there is one; otherwise `prewrite` fills it, so that syncs will find its
  // blocks mapped.
  absl::Status Provide(Segment& segment, bool prewrite);
  // Replaces a log segment by an empty one with a new salt.
  absl::StatusOr<SegmentPtr> Renew(const Segment& old);

  // Forgets the segments that `needed` turns down. Their files go once nothing pins them.
  void Retire(const std::function<bool(Segment&)>& needed);
  // Deletes retired files, but for `keep` bytes of log files; renews the reserve; measures the disks.
  absl::Status Tidy(uint64_t keep);

  // Frees the reserve, for a write that is needed to make room.
  absl::Status GiveUpReserve();

  // Retired files are deleted before a new one would take the store past this size. 0 is no limit.
  void set_limit(uint64_t bytes) { limit_ = bytes; }

  DiskUsage usage() const;
  uint64_t segment_bytes() const;

 private:
  absl::Status CreateFile(Segment& segment, bool prewrite);
  absl::Status Publish(Segment& segment, const std::string& from);
  SegmentPtr TakeReusable(const Segment& wanted);
  absl::Status Delete(uint64_t keep);

  absl::Status RenewReserve();
  absl::Status Measure();
  void Add(const SegmentPtr& segment);

  Directories& directories_;
  io::FileSystem& files_;
  const uint64_t store_id_;
  const uint64_t min_bytes_;

  mutable std::mutex mutex_;
  std::mt19937_64 random_;
  std::map<SegmentName, SegmentPtr> by_name_;
  // Retired segments keep their id here until nothing pins them.
  absl::flat_hash_map<SegmentId, SegmentPtr> by_id_;
  std::vector<SegmentPtr> retired_;
  std::deque<SegmentPtr> reusable_;
  std::array<uint64_t, 3> next_number_ = {1, 1, 1};
  SegmentId last_id_ = 0;
  uint64_t used_bytes_ = 0;
  uint64_t unprovided_bytes_ = 0;
  uint64_t available_bytes_ = 0;

  std::atomic<uint64_t> limit_ = 0;

  std::mutex reserve_mutex_;
  std::atomic<bool> has_reserve_ = false;
};

}  // namespace cairn::persistence
