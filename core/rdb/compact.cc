#include "core/rdb/compact.h"

#include <algorithm>
#include <charconv>
#include <utility>

#include "io/bytes.h"
#include "resp/text.h"

namespace cairn::rdb {
namespace {

constexpr char kEnd = '\xff';
constexpr size_t kListpackHeaderBytes = 6;
constexpr size_t kZiplistHeaderBytes = 10;
// In a ziplist or a zipmap, this byte says that a length has four more.
constexpr uint8_t kLongLength = 254;

// A listpack's element ends with its own size, for walking backwards.
size_t BytesOfBackLength(size_t size) {
  return size <= 127 ? 1 : size < 16383 ? 2 : size < 2097151 ? 3 : size < 268435455 ? 4 : 5;
}

}  // namespace

CompactReader::CompactReader(Container container, std::string_view bytes)
    : container_(container), rest_(bytes) {
  if (container == Container::kIntset) {
    integer_bytes_ = rest_.Fixed<uint32_t>();
    const uint64_t count = rest_.Fixed<uint32_t>();
    ok_ = (integer_bytes_ == 2 || integer_bytes_ == 4 || integer_bytes_ == 8) &&
          count * integer_bytes_ == rest_.rest().size();
    return;
  }
  const size_t header = container == Container::kListpack  ? kListpackHeaderBytes
                        : container == Container::kZiplist ? kZiplistHeaderBytes
                                                           : 1;
  ok_ = bytes.size() > header && bytes.back() == kEnd &&
        (container == Container::kZipmap || io::Load<uint32_t>(bytes.data()) == bytes.size());
  if (ok_) rest_ = persistence::Decoder(bytes.substr(header, bytes.size() - header - 1));
}

std::string_view CompactReader::Next() {
  const Element element = Read();
  if (element.is_text) return element.text;
  return {digits_.data(), std::to_chars(digits_.begin(), digits_.end(), element.number).ptr};
}

int64_t CompactReader::NextInteger() {
  const Element element = Read();
  if (!element.is_text) return element.number;
  const std::optional<int64_t> number = resp::ParseInteger(element.text);
  ok_ &= number.has_value();
  return number.value_or(0);
}

CompactReader::Element CompactReader::Read() {
  ok_ = !done();
  if (!ok_) return {};
  switch (container_) {
    case Container::kListpack: {
      const size_t before = rest_.rest().size();
      const Element element = ReadListpack();
      rest_.Bytes(BytesOfBackLength(before - rest_.rest().size()));
      return element;
    }
    case Container::kZiplist: return ReadZiplist();
    case Container::kIntset: return Number(integer_bytes_);
    case Container::kZipmap: break;
  }
  return ReadZipmap();
}

CompactReader::Element CompactReader::Number(size_t bytes) {
  int64_t top = 0;
  rest_.Bytes(bytes).copy(reinterpret_cast<char*>(&top) + sizeof top - bytes, bytes);
  return {.number = top >> 8 * (sizeof top - bytes)};
}

CompactReader::Element CompactReader::ReadListpack() {
  const auto first = rest_.Fixed<uint8_t>();
  if (first < 0x80) return {.number = first};
  if (first < 0xc0) return Text(first & 0x3f);
  if (first < 0xe0) {
    const int bits = (first & 0x1f) << 8 | rest_.Fixed<uint8_t>();
    return {.number = bits < 0x1000 ? bits : bits - 0x2000};
  }
  if (first < 0xf0) return Text((first & 0x0f) << 8 | rest_.Fixed<uint8_t>());
  if (first == 0xf0) return Text(rest_.Fixed<uint32_t>());
  if (first <= 0xf4) return Number(first == 0xf4 ? 8 : first - 0xf1 + 2);
  ok_ = false;
  return {};
}

CompactReader::Element CompactReader::ReadZiplist() {
  if (rest_.Fixed<uint8_t>() == kLongLength) rest_.Fixed<uint32_t>();  // The size of the one before.
  const auto first = rest_.Fixed<uint8_t>();
  if (first < 0x40) return Text(first);
  if (first < 0x80) return Text((first & 0x3f) << 8 | rest_.Fixed<uint8_t>());
  if (first > 0xf0 && first < 0xfe) return {.number = first - 0xf1};
  switch (first) {
    case 0x80: return Text(__builtin_bswap32(rest_.Fixed<uint32_t>()));
    case 0xc0: return Number(2);
    case 0xd0: return Number(4);
    case 0xe0: return Number(8);
    case 0xf0: return Number(3);
    case 0xfe: return Number(1);
    default: ok_ = false; return {};
  }
}

CompactReader::Element CompactReader::ReadZipmap() {
  uint32_t size = rest_.Fixed<uint8_t>();
  if (size == kLongLength) size = rest_.Fixed<uint32_t>();
  const uint8_t unused = std::exchange(at_value_, !at_value_) ? rest_.Fixed<uint8_t>() : 0;
  const Element element = Text(size);
  rest_.Bytes(unused);
  return element;
}

void ListpackWriter::Add(std::string_view text) {
  const size_t start = elements_.size();
  if (text.size() < 0x40) {
    elements_ += static_cast<char>(0x80 | text.size());
  } else if (text.size() < 0x1000) {
    elements_ += io::BytesOf(__builtin_bswap16(0xe000 | text.size()));
  } else {
    (elements_ += '\xf0') += io::BytesOf(static_cast<uint32_t>(text.size()));
  }
  elements_ += text;
  End(start);
}

void ListpackWriter::Add(int64_t number) {
  const size_t start = elements_.size();
  if (number >= 0 && number < 0x80) {
    elements_ += static_cast<char>(number);
  } else if (std::in_range<int16_t>(number)) {
    (elements_ += '\xf1') += io::BytesOf(static_cast<int16_t>(number));
  } else {
    (elements_ += '\xf4') += io::BytesOf(number);
  }
  End(start);
}

void ListpackWriter::Add(const ListpackWriter& other) {
  elements_ += other.elements_;
  count_ += other.count_;
}

void ListpackWriter::End(size_t start) {
  const size_t size = elements_.size() - start;
  const size_t bytes = BytesOfBackLength(size);
  for (size_t i = 0; i < bytes; ++i) {
    elements_ += static_cast<char>((size >> 7 * (bytes - 1 - i) & 0x7f) | (i == 0 ? 0 : 0x80));
  }
  ++count_;
}

std::string ListpackWriter::Finish() const {
  std::string bytes(io::BytesOf(static_cast<uint32_t>(kListpackHeaderBytes + elements_.size() + 1)));
  bytes += io::BytesOf(static_cast<uint16_t>(std::min<size_t>(count_, UINT16_MAX)));
  return (bytes += elements_) += kEnd;
}

}  // namespace cairn::rdb
