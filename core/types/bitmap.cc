#include "core/types/bitmap.h"

#include <algorithm>
#include <array>
#include <bit>

#include "core/types/byte_kernels.h"

namespace cairn {
namespace {

using bytes::Operation;

// The bytes that a field touches, which may be nine, as one number.
__extension__ using Window = unsigned __int128;

Window WindowOf(std::string_view bytes, BitField field) {
  Window window = 0;
  for (size_t i = field.first_byte(); i < field.end_byte(); ++i) {
    window = window << 8 | (i < bytes.size() ? static_cast<uint8_t>(bytes[i]) : 0);
  }
  return window;
}

size_t ShiftOf(BitField field) { return field.end_byte() * 8 - field.offset - field.width; }
uint64_t MaskOf(BitField field) { return ~uint64_t{0} >> (64 - field.width); }

// A range of bits as the whole bytes in it, and the fewer than eight bits on either side.
struct Parts {
  Parts(std::string_view bytes, size_t first, size_t end) {
    const size_t whole_first = std::min(end, (first + 7) / 8 * 8);
    const size_t whole_end = std::max(whole_first, end / 8 * 8);
    head = {first, static_cast<unsigned>(whole_first - first)};
    whole = bytes.substr(whole_first / 8, (whole_end - whole_first) / 8);
    tail = {whole_end, static_cast<unsigned>(end - whole_end)};
  }

  BitField head;
  std::string_view whole;
  BitField tail;
};

void Intersect(std::string& result, std::string_view source) {
  Fold(Operation::kAnd, result.data(), source);
  std::fill(result.data() + source.size(), result.data() + result.size(), '\0');
}

void Subtract(std::string& result, std::string_view source) {
  Fold(Operation::kAndNot, result.data(), source);
}

std::string Union(std::span<const std::string_view> sources, size_t size) {
  std::string result(size, '\0');
  for (const std::string_view source : sources) Fold(Operation::kOr, result.data(), source);
  return result;
}

std::string InExactlyOne(std::span<const std::string_view> sources, size_t size) {
  std::string once(size, '\0');
  std::string twice(size, '\0');
  for (const std::string_view source : sources) {
    std::string again(source);
    Fold(Operation::kAnd, again.data(), std::string_view(once).substr(0, source.size()));
    Fold(Operation::kOr, twice.data(), again);
    Fold(Operation::kOr, once.data(), source);
  }
  Subtract(once, twice);
  return once;
}

}  // namespace

uint64_t ReadBits(std::string_view bytes, BitField field) {
  return static_cast<uint64_t>(WindowOf(bytes, field) >> ShiftOf(field)) & MaskOf(field);
}

void WriteBits(Key& key, BitField field, uint64_t value) {
  const std::string_view old = key.Bytes();
  const Window mask = Window{MaskOf(field)} << ShiftOf(field);
  Window window = (WindowOf(old, field) & ~mask) | (Window{value} << ShiftOf(field) & mask);
  std::array<char, 9> patch{};
  const size_t size = field.end_byte() - field.first_byte();
  for (size_t i = size; i-- > 0; window >>= 8) patch[i] = static_cast<char>(window);
  key.Patch(std::max(old.size(), field.end_byte()), field.first_byte(), {patch.data(), size});
}

size_t CountOnes(std::string_view bytes, size_t first, size_t end) {
  const auto ones_in = [&](BitField part) {
    return part.width == 0 ? 0 : std::popcount(ReadBits(bytes, part));
  };
  const Parts parts(bytes, first, end);
  return ones_in(parts.head) + bytes::CountOnes(parts.whole) + ones_in(parts.tail);
}

std::optional<size_t> FindBit(std::string_view bytes, size_t first, size_t end, bool bit) {
  const Parts parts(bytes, first, end);
  const size_t skipped = bytes::SkipAll(parts.whole, bit ? '\0' : '\xff');
  const BitField differing{parts.head.offset + parts.head.width + 8 * skipped, 8};
  for (const BitField part : {parts.head, skipped < parts.whole.size() ? differing : parts.tail}) {
    const uint64_t matches = part.width == 0 ? 0 : ReadBits(bytes, part) ^ (bit ? 0 : MaskOf(part));
    if (matches != 0) return part.offset + part.width - std::bit_width(matches);
  }
  return std::nullopt;
}

std::string CombineBits(BitOperation operation, std::span<const std::string_view> sources) {
  size_t size = 0;
  for (const std::string_view source : sources) size = std::max(size, source.size());
  const std::string_view first = sources.front();
  const std::span<const std::string_view> others = sources.subspan(1);
  std::string result;
  switch (operation) {
    case BitOperation::kOr: return Union(sources, size);
    case BitOperation::kOne: return InExactlyOne(sources, size);
    case BitOperation::kAnd:
      result = first;
      for (const std::string_view source : others) {
        result.resize(std::min(result.size(), source.size()));
        Intersect(result, source.substr(0, result.size()));
      }
      result.resize(size);
      break;
    case BitOperation::kXor:
      result.resize(size);
      for (const std::string_view source : sources) Fold(Operation::kXor, result.data(), source);
      break;
    case BitOperation::kNot:
      result.assign(size, '\xff');
      Subtract(result, first);
      break;
    case BitOperation::kDiff:
      result = Union(sources.first(1), size);
      for (const std::string_view source : others) Subtract(result, source);
      break;
    case BitOperation::kDiff1:
      result = Union(others, size);
      Subtract(result, first);
      break;
    case BitOperation::kAndOr:
      result = Union(others, size);
      Intersect(result, first);
      break;
  }
  return result;
}

}  // namespace cairn
