// Turns a snapshot's chunks into records that need none of this store's files. One thread uses it.
#pragma once

#include <memory>

#include "core/engine/engine.h"

namespace cairn {

class SnapshotReader {
 public:
  enum class Leaves : uint8_t {
    kWhole,
    kByAddress,  // They are read through pages() or from the disk, and a key is never split between fills.
  };
  using Filter = std::function<bool(KeyspaceId)>;

  SnapshotReader(Engine& engine, std::shared_ptr<Snapshot> snapshot, Leaves leaves, Filter wanted = nullptr)
      : engine_(engine), snapshot_(std::move(snapshot)), leaves_(leaves), wanted_(std::move(wanted)) {}

  // Appends up to a few megabytes, perhaps none, and returns false at the end. Errors are as for
  // Snapshot::Next().
  absl::StatusOr<bool> Fill(io::ByteBuffer& out);

  // Of the last fill.
  const FetchedPages& pages() const { return chunk_.pages; }
  const persistence::Checkpoint& cut() const { return snapshot_->cut(); }
  // From 0 to 100, and always 0 without files.
  unsigned percent() const { return cut().chunks.empty() ? 0 : 100 * chunks_read_ / cut().chunks.size(); }

 private:
  bool NeedsPage(const Record& record) const;
  bool IsWanted(const Record& record) const { return !wanted_ || wanted_(record.keyspace); }
  // Counts the records that the next fill takes, and reads their pages together if it can.
  size_t LookAhead(FetchedPages& fetched);
  absl::StatusOr<PageRef> PageAt(Address address, const FetchedPages& fetched) const;

  Engine& engine_;
  const std::shared_ptr<Snapshot> snapshot_;
  const Leaves leaves_;
  const Filter wanted_;
  SnapshotChunk chunk_;
  persistence::RecordReader records_{{}};
  size_t chunks_read_ = 0;
};

}  // namespace cairn
