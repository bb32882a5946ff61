#include "persistence/log_reader.h"

#include <fmt/core.h>

#include <algorithm>

#include "io/try.h"

namespace cairn::persistence {
namespace {

constexpr uint64_t kBlocksPerRead = 512;

}  // namespace

LogReader::LogReader(io::FileSystem& files, std::vector<SegmentPtr> segments, LogPoint start,
                     GroupNumber known_durable, DamageReport despite)
    : files_(files),
      segments_(std::move(segments)),
      start_(start.group),
      despite_(std::move(despite)),
      buffer_(kBlocksPerRead * kBlockSize),
      end_(start),
      known_durable_(known_durable) {}

absl::StatusOr<std::optional<Group>> LogReader::Next() {
  while (complete_.empty() && segment_index_ < segments_.size()) TRY(ReadSome());
  if (complete_.empty()) TRY(CheckEnd());
  if (complete_.empty()) return std::nullopt;
  std::optional<Group> group = std::move(complete_.front());
  complete_.pop_front();
  return group;
}

absl::Status LogReader::ReadSome() {
  const Segment& segment = *segments_[segment_index_];
  // Direct, because after a failed sync the page cache may hold bytes that the disk never got.
  if (!file_) file_ = TRY(files_.Open(segment.path(), io::OpenMode::kReadOnly, io::Caching::kDirect));
  const uint64_t blocks = std::min(kBlocksPerRead, segment.blocks - next_block_);
  const std::span<char> bytes = buffer_.span().first(blocks * kBlockSize);
  if (TRY(file_->Read(Segment::FileOffset(next_block_), bytes)) != bytes.size())
    return segment.Damage(next_block_);
  bytes_read_ += bytes.size();
  for (uint64_t i = 0; i < blocks; ++i) TRY(Consume(&bytes[i * kBlockSize], segment, next_block_++));

  if (next_block_ == segment.blocks) {
    file_.reset();
    next_block_ = 0;
    ++segment_index_;
  }
  return absl::OkStatus();
}

absl::Status LogReader::Consume(const char* block, const Segment& segment, uint64_t index) {
  const std::optional<BlockTrailer> trailer = CheckBlock(block, segment.salt, index);
  if (!trailer) {
    if (first_gap_.ok()) first_gap_ = segment.Damage(index);
    partial_.reset();
    return absl::OkStatus();
  }
  last_segment_is_used_ = segment_index_ + 1 == segments_.size();

  const std::string_view payload(block, trailer->used);
  const uint64_t offset = index * kBlockPayload;
  if (partial_) TRY(Extend(payload.substr(0, trailer->first_group), segment, offset));
  for (size_t at = trailer->first_group; at < payload.size();) {
    partial_.emplace();
    at += TRY(Extend(payload.substr(at), segment, offset + at));
  }
  if (payload.size() < kBlockPayload) partial_.reset();
  return absl::OkStatus();
}

absl::StatusOr<size_t> LogReader::Extend(std::string_view bytes, const Segment& segment,
                                         uint64_t segment_offset) {
  Group& group = *partial_;
  const size_t before = group.bytes.size();
  group.extents.Add(before, segment.id, segment_offset);
  if (before < sizeof(GroupHeader)) {
    group.bytes.Append(bytes.substr(0, sizeof(GroupHeader) - before));
    if (group.bytes.size() < sizeof(GroupHeader)) return bytes.size();
    group.header = io::Load<GroupHeader>(group.bytes.data());
    if (group.header.size < sizeof(GroupHeader)) return segment.Damage(segment_offset / kBlockPayload);
    known_durable_ = std::max(known_durable_, group.header.durable);
    group.bytes.Reserve(std::min<uint64_t>(group.header.size - sizeof(GroupHeader), 1 << 20));
  }
  group.bytes.Append(bytes.substr(group.bytes.size() - before, group.header.size - group.bytes.size()));
  const size_t taken = group.bytes.size() - before;
  if (group.bytes.size() == group.header.size) TRY(Complete(segment));
  return taken;
}

absl::Status LogReader::Complete(const Segment& segment) {
  Group group = *std::move(partial_);
  partial_.reset();
  const LogPoint& point = group.header.point;
  if (std::exchange(takes_any_start_, false)) {
    start_ = point.group - 1;
    end_ = {start_, group.header.previous_run};
  }
  if (point.group > end_.group + 1) {
    if (despite_) CrossGaps(beyond_gap_.emplace_back(std::move(group)).header.durable);
    return absl::OkStatus();
  }

  if (point.group > start_) {
    if (point.group <= end_.group || group.header.previous_run != end_.run) {
      return absl::DataLossError(
          fmt::format("group {} in {} does not follow the log before it", point.group, segment.path()));
    }
    end_ = point;
    beyond_gap_.clear();  // They were the torn tail of an earlier run.
    complete_.push_back(std::move(group));
  }
  end_segment_ = segment.name.number;
  end_block_ = point.group == end_.group ? next_block_ : 0;
  first_gap_ = absl::OkStatus();
  return absl::OkStatus();
}

void LogReader::CrossGaps(GroupNumber durable) {
  if (beyond_gap_.empty()) return;
  for (; !beyond_gap_.empty(); beyond_gap_.pop_front()) {
    const LogPoint& point = beyond_gap_.front().header.point;
    if (point.group <= end_.group) continue;
    if (point.group > end_.group + 1) {
      if (durable <= end_.group) return;
      despite_(Loss(point.group - 1));
    }
    end_ = point;
    complete_.push_back(std::move(beyond_gap_.front()));
  }
  first_gap_ = absl::OkStatus();
}

absl::Status LogReader::Loss(GroupNumber durable) const {
  return absl::DataLossError(fmt::format(
      "{}: the log can be read up to group {}, but group {} was durable",
      first_gap_.ok() ? "the log has a gap" : std::string(first_gap_.message()), end_.group, durable));
}

absl::Status LogReader::CheckEnd() {
  if (despite_) CrossGaps(known_durable_);
  absl::Status status;
  if (std::exchange(last_segment_is_used_, false)) {
    // The writer uses a segment only once the next exists.
    const SegmentName next{SegmentKind::kLog, segments_.back()->name.number + 1};
    status = absl::DataLossError(fmt::format("the segment {} is missing", next.ToString()));
  } else if (known_durable_ > end_.group) {
    status = Loss(known_durable_);
  }
  if (status.ok() || !despite_) return status;
  despite_(status);
  known_durable_ = 0;
  return absl::OkStatus();
}

}  // namespace cairn::persistence
