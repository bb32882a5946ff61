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
    if (record.op == Op::kPutValue) {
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
