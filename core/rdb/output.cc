#include "core/rdb/output.h"

#include <lzf.h>

#include <utility>

#include "resp/text.h"

namespace cairn::rdb {
namespace {

constexpr size_t kDrainedBytes = 256 << 10;
// Shorter strings cost more time to compress than they save.
constexpr size_t kLeastCompressedBytes = 64;
constexpr size_t kLeastSavedBytes = 8;
constexpr size_t kLongestInteger32 = 11;

}  // namespace

void Output::Bytes(std::string_view bytes) {
  buffer_.Append(bytes);
  if (drain_ && buffer_.size() >= kDrainedBytes) Flush();
}

void Output::Flush() {
  drain_(buffer_.view());
  buffer_.Clear(/*keep=*/4 * kDrainedBytes);
}

void Output::Length(uint64_t length) {
  if (length < kLength14) return Fixed<uint8_t>(length);
  if (length < kLength14 << 8) return Fixed(__builtin_bswap16(length | kLength14 << 8));
  Fixed(length <= UINT32_MAX ? kLength32 : kLength64);
  length <= UINT32_MAX ? Fixed(__builtin_bswap32(length)) : Fixed(__builtin_bswap64(length));
}

void Output::String(std::string_view bytes) {
  if (bytes.size() <= kLongestInteger32 && PutAsInteger(bytes)) return;
  if (compresses_ && bytes.size() >= kLeastCompressedBytes && PutCompressed(bytes)) return;
  Length(bytes.size());
  Bytes(bytes);
}

bool Output::PutAsInteger(std::string_view bytes) {
  const std::optional<int64_t> number = resp::ParseInteger(bytes);
  if (!number || !std::in_range<int32_t>(*number)) return false;
  const uint8_t encoding = std::in_range<int8_t>(*number)
                               ? kInteger8
                               : (std::in_range<int16_t>(*number) ? kInteger16 : kInteger32);
  Fixed(encoding);
  Bytes(io::BytesOf(*number).substr(0, size_t{1} << (encoding - kInteger8)));
  return true;
}

bool Output::PutCompressed(std::string_view bytes) {
  char* const stored = compressed_.Reserve(bytes.size());
  const unsigned size = lzf_compress(bytes.data(), bytes.size(), stored, bytes.size() - kLeastSavedBytes);
  if (size == 0) return false;
  Fixed(kCompressed);
  Length(size);
  Length(bytes.size());
  Bytes({stored, size});
  return true;
}

}  // namespace cairn::rdb
