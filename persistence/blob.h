// A blob is a value, a page or a checkpoint's chunk, stored whole in one segment: a varint of its
// length and a flag, then its bytes, or a varint of their compressed length and an LZ4 block.
#pragma once

#include <string_view>

#include "absl/status/statusor.h"
#include "io/aligned_buffer.h"
#include "io/byte_buffer.h"
#include "persistence/address.h"
#include "persistence/coding.h"
#include "persistence/segment.h"

namespace cairn::persistence {

// Compresses `bytes` if that saves an eighth.
void AppendBlob(io::ByteBuffer& out, std::string_view bytes);

// What `length` bytes take when not compressed, and the reverse for sizes that an address holds exactly.
constexpr uint64_t PlainBlobSize(uint64_t length) { return VarintSize(length << 1) + length; }
constexpr uint64_t PlainBlobLength(uint64_t size) { return size - (size <= 64 ? 1 : 2); }

// One read of a blob. The caller fills buffer() from file() at offset(), unless the bytes were
// still in memory, and calls Finish(). It pins the segment. One thread uses it at a time.
class BlobRead {
 public:
  BlobRead(SegmentPtr segment, Address address);
  // For a blob that has not been written yet.
  BlobRead(SegmentPtr segment, std::string_view encoded);

  // One that can only fail.
  static BlobRead OfMissingSegment() { return {nullptr, std::string_view()}; }

  bool needs_io() const { return !in_memory_; }
  io::File& file() const { return *segment_->file; }
  uint64_t offset() const { return Segment::FileOffset(address_.offset() / kBlockPayload); }
  std::span<char> buffer() const { return buffer_.span(); }
  const SegmentPtr& segment() const { return segment_; }

  // Checks the `bytes_read` bytes, and returns the blob's length.
  absl::StatusOr<size_t> Finish(size_t bytes_read);
  // Reads on this thread, then does the same.
  absl::StatusOr<size_t> ReadAndFinish();
  // After Finish(): writes the blob's bytes.
  absl::Status CopyTo(char* out) const;

 private:
  absl::Status Damage(size_t payload_offset) const;

  SegmentPtr segment_;
  Address address_;
  io::AlignedBuffer buffer_;
  bool in_memory_ = false;
  std::string_view stored_;
  size_t length_ = 0;
  bool compressed_ = false;
};

}  // namespace cairn::persistence
