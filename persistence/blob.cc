#include "persistence/blob.h"

#include <lz4.h>

#include <algorithm>
#include <cstring>

#include "io/try.h"

namespace cairn::persistence {
namespace {

constexpr size_t kMinCompressedLength = 256;
constexpr int kAcceleration = 2;

bool AppendCompressed(io::ByteBuffer& out, std::string_view bytes) {
  constexpr size_t kMaxPrefix = 2 * kMaxVarintSize;
  const size_t limit = bytes.size() - bytes.size() / 8;
  char* const start = out.Reserve(kMaxPrefix + limit);
  const int size = LZ4_compress_fast(bytes.data(), start + kMaxPrefix, static_cast<int>(bytes.size()),
                                     static_cast<int>(limit), kAcceleration);
  if (size <= 0) return false;
  char* const body = PutVarint(PutVarint(start, bytes.size() << 1 | 1), size);
  std::memmove(body, start + kMaxPrefix, size);
  out.Commit(body + size);
  return true;
}

}  // namespace

void AppendBlob(io::ByteBuffer& out, std::string_view bytes) {
  if (bytes.size() >= kMinCompressedLength && bytes.size() <= LZ4_MAX_INPUT_SIZE &&
      AppendCompressed(out, bytes)) {
    return;
  }
  out.Commit(io::Copy(PutVarint(out.Reserve(PlainBlobSize(bytes.size())), bytes.size() << 1), bytes));
}

BlobRead::BlobRead(SegmentPtr segment, Address address) : segment_(std::move(segment)), address_(address) {
  const uint64_t end = std::min(BlocksFor(address.offset() + address.size()), segment_->blocks);
  buffer_ = io::AlignedBuffer((end - address.offset() / kBlockPayload) * kBlockSize);
}

BlobRead::BlobRead(SegmentPtr segment, std::string_view encoded)
    : segment_(std::move(segment)), buffer_(encoded.size()), in_memory_(true) {
  io::Copy(buffer_.data(), encoded);
}

absl::Status BlobRead::Damage(size_t payload_offset) const {
  return segment_->Damage(address_.offset() / kBlockPayload + payload_offset / kBlockPayload);
}

absl::StatusOr<size_t> BlobRead::Finish(size_t bytes_read) {
  if (!segment_) return absl::DataLossError("its segment is missing");
  size_t start = 0;
  size_t end = buffer_.size();
  if (!in_memory_) {
    // A rounded size may reach into blocks that were never written, so only a blob that needs a bad
    // block is damaged.
    start = address_.offset() % kBlockPayload;
    end = 0;
    for (size_t block = 0; block < bytes_read / kBlockSize && end == block * kBlockPayload; ++block) {
      const char* bytes = buffer_.data() + block * kBlockSize;
      const auto trailer = CheckBlock(bytes, segment_->salt, address_.offset() / kBlockPayload + block);
      if (!trailer) break;
      if (block > 0) std::memmove(buffer_.data() + end, bytes, trailer->used);
      end += trailer->used;
    }
  }
  Decoder decoder(std::string_view(buffer_.data(), end).substr(std::min(start, end)));
  const uint64_t prefix = decoder.Varint();
  length_ = prefix >> 1;
  compressed_ = (prefix & 1) != 0;
  stored_ = decoder.Bytes(compressed_ ? decoder.Varint() : length_);
  if (!decoder.ok()) return Damage(end);
  return length_;
}

absl::StatusOr<size_t> BlobRead::ReadAndFinish() {
  return Finish(in_memory_ ? 0 : TRY(file().Read(offset(), buffer())));
}

absl::Status BlobRead::CopyTo(char* out) const {
  if (!compressed_) {
    io::Copy(out, stored_);
    return absl::OkStatus();
  }
  const int length = static_cast<int>(length_);
  if (LZ4_decompress_safe(stored_.data(), out, static_cast<int>(stored_.size()), length) != length)
    return Damage(0);
  return absl::OkStatus();
}

}  // namespace cairn::persistence
