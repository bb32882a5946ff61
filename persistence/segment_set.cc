#include "persistence/segment_set.h"

#include <fmt/core.h>
#include <glog/logging.h>

#include <algorithm>

#include "io/try.h"

namespace cairn::persistence {
namespace {

constexpr uint64_t kMaxSegmentBytes = Address::kOffsetLimit;
constexpr uint64_t kSegmentsBeforeGrowth = 128;
// A file in each directory holds this many segments' room, for when something else fills the disk.
constexpr uint64_t kReserveSegments = 4;
constexpr std::string_view kReserveName = "/reserve";
constexpr std::string_view kUnfinished = ".new";

absl::Status RemoveIfPresent(io::FileSystem& files, const std::string& path) {
  absl::Status status = files.Remove(path);
  return absl::IsNotFound(status) ? absl::OkStatus() : status;
}

}  // namespace

SegmentSet::SegmentSet(Directories& directories, uint64_t min_bytes, uint64_t seed)
    : directories_(directories),
      files_(directories.files()),
      store_id_(directories.manifest().store_id),
      min_bytes_(std::min(std::bit_ceil(min_bytes), kMaxSegmentBytes)),
      random_(seed) {}

absl::Status SegmentSet::Load(const DamageReport& despite) {
  const io::OpenMode mode = despite ? io::OpenMode::kReadOnly : io::OpenMode::kReadWrite;
  const Checkpoint& checkpoint = directories_.manifest().checkpoint;
  auto found = TRY(directories_.ListSegments());
  std::map<SegmentName, uint64_t> needed;
  for (const Checkpoint::Use& use : checkpoint.uses) needed[use.segment] = use.live_bytes;
  if (checkpoint.first_log != 0) {
    uint64_t last_log = checkpoint.first_log;
    for (const auto& [name, directory] : found) {
      if (name.kind == SegmentKind::kLog) last_log = std::max(last_log, name.number);
    }
    for (uint64_t number = checkpoint.first_log; number <= last_log; ++number) {
      needed.try_emplace({SegmentKind::kLog, number}, 0);
    }
  }
  for (const auto& [name, live_bytes] : needed) {
    const auto file = found.extract(name);
    auto opened = file ? Segment::Open(files_, file.mapped(), name, store_id_, mode)
                       : absl::DataLossError(fmt::format("the segment {} is missing", name.ToString()));
    if (!opened.ok() && despite) {
      despite(opened.status());
      continue;
    }
    const SegmentPtr segment = TRY(opened);
    segment->live_bytes = live_bytes;
    segment->settled =
        live_bytes > 0 && (name.kind != SegmentKind::kLog || name.number < checkpoint.first_log);
    Add(segment);
    next_number_[static_cast<size_t>(name.kind)] = name.number + 1;
  }
  if (mode == io::OpenMode::kReadOnly) return Measure();

  for (const std::string& directory : directories_.paths()) {
    // A killed process may have left a rename, the manifest's too, that a power cut could still undo.
    TRY(files_.SyncDirectory(directory));
  }
  for (const auto& [name, directory] : found) TRY(files_.Remove(directory + "/" + name.ToString()));
  for (const std::string& directory : directories_.paths()) {
    for (const std::string& file_name : TRY(files_.List(directory))) {
      if (file_name.ends_with(kUnfinished) &&
          SegmentName::Parse(std::string_view(file_name).substr(0, file_name.size() - kUnfinished.size()))) {
        TRY(files_.Remove(fmt::format("{}/{}", directory, file_name)));
      }
    }
    TRY(files_.SyncDirectory(directory));
  }
  return Measure();
}

void SegmentSet::Add(const SegmentPtr& segment) {
  by_name_[segment->name] = segment;
  by_id_[segment->id] = segment;
  used_bytes_ += segment->file_size();
}

SegmentPtr SegmentSet::Find(SegmentId id) const {
  const std::lock_guard lock(mutex_);
  const auto found = by_id_.find(id);
  return found == by_id_.end() ? nullptr : found->second;
}

std::vector<SegmentPtr> SegmentSet::All() const {
  const std::lock_guard lock(mutex_);
  std::vector<SegmentPtr> all;
  all.reserve(by_name_.size());
  for (const auto& [name, segment] : by_name_) all.push_back(segment);
  return all;
}

std::vector<SegmentPtr> SegmentSet::LogFrom(uint64_t number) const {
  std::vector<SegmentPtr> log = All();
  std::erase_if(log, [&](const SegmentPtr& segment) {
    return segment->name.kind != SegmentKind::kLog || segment->name.number < number;
  });
  return log;
}

uint64_t SegmentSet::NextNumber(SegmentKind kind) const {
  const std::lock_guard lock(mutex_);
  return next_number_[static_cast<size_t>(kind)];
}

uint64_t SegmentSet::segment_bytes() const {
  const std::lock_guard lock(mutex_);
  return std::clamp(std::bit_floor(used_bytes_ / kSegmentsBeforeGrowth), min_bytes_, kMaxSegmentBytes);
}

SegmentPtr SegmentSet::Plan(SegmentKind kind, uint64_t payload) {
  auto segment = std::make_shared<Segment>();
  segment->blocks = std::max(segment_bytes() / kBlockSize - 1, BlocksFor(payload));

  const std::lock_guard lock(mutex_);
  CHECK_LT(by_id_.size(), std::numeric_limits<SegmentId>::max()) << "out of segment ids";
  do {
    ++last_id_;
  } while (last_id_ == 0 || by_id_.contains(last_id_));
  segment->id = last_id_;
  segment->name = {kind, next_number_[static_cast<size_t>(kind)]++};
  segment->salt = random_();
  segment->directory = directories_.paths()[segment->name.number % directories_.paths().size()];
  Add(segment);
  unprovided_bytes_ += segment->file_size();
  return segment;
}

absl::Status SegmentSet::Provide(Segment& segment, bool prewrite) {
  if (const SegmentPtr old = segment.name.kind == SegmentKind::kLog ? TakeReusable(segment) : nullptr) {
    segment.file = std::move(old->file);
    TRY(Publish(segment, old->path()));
  } else {
    TRY(CreateFile(segment, prewrite));
  }
  {
    const std::lock_guard lock(mutex_);
    unprovided_bytes_ -= segment.file_size();
  }
  return Measure();
}

absl::StatusOr<SegmentPtr> SegmentSet::Renew(const Segment& old) {
  auto segment = std::make_shared<Segment>();
  segment->name = old.name;
  segment->id = old.id;
  segment->blocks = old.blocks;
  segment->directory = old.directory;
  {
    const std::lock_guard lock(mutex_);
    segment->salt = random_();
  }
  TRY(CreateFile(*segment, /*prewrite=*/false));
  const std::lock_guard lock(mutex_);
  used_bytes_ -= segment->file_size();
  Add(segment);
  return segment;
}

absl::Status SegmentSet::CreateFile(Segment& segment, bool prewrite) {
  const std::string path = segment.path() + std::string(kUnfinished);
  std::unique_ptr<io::File> file;
  const auto allocate = [&]() -> absl::Status {
    // Asking first keeps a full disk's many retries cheap.
    if (TRY(files_.Space(segment.directory)).available < segment.file_size()) {
      return absl::ResourceExhaustedError(fmt::format("there is no space for {}", segment.path()));
    }
    file = TRY(files_.Open(path, io::OpenMode::kCreate, io::Caching::kDirect));
    return file->Allocate(segment.file_size());
  };
  if (const uint64_t limit = limit_; limit > 0) {
    const DiskUsage disk = usage();
    // One segment's room is left for the manifest, the markers and a file that is being replaced.
    TRY(Delete(/*keep=*/limit - std::min(limit, disk.used + disk.reserve + segment.file_size())));
  }
  absl::Status status = allocate();
  if (absl::IsResourceExhausted(status)) {
    TRY(Delete(/*keep=*/0));
    status = allocate();
  }
  if (absl::IsResourceExhausted(status)) {
    TRY(GiveUpReserve());
    status = allocate();
  }
  if (!status.ok()) {
    TRY(RemoveIfPresent(files_, path));
    return status;
  }
  segment.file = std::move(file);
  if (prewrite) TRY(segment.ZeroFrom(0));
  return Publish(segment, path);
}

absl::Status SegmentSet::Publish(Segment& segment, const std::string& from) {
  TRY(segment.WriteHeader(store_id_));
  TRY(segment.file->Sync());
  TRY(files_.Rename(from, segment.path()));
  return files_.SyncDirectory(segment.directory);
}

SegmentPtr SegmentSet::TakeReusable(const Segment& wanted) {
  const std::lock_guard lock(mutex_);
  const auto found = std::find_if(reusable_.begin(), reusable_.end(), [&](const SegmentPtr& segment) {
    return segment->directory == wanted.directory && segment->blocks == wanted.blocks;
  });
  if (found == reusable_.end()) return nullptr;
  SegmentPtr segment = std::move(*found);
  reusable_.erase(found);
  return segment;
}

void SegmentSet::Retire(const std::function<bool(Segment&)>& needed) {
  const std::lock_guard lock(mutex_);
  std::erase_if(by_name_, [&](const auto& named) {
    if (needed(*named.second)) return false;
    used_bytes_ -= named.second->file_size();
    if (named.second->file) {
      retired_.push_back(named.second);
    } else {
      unprovided_bytes_ -= named.second->file_size();
      by_id_.erase(named.second->id);
    }
    return true;
  });
}

absl::Status SegmentSet::Delete(uint64_t keep) {
  std::vector<SegmentPtr> doomed;
  {
    const std::lock_guard lock(mutex_);
    std::erase_if(retired_, [&](const SegmentPtr& segment) {
      constexpr long kOwnReferences = 2;  // retired_ and by_id_.
      if (segment.use_count() > kOwnReferences) return false;
      by_id_.erase(segment->id);
      segment->name.kind == SegmentKind::kLog ? reusable_.push_back(segment) : doomed.push_back(segment);
      return true;
    });
    uint64_t kept = 0;
    for (const SegmentPtr& segment : reusable_) kept += segment->file_size();
    for (; kept > keep; reusable_.pop_front()) {
      kept -= reusable_.front()->file_size();
      doomed.push_back(std::move(reusable_.front()));
    }
  }
  for (const SegmentPtr& segment : doomed) TRY(files_.Remove(segment->path()));
  return absl::OkStatus();
}

absl::Status SegmentSet::Tidy(uint64_t keep) {
  TRY(Delete(has_reserve_ ? keep : 0));
  TRY(Measure());
  if (has_reserve_) return absl::OkStatus();
  TRY(RenewReserve());
  return Measure();
}

absl::Status SegmentSet::GiveUpReserve() {
  const std::lock_guard lock(reserve_mutex_);
  has_reserve_ = false;
  for (const std::string& directory : directories_.paths()) {
    const absl::Status removed = files_.Remove(directory + std::string(kReserveName));
    if (absl::IsNotFound(removed)) continue;
    TRY(removed);
    TRY(files_.SyncDirectory(directory));  // Some file systems free blocks only at a commit.
  }
  return absl::OkStatus();
}

absl::Status SegmentSet::RenewReserve() {
  const std::lock_guard lock(reserve_mutex_);
  const uint64_t size = kReserveSegments * min_bytes_;
  for (const std::string& directory : directories_.paths()) {
    const std::string path = directory + std::string(kReserveName);
    auto existing = files_.Open(path, io::OpenMode::kReadOnly, io::Caching::kBuffered);
    if (existing.ok() && TRY((*existing)->Size()) >= size) continue;
    // Taking it back at the last byte would only have it given up again.
    if (TRY(files_.Space(directory)).available < size + 2 * min_bytes_) return absl::OkStatus();
    auto file = files_.Open(path, io::OpenMode::kCreate, io::Caching::kBuffered);
    absl::Status status = file.ok() ? (*file)->Allocate(size) : file.status();
    if (absl::IsResourceExhausted(status)) return RemoveIfPresent(files_, path);
    TRY(status);
  }
  has_reserve_ = true;
  return absl::OkStatus();
}

absl::Status SegmentSet::Measure() {
  // Segments are dealt out in turn, so the disk with the least room for its share sets the limit.
  std::map<uint64_t, std::pair<uint64_t, uint64_t>> room_and_shares;
  for (const std::string& directory : directories_.paths()) {
    const io::DiskSpace space = TRY(files_.Space(directory));
    room_and_shares[space.device].first = space.available;
    ++room_and_shares[space.device].second;
  }
  uint64_t least = std::numeric_limits<uint64_t>::max();
  for (const auto& [device, disk] : room_and_shares) least = std::min(least, disk.first / disk.second);
  const std::lock_guard lock(mutex_);
  available_bytes_ = least * directories_.paths().size();
  return absl::OkStatus();
}

DiskUsage SegmentSet::usage() const {
  const std::lock_guard lock(mutex_);
  uint64_t reusable = 0;
  for (const SegmentPtr& segment : reusable_) reusable += segment->file_size();
  const uint64_t room = available_bytes_ + reusable;
  const uint64_t reserve = has_reserve_ ? kReserveSegments * min_bytes_ * directories_.paths().size() : 0;
  return {.used = used_bytes_,
          .reusable = reusable,
          .reserve = reserve,
          .available = room - std::min(room, unprovided_bytes_),
          .in_reserve = !has_reserve_};
}

}  // namespace cairn::persistence
