#include "persistence/group.h"

#include <algorithm>

#include "persistence/blob.h"

namespace cairn::persistence {

void GroupExtents::Add(uint64_t group_offset, SegmentId segment, uint64_t segment_offset) {
  if (extents_.empty() || extents_.back().segment != segment) {
    extents_.push_back({group_offset, segment, segment_offset});
  }
}

Address GroupExtents::AddressOf(uint64_t group_offset, uint64_t size) const {
  const auto next = std::partition_point(extents_.begin(), extents_.end(), [&](const Extent& extent) {
    return extent.group_offset <= group_offset;
  });
  if (next == extents_.begin() || (next != extents_.end() && next->group_offset < group_offset + size))
    return {};
  const Extent& extent = *std::prev(next);
  return {extent.segment, extent.segment_offset + group_offset - extent.group_offset, size};
}

Group Group::Of(GroupHeader header, std::span<const std::string_view> lanes) {
  header.size = sizeof header;
  for (const std::string_view lane : lanes) header.size += sizeof(uint64_t) + lane.size();
  Group group{.header = header};
  group.bytes.Reserve(header.size);
  group.bytes.Append(io::BytesOf(header));
  for (const std::string_view lane : lanes) {
    group.bytes.Append(io::BytesOf(uint64_t{lane.size()}));
    group.bytes.Append(lane);
  }
  return group;
}

LogPoint Group::position() const {
  // Few groups without a mark have that op's byte near their end, so few are decoded for nothing.
  constexpr size_t kLongestMark = 1 + record_format::kVersionSize + 2 + 2 * kMaxVarintSize;
  const std::string_view end = bytes.view().substr(bytes.size() - kLongestMark);
  LogPoint position = header.point;
  if (end.find(static_cast<char>(Op::kMark)) == std::string_view::npos) return position;
  ForEachRecord([&](const Record& record) {
    position = record.op == Op::kMark ? LogPoint::OfMark(record) : header.point;
  });
  return position;
}

bool Group::ForEachRecord(const std::function<void(const Record&)>& visit) const {
  std::vector<RecordReader> lanes;
  Decoder decoder(bytes.view().substr(sizeof(GroupHeader)));
  while (!decoder.rest().empty()) {
    if (!lanes.emplace_back(decoder.Bytes(decoder.Fixed<uint64_t>())).Next()) return false;
  }
  while (!lanes.empty()) {
    const auto lane = std::min_element(lanes.begin(), lanes.end(), [](const auto& a, const auto& b) {
      return a.record().version < b.record().version;
    });
    Record record = lane->record();
    if (record.op == Op::kPutValue || record.op == Op::kAddWholeLeaf) {
      const uint64_t size = PlainBlobSize(record.value.size());
      record.address = extents.AddressOf(record.value.end() - bytes.view().begin() - size, size);
    }
    visit(record);
    if (lane->Next()) continue;
    if (!lane->ok()) return false;
    lanes.erase(lane);
  }
  return true;
}

}  // namespace cairn::persistence
