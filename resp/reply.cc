#include "resp/reply.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "resp/double_text.h"

namespace cairn::resp {

Output::~Output() { std::free(begin_); }

void Output::swap(Output& other) noexcept {
  std::swap(begin_, other.begin_);
  std::swap(end_, other.end_);
  std::swap(limit_, other.limit_);
  attachments_.swap(other.attachments_);
  std::swap(attached_size_, other.attached_size_);
}

std::string Output::ToString() const {
  std::string all;
  all.reserve(size());
  size_t offset = 0;
  for (const Attachment& attachment : attachments_) {
    all += copied().substr(offset, attachment.offset - offset);
    all += attachment.bytes;
    offset = attachment.offset;
  }
  return all += copied().substr(offset);
}

void Output::Truncate(size_t copied_size) {
  end_ = begin_ + copied_size;
  for (; !attachments_.empty() && attachments_.back().offset > copied_size; attachments_.pop_back()) {
    attached_size_ -= attachments_.back().bytes.size();
  }
}

std::string FormatDouble(double value) { return std::string(DoubleText(value).view()); }

void Reply::Double(double value) {
  const DoubleText text(value);
  resp3() ? Line(',', text.view()) : Bulk(text.view());
}

void Reply::Verbatim(std::string_view text, std::string_view format) {
  if (!resp3()) return Bulk(text);
  Header('=', static_cast<int64_t>(format.size() + 1 + text.size()));
  for (const std::string_view part : {format, std::string_view(":"), text, std::string_view("\r\n")})
    Raw(part);
}

void Reply::AttachBulk(std::string_view bytes, std::shared_ptr<const void> owner) {
  Header('$', static_cast<int64_t>(bytes.size()));
  output_.attachments_.push_back({output_.copied().size(), bytes, std::move(owner)});
  output_.attached_size_ += bytes.size();
  Raw("\r\n");
}

void Reply::Rewind(Mark mark) {
  const auto size = static_cast<size_t>(mark);
  if (size <= overflow_start_) overflowed_ = false;
  output_.Truncate(std::min(size, output_.copied().size()));
}

char* Reply::PutNumber(char* at, int64_t number) {
  const fmt::format_int digits(number);
  return std::copy_n(digits.data(), digits.size(), at);
}

void Reply::Grow(size_t size) {
  if (overflowed_ || output_.copied().size() + size > kMaxBytes) {
    // From here on, writes land on one another past the last whole byte.
    if (!std::exchange(overflowed_, true)) overflow_start_ = output_.copied().size();
    output_.Truncate(overflow_start_);
    if (output_.capacity() - overflow_start_ >= size) return;
  }
  const size_t used = output_.copied().size();
  const size_t capacity = std::max({used + size, std::min(2 * output_.capacity(), kMaxBytes), size_t{2048}});
  auto* const grown = static_cast<char*>(std::realloc(output_.begin_, capacity));
  if (grown == nullptr) throw std::bad_alloc();
  output_.begin_ = grown;
  output_.end_ = grown + used;
  output_.limit_ = grown + capacity;
}

void Reply::Line(char type, std::string_view text) {
  char* at = Reserve(text.size() + 3);
  *at++ = type;
  output_.end_ = PutLineEnd(std::replace_copy_if(
      text.begin(), text.end(), at, [](char byte) { return byte == '\r' || byte == '\n'; }, ' '));
}

void Reply::InsertHeader(Mark mark, char type, size_t count) {
  char header[kMaxHeader];
  Insert(mark, {header, PutHeader(header, type, static_cast<int64_t>(count))});
}

void Reply::BulkAt(Mark mark, std::string_view bytes) {
  Insert(mark, std::string(bytes) + "\r\n");
  InsertHeader(mark, '$', bytes.size());
}

void Reply::Insert(Mark mark, std::string_view bytes) {
  const size_t size = bytes.size();
  Reserve(size);
  if (overflowed_) return;
  const auto offset = static_cast<size_t>(mark);
  char* const at = output_.begin_ + offset;
  std::memmove(at + size, at, output_.end_ - at);
  std::memcpy(at, bytes.data(), size);
  output_.end_ += size;
  for (auto attachment = output_.attachments_.rbegin();
       attachment != output_.attachments_.rend() && attachment->offset > offset; ++attachment) {
    attachment->offset += size;
  }
}

}  // namespace cairn::resp
