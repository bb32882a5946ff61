#include "core/rdb/input.h"

#include <lzf.h>

#include <algorithm>
#include <charconv>

namespace cairn::rdb {
namespace {

constexpr uint64_t kReadBytes = 256 << 10;
constexpr uint64_t kMaxStringBytes = 512 << 20;
// Three bytes of LZF stand for at most 264.
constexpr uint64_t kBestCompression = 88;
constexpr size_t kMaxDigits = 20;

}  // namespace

void Input::Fail(std::string_view reason) {
  if (!ok()) return;
  error_ = reason;
  window_end_ = offset();
  window_ = {};
}

bool Input::Refill(uint64_t size) {
  if (size > left()) Fail("it ends too soon");
  if (size > kMaxStringBytes) Fail("a string is longer than 512 MB");
  if (!ok()) return false;
  checksum_ = checksum();
  const size_t kept = window_.size();
  if (kept > 0) std::memmove(buffer_.data(), window_.data(), kept);
  buffer_.Truncate(kept);
  const uint64_t wanted = std::min(std::max(size - kept, kReadBytes), size_ - window_end_);
  char* const into = buffer_.Reserve(wanted);
  const absl::StatusOr<size_t> read = file_->Read(window_end_, {into, wanted});
  if (!read.ok() || *read != wanted) {
    Fail(read.ok() ? "it shrank while it was read" : std::string(read.status().message()));
    return false;
  }
  buffer_.Commit(into + wanted);
  window_ = buffer_.view();
  window_end_ += wanted;
  return true;
}

uint64_t Input::LengthAfter(uint8_t first) {
  if (first < kLength14) return first;
  if (first < kLength32) return (first - kLength14) << 8 | Fixed<uint8_t>();
  if (first == kLength32) return __builtin_bswap32(Fixed<uint32_t>());
  if (first == kLength64) return __builtin_bswap64(Fixed<uint64_t>());
  Fail("a length has an unknown encoding");
  return 0;
}

std::string_view Input::String() {
  switch (const auto first = Fixed<uint8_t>()) {
    case kInteger8: return TextOf(Fixed<int8_t>());
    case kInteger16: return TextOf(Fixed<int16_t>());
    case kInteger32: return TextOf(Fixed<int32_t>());
    case kCompressed: return Decompress();
    default: return Bytes(LengthAfter(first));
  }
}

void Input::SkipString() {
  if (window_.empty() || static_cast<uint8_t>(window_.front()) != kCompressed) return void(String());
  Fixed<uint8_t>();
  const uint64_t stored_size = Length();
  Length();
  Bytes(stored_size);
}

std::string_view Input::TextOf(int64_t number) {
  char* const text = decoded_.Reserve(kMaxDigits);
  return {text, std::to_chars(text, text + kMaxDigits, number).ptr};
}

std::string_view Input::Decompress() {
  const uint64_t stored_size = Length();
  const uint64_t size = Length();
  const std::string_view stored = Bytes(stored_size);
  if (size > 0 && size <= std::min(stored.size() * kBestCompression, kMaxStringBytes)) {
    char* const text = decoded_.Reserve(size);
    if (lzf_decompress(stored.data(), stored.size(), text, size) == size) return {text, size};
  }
  Fail("a compressed string is damaged");
  return {};
}

}  // namespace cairn::rdb
