#include "persistence/blob_writer.h"

#include "io/try.h"

namespace cairn::persistence {
namespace {

constexpr size_t kBatchBytes = 512 << 10;
constexpr size_t kBlocksPerWrite = 256;

}  // namespace

Address BlobWriter::Append(std::string_view bytes) {
  // Compressed before taking the lock, which all workers share.
  thread_local io::ByteBuffer encoded;
  AppendBlob(encoded, bytes);
  const size_t size = encoded.size();

  std::unique_lock lock(mutex_);
  const size_t ended = ended_.size();
  if (!open_.segment || open_.first_block + BlocksFor(open_.payload.size() + size) > open_.segment->blocks) {
    EndBatchLocked();
    open_ = {.segment = segments_.Plan(kind_, size)};
  }
  const Address address(open_.segment->id, open_.first_block * kBlockPayload + open_.payload.size(), size);
  if (open_.payload.empty() && size >= kBatchBytes) {
    open_.payload.swap(encoded);
  } else {
    if (open_.payload.empty()) open_.payload.Reserve(kBatchBytes + 2 * kBlockSize);
    open_.payload.Append(encoded.view());
  }
  unwritten_bytes_ += size;
  appended_bytes_ += size;
  if (open_.payload.size() >= kBatchBytes) EndBatchLocked();
  const bool has_batch = ended_.size() > ended;
  lock.unlock();

  encoded.Clear(/*keep=*/kBatchBytes);
  if (has_batch) on_batch_();
  return address;
}

void BlobWriter::EndBatchLocked() {
  if (open_.payload.empty()) return;
  Batch next{.segment = open_.segment, .first_block = open_.first_block + BlocksFor(open_.payload.size())};
  ended_.push_back(std::exchange(open_, std::move(next)));
}

void BlobWriter::EndBatch() {
  const std::lock_guard lock(mutex_);
  EndBatchLocked();
}

void BlobWriter::EndSegment() {
  const std::lock_guard lock(mutex_);
  EndBatchLocked();
  open_ = {};
}

uint64_t BlobWriter::open_number() const {
  const std::lock_guard lock(mutex_);
  return open_.segment ? open_.segment->name.number : segments_.NextNumber(kind_);
}

std::optional<BlobRead> BlobWriter::Unwritten(Address address) const {
  const std::lock_guard lock(mutex_);
  const auto read_from = [&](const Batch& batch) -> std::optional<BlobRead> {
    const uint64_t offset = address.offset() - batch.first_block * kBlockPayload;
    if (!batch.segment || batch.segment->id != address.segment() || offset >= batch.payload.size()) return {};
    return BlobRead(batch.segment, batch.payload.view().substr(offset, address.size()));
  };
  for (const Batch& batch : ended_) {
    if (auto read = read_from(batch)) return read;
  }
  return read_from(open_);
}

absl::Status BlobWriter::Write() {
  std::unique_lock lock(mutex_);
  for (size_t left = ended_.size(); left > 0; --left) {
    const Batch& batch = ended_.front();  // A deque's elements stay in place while it grows.
    lock.unlock();
    TRY(WriteBatch(batch));
    lock.lock();
    unwritten_bytes_ -= batch.payload.size();
    ended_.pop_front();
  }
  return absl::OkStatus();
}

absl::Status BlobWriter::WriteBatch(const Batch& batch) {
  Segment& segment = *batch.segment;
  if (segment.settled) return absl::OkStatus();  // Its checkpoint was given up.
  if (unsynced_.empty() || unsynced_.back() != batch.segment) {
    if (batch.first_block == 0) TRY(segments_.Provide(segment, /*prewrite=*/false));
    unsynced_.push_back(batch.segment);
  }
  std::string_view rest = batch.payload.view();
  // Kept, because the kernel clears fresh memory more slowly than it is written out.
  thread_local const io::AlignedBuffer buffer(kBlocksPerWrite * kBlockSize);
  for (uint64_t block = batch.first_block; !rest.empty();) {
    const uint64_t offset = Segment::FileOffset(block);
    size_t size = 0;
    for (; size < buffer.size() && !rest.empty(); size += kBlockSize) {
      const std::string_view part = rest.substr(0, kBlockPayload);
      io::Copy(buffer.data() + size, part);
      SealBlock(buffer.data() + size, segment.salt, block++, {.used = static_cast<uint16_t>(part.size())});
      rest.remove_prefix(part.size());
    }
    TRY(segment.file->Write(offset, {buffer.data(), size}));
  }
  return absl::OkStatus();
}

absl::Status BlobWriter::Sync() {
  for (const SegmentPtr& segment : unsynced_) TRY(segment->file->Sync());
  unsynced_.clear();
  return absl::OkStatus();
}

}  // namespace cairn::persistence
