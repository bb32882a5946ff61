#include "core/types/bitmap.h"

#include <algorithm>
#include <array>
#include <bit>
#include <functional>

#include "io/bytes.h"

namespace cairn {
namespace {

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

// Visits the bits up to 64 at a time, until `visit` returns false.
template <typename Visit>
void ForEachWord(std::string_view bytes, size_t first, size_t end, const Visit& visit) {
  const auto visit_part = [&](size_t part_end) {
    const BitField part{first, static_cast<unsigned>(part_end - first)};
    first = part_end;
    return part.width == 0 || visit(part, ReadBits(bytes, part));
  };
  if (!visit_part(std::min(end, (first + 7) / 8 * 8))) return;
  for (; first + 64 <= end; first += 64) {
    if (!visit(BitField{first, 64}, __builtin_bswap64(io::Load<uint64_t>(bytes.data() + first / 8)))) return;
  }
  visit_part(end);
}

// Replaces each byte of `result` that `source` reaches by a function of the two.
template <typename Function>
void Fold(std::string& result, std::string_view source, const Function& function) {
  std::transform(source.begin(), source.end(), result.begin(), result.begin(), function);
}

void Intersect(std::string& result, std::string_view source) {
  Fold(result, source, std::bit_and<char>());
  std::fill(result.data() + source.size(), result.data() + result.size(), '\0');
}

void Subtract(std::string& result, std::string_view source) {
  Fold(result, source, [](char taken, char kept) { return static_cast<char>(kept & ~taken); });
}

std::string Union(std::span<const std::string_view> sources, size_t size) {
  std::string result(size, '\0');
  for (const std::string_view source : sources) Fold(result, source, std::bit_or<char>());
  return result;
}

std::string InExactlyOne(std::span<const std::string_view> sources, size_t size) {
  std::string once(size, '\0');
  std::string twice(size, '\0');
  for (const std::string_view source : sources) {
    for (size_t i = 0; i < source.size(); ++i) {
      twice[i] = static_cast<char>(twice[i] | (once[i] & source[i]));
    }
    Fold(once, source, std::bit_or<char>());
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
  size_t ones = 0;
  ForEachWord(bytes, first, end, [&](BitField, uint64_t word) {
    ones += std::popcount(word);
    return true;
  });
  return ones;
}

std::optional<size_t> FindBit(std::string_view bytes, size_t first, size_t end, bool bit) {
  std::optional<size_t> found;
  ForEachWord(bytes, first, end, [&](BitField field, uint64_t word) {
    const uint64_t matches = bit ? word : word ^ MaskOf(field);
    if (matches != 0) found = field.offset + field.width - std::bit_width(matches);
    return matches == 0;
  });
  return found;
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
      for (const std::string_view source : sources) Fold(result, source, std::bit_xor<char>());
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
