#include "persistence/log_tail.h"

#include <algorithm>

namespace cairn::persistence {

SealedGroup::SealedGroup(GroupHeader header, std::vector<RecordBatch> lanes)
    : header_(header), lanes_(std::move(lanes)) {
  header_.size = sizeof(GroupHeader);
  for (const RecordBatch& lane : lanes_) header_.size += sizeof(uint64_t) + lane.bytes.size();
}

size_t SealedGroup::Read(std::span<char> out) {
  size_t filled = 0;
  while (filled < out.size() && !laid_out()) {
    std::string_view piece = io::BytesOf(header_);
    uint64_t lane_size = 0;
    if (piece_ > 0) {
      piece = lanes_[(piece_ - 1) / 2].bytes.view();
      lane_size = piece.size();
      if (piece_ % 2 == 1) piece = io::BytesOf(lane_size);
    }
    const std::string_view part = piece.substr(piece_offset_, out.size() - filled);
    io::Copy(&out[filled], part);
    filled += part.size();
    offset_ += part.size();
    piece_offset_ += part.size();
    if (piece_offset_ == piece.size()) {
      ++piece_;
      piece_offset_ = 0;
    }
  }
  return filled;
}

std::vector<PlacedValue> SealedGroup::PlacedValues(uint64_t readable) const {
  std::vector<PlacedValue> placed;
  uint64_t lane_offset = sizeof(GroupHeader);
  for (const RecordBatch& lane : lanes_) {
    lane_offset += sizeof(uint64_t);
    for (const TrackedValue& value : lane.tracked) {
      const uint64_t offset = lane_offset + value.offset;
      placed.push_back({value.owner, offset + value.size <= readable ? extents_.AddressOf(offset, value.size)
                                                                     : Address()});
    }
    lane_offset += lane.bytes.size();
  }
  return placed;
}

bool LogTail::MakeRoom() {
  if (block_ < segments_.front()->blocks) return true;
  if (segments_.size() < 3) return false;
  segments_.pop_front();
  block_ = 0;
  return true;
}

LogTail::Write LogTail::Fill(SealedGroup& group, std::span<char> buffer) {
  Write write{.segment = segments_.front(), .offset = Segment::FileOffset(block_)};
  const Segment& segment = *write.segment;
  group.extents_.Add(group.offset_, segment.id, block_ * kBlockPayload + open_.used);
  if (group.offset_ == 0) open_.first_group = std::min(open_.first_group, open_.used);
  io::Copy(buffer.data(), {open_payload_.data(), open_.used});

  while (!group.laid_out() && write.size < buffer.size() && block_ < segment.blocks) {
    char* const block = &buffer[write.size];
    open_.used += group.Read({block + open_.used, kBlockPayload - open_.used});
    SealBlock(block, segment.salt, block_, open_);
    write.size += kBlockSize;
    if (open_.used == kBlockPayload) {
      EndBlock();
    } else {
      io::Copy(open_payload_.data(), {block, open_.used});
    }
  }
  return write;
}

void LogTail::EndBlock() {
  if (open_.used > 0) ++block_;
  open_ = {};
}

}  // namespace cairn::persistence
