#include "persistence/storage.h"

#include <glog/logging.h>

#include <random>

#include "io/try.h"

namespace cairn::persistence {
namespace {

enum class Purpose : uint8_t { kStoreId, kSalts, kRun };

// Never zero.
uint64_t Derive(uint64_t seed, Purpose purpose) {
  std::mt19937_64 random(seed);
  random.discard(static_cast<unsigned>(purpose));
  return random() | 1;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Storage>> Storage::Open(const Environment& environment,
                                                       const StorageOptions& options, LogListener& listener) {
  auto directories =
      TRY(Directories::Open(environment.files, options.directories,
                            options.read_only_despite ? 0 : Derive(environment.seed, Purpose::kStoreId),
                            options.read_only_despite));
  std::unique_ptr<Storage> storage(new Storage(environment, options, std::move(directories), listener));
  TRY(storage->segments_.Load(options.read_only_despite));
  return storage;
}

Storage::Storage(const Environment& environment, const StorageOptions& options,
                 std::unique_ptr<Directories> directories, LogListener& listener)
    : environment_(environment),
      listener_(listener),
      directories_(std::move(directories)),
      opened_checkpoint_(directories_->manifest().checkpoint),
      segments_(*directories_, options.min_segment_bytes, Derive(environment.seed, Purpose::kSalts)),
      segment_thread_(environment.start_executor("cairn-segments")),
      sync_thread_(environment.start_executor("cairn-sync")),
      blob_thread_(environment.start_executor("cairn-blobs")),
      log_({segments_, environment.files, environment.clock, *segment_thread_, *sync_thread_, listener},
           options.lanes, options.sync),
      pages_(segments_, SegmentKind::kPages,
             [this, &thread = *blob_thread_] { thread.Post([this] { WriteBlobsNow(); }); }),
      index_(segments_, SegmentKind::kIndex,
             [this, &thread = *blob_thread_] { thread.Post([this] { WriteBlobsNow(); }); }) {}

Storage::~Storage() { StopThreads(); }

void Storage::StopThreads() {
  blob_thread_.reset();
  sync_thread_.reset();
  segment_thread_.reset();
}

LogReader Storage::ReadLog(DamageReport despite) const {
  return {environment_.files, segments_.LogFrom(opened_checkpoint_.first_log), opened_checkpoint_.point,
          directories_->manifest().known_durable, std::move(despite)};
}

absl::Status Storage::StartLog(const LogReader& finished, const LogPoint& position) {
  uint64_t last_used = finished.end_segment();
  for (const Checkpoint::Use& use : opened_checkpoint_.uses) {
    if (use.segment.kind == SegmentKind::kLog) last_used = std::max(last_used, use.segment.number);
  }
  // The new run goes on in the last one's segment, or restarts alone would fill a disk.
  const uint64_t first_block = last_used == finished.end_segment() ? finished.end_block() : 0;

  // What follows the end may hold pieces of a torn group, which zeros or a new salt turn into nothing.
  std::vector<SegmentPtr> empty;
  const auto clear = [&](const SegmentPtr& segment, uint64_t block) -> absl::Status {
    empty.push_back(segment);
    TRY(segment->ZeroFrom(block));
    return segment->file->Sync();
  };
  for (const SegmentPtr& segment : segments_.LogFrom(opened_checkpoint_.first_log)) {
    if (segment->name.number > last_used) {
      auto renewed = segments_.Renew(*segment);
      if (absl::IsResourceExhausted(renewed.status())) {
        TRY(clear(segment, 0));
      } else {
        empty.push_back(TRY(renewed));
      }
    } else {
      TRY(segment->name.number == last_used && first_block > 0 ? clear(segment, first_block)
                                                               : segment->file->Sync());
    }
  }
  while (empty.size() < 2) {
    empty.push_back(segments_.Plan(SegmentKind::kLog));
    TRY(segments_.Provide(*empty.back(), /*prewrite=*/false));
  }
  if (opened_checkpoint_.first_log == 0) {
    Manifest manifest = directories_->manifest();
    manifest.checkpoint.first_log = empty.front()->name.number;
    TRY(SaveManifest(manifest));
  }
  TRY(segments_.Tidy(/*keep=*/0));
  return log_.Start(finished.end(), position, Derive(environment_.seed, Purpose::kRun), empty, first_block);
}

absl::Status Storage::Close() {
  TRY(log_.Flush());
  blob_thread_->Drain();
  TRY(failure_);
  Manifest manifest = directories_->manifest();
  manifest.known_durable = log_.durable();
  return SaveManifest(manifest);
}

BlobRead Storage::StartRead(Address address) const {
  SegmentPtr segment = segments_.Find(address.segment());
  if (!segment) return BlobRead::OfMissingSegment();
  if (segment->name.kind == SegmentKind::kPages) {
    if (std::optional<BlobRead> read = pages_.Unwritten(address)) return *std::move(read);
  }
  return {std::move(segment), address};
}

absl::StatusOr<io::ByteBuffer> Storage::ReadBlob(Address address) const {
  BlobRead read = StartRead(address);
  const size_t length = TRY(read.ReadAndFinish());
  io::ByteBuffer bytes;
  bytes.Commit(bytes.Reserve(length) + length);
  TRY(read.CopyTo(bytes.data()));
  return bytes;
}

CheckpointDraft Storage::BeginCheckpoint(Version version) {
  return {.cut = log_.CutAt(version),
          .unix_millis = environment_.clock.UnixMillis(),
          .first_pages = pages_.open_number()};
}

absl::Status Storage::CommitCheckpoint(const CheckpointDraft& draft) {
  DCHECK_GE(log_.durable(), draft.cut.point.group);
  pages_.EndBatch();
  index_.EndSegment();
  absl::Status status = SaveCheckpoint(draft);
  Check(status);
  return status;
}

absl::Status Storage::WriteBlobs() {
  TRY(failure_);
  TRY(pages_.Write());
  return index_.Write();
}

absl::Status Storage::SaveCheckpoint(const CheckpointDraft& draft) {
  TRY(WriteBlobs());
  TRY(pages_.Sync());
  TRY(index_.Sync());

  Manifest manifest = directories_->manifest();
  manifest.checkpoint = {.point = draft.cut.point,
                         .unix_millis = draft.unix_millis,
                         .first_log = draft.cut.first_log,
                         .chunks = draft.chunks};
  uint64_t live_bytes = 0;
  for (const auto& [id, bytes] : draft.live_bytes) live_bytes += bytes;
  const uint64_t first_kept = retention_.FirstToKeep(manifest.checkpoint, live_bytes, segments_.LogFrom(0));
  for (const SegmentPtr& segment : segments_.All()) {
    const auto live = draft.live_bytes.find(segment->id);
    segment->live_bytes = live == draft.live_bytes.end() ? 0 : live->second;
    const bool is_history = segment->name.kind == SegmentKind::kLog && segment->name.number >= first_kept &&
                            segment->name.number < draft.cut.first_log;
    if (segment->live_bytes > 0 || is_history)
      manifest.checkpoint.uses.push_back({segment->name, segment->live_bytes});
  }
  TRY(SaveManifest(manifest));

  segments_.Retire([&](Segment& segment) {
    const uint64_t first_open = segment.name.kind == SegmentKind::kLog ? first_kept : draft.first_pages;
    segment.settled = segment.name.kind == SegmentKind::kIndex || segment.name.number < first_open;
    return !segment.settled || segment.live_bytes > 0;
  });
  Check(segments_.Tidy(reusable_bytes_));
  return absl::OkStatus();
}

absl::Status Storage::SaveManifest(const Manifest& manifest) {
  absl::Status status = directories_->Save(manifest);
  if (!absl::IsResourceExhausted(status)) return status;
  TRY(segments_.GiveUpReserve());
  return directories_->Save(manifest);
}

void Storage::Tidy(uint64_t reusable_bytes) {
  reusable_bytes_ = reusable_bytes;
  if (tidying_.exchange(true)) return;
  blob_thread_->Post([this] {
    Check(segments_.Tidy(reusable_bytes_));
    Check(WriteBlobs());
    tidying_ = false;
  });
}

void Storage::Check(const absl::Status& status) {
  if (status.ok() || absl::IsResourceExhausted(status) || !failure_.ok()) return;
  failure_ = status;
  listener_.OnDiskFailure(status);
}

}  // namespace cairn::persistence
