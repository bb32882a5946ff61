// A store's files as one: the log, the blobs, and the checkpoint that lets old segments go.
//
// The order of calls is Open(), reading the checkpoint and the log, StartLog(), and at last Close().
// After Open(), any thread may call it, with one checkpoint at a time.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "persistence/blob_writer.h"
#include "persistence/directories.h"
#include "persistence/log_reader.h"
#include "persistence/log_retention.h"
#include "persistence/log_writer.h"
#include "persistence/segment_set.h"

namespace cairn::persistence {

// What the engine needs of the outside world. The simulator replaces all of it.
struct Environment {
  io::FileSystem& files;
  const io::Clock& clock;
  std::function<std::unique_ptr<io::Executor>(const std::string& name)> start_executor;
  uint64_t seed = 0;
  // Whether the process's real memory counts against maxmemory, or only the data's.
  bool measures_memory = false;
  // For a helper thread that reads many blobs at once. Without it, or if it gives null, they are read in
  // turn.
  std::function<std::unique_ptr<io::Loop>()> make_loop;
};

struct StorageOptions {
  std::vector<std::string> directories;
  SyncPolicy sync = SyncPolicy::kAlways;
  uint64_t min_segment_bytes = 8 << 20;
  size_t lanes = 1;
  // If set, the store is only read, as far as it can be.
  DamageReport read_only_despite;
};

// A checkpoint between its cut and its commit.
struct CheckpointDraft {
  LogWriter::Cut cut;
  int64_t unix_millis = 0;
  uint64_t first_pages = 0;  // Blobs that were appended after the cut lie in this segment or later.
  std::vector<Address> chunks;
  absl::flat_hash_map<SegmentId, uint64_t> live_bytes;

  void Refer(Address address) { live_bytes[address.segment()] += address.size(); }
};

class Storage {
 public:
  static absl::StatusOr<std::unique_ptr<Storage>> Open(const Environment& environment,
                                                       const StorageOptions& options, LogListener& listener);
  ~Storage();
  // Finishes the background threads' tasks and ends them. Only destruction may follow.
  void StopThreads();

  // The checkpoint that Open() found, and a reader of the log after it.
  const Checkpoint& opened_checkpoint() const { return opened_checkpoint_; }
  LogReader ReadLog(DamageReport despite = nullptr) const;
  // On the blob thread.
  const Checkpoint& latest_checkpoint() const { return directories_->manifest().checkpoint; }
  // Syncs what the reader read and begins a new run after it. Blocks.
  absl::Status StartLog(const LogReader& finished, const LogPoint& position);
  // Syncs everything and leaves the mark of a clean stop. Blocks.
  absl::Status Close();

  uint64_t id() const { return id_; }
  LogWriter& log() { return log_; }
  BlobWriter& pages() { return pages_; }
  BlobWriter& index() { return index_; }
  SegmentSet& segments() { return segments_; }
  LogRetention& retention() { return retention_; }
  io::Executor& blob_thread() { return *blob_thread_; }

  // The address must be one that the store's state or its checkpoint holds.
  BlobRead StartRead(Address address) const;
  // The same, on this thread.
  absl::StatusOr<io::ByteBuffer> ReadBlob(Address address) const;

  // Call with no transaction in progress, and with `version` above every one given out.
  CheckpointDraft BeginCheckpoint(Version version);
  // On the blob thread, once the log is durable up to the cut. Makes the checkpoint the one to recover
  // from, and retires what it leaves unneeded. After kResourceExhausted it may be tried again.
  absl::Status CommitCheckpoint(const CheckpointDraft& draft);
  // On the blob thread: writes the batches that are ready, ahead of the tasks that wait.
  void WriteBlobsNow() { Check(WriteBlobs()); }

  // Call a few times a second: retries writes that found the disk full and deletes retired files,
  // but for `reusable_bytes` that the log is about to need.
  void Tidy(uint64_t reusable_bytes);

 private:
  Storage(const Environment& environment, const StorageOptions& options,
          std::unique_ptr<Directories> directories, LogListener& listener);

  absl::Status WriteBlobs();
  absl::Status SaveCheckpoint(const CheckpointDraft& draft);
  absl::Status SaveManifest(const Manifest& manifest);
  // Reports anything but success and a full disk as the end of this store.
  void Check(const absl::Status& status);

  const Environment environment_;
  LogListener& listener_;
  const std::unique_ptr<Directories> directories_;
  const uint64_t id_ = directories_->manifest().store_id;
  const Checkpoint opened_checkpoint_;
  SegmentSet segments_;
  LogRetention retention_{opened_checkpoint_};
  std::unique_ptr<io::Executor> segment_thread_;
  std::unique_ptr<io::Executor> sync_thread_;
  std::unique_ptr<io::Executor> blob_thread_;
  LogWriter log_;
  BlobWriter pages_;
  BlobWriter index_;
  std::atomic<bool> tidying_ = false;
  std::atomic<uint64_t> reusable_bytes_ = 0;
  absl::Status failure_;  // Only the blob thread uses it.
};

}  // namespace cairn::persistence
