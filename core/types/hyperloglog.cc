#include "core/types/hyperloglog.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <numbers>
#include <optional>
#include <string>

#include "core/types/byte_kernels.h"
#include "core/types/string.h"
#include "io/bytes.h"

namespace cairn::hyperloglog {
namespace {

constexpr Error kCorrupt("INVALIDOBJ Corrupted HLL object detected");

constexpr unsigned kIndexBits = std::countr_zero(kRegisters);
constexpr unsigned kRankBits = 64 - kIndexBits;
constexpr unsigned kRegisterBits = 6;
constexpr unsigned kRegisterMask = (1 << kRegisterBits) - 1;

constexpr size_t kEncodingAt = 4;
constexpr size_t kCountAt = 8;
constexpr size_t kStaleAt = 15;
constexpr size_t kHeaderBytes = 16;
constexpr char kDense = 0;
constexpr char kSparse = 1;
constexpr size_t kDenseBytes = kHeaderBytes + kRegisters * kRegisterBits / 8;
constexpr size_t kMaxSparseBytes = 3000;  // Redis's default for hll-sparse-max-bytes.
constexpr std::string_view kEmpty("HYLL\1\0\0\0\0\0\0\0\0\0\0\0\x7f\xff", kHeaderBytes + 2);

bool IsDense(std::string_view sketch) { return sketch[kEncodingAt] == kDense; }
bool IsStale(std::string_view sketch) { return (sketch[kStaleAt] & 0x80) != 0; }
char StaleByteOf(std::string_view sketch) { return static_cast<char>(sketch[kStaleAt] | 0x80); }

// MurmurHash64A, with the seed that the format fixes.
uint64_t Hash(std::string_view bytes) {
  constexpr uint64_t kMultiplier = 0xc6a4a7935bd1e995;
  const auto mix = [](uint64_t word) { return word ^ word >> 47; };
  uint64_t hash = 0xadc83b19 ^ bytes.size() * kMultiplier;
  for (; bytes.size() >= 8; bytes.remove_prefix(8)) {
    hash = (hash ^ mix(io::Load<uint64_t>(bytes.data()) * kMultiplier) * kMultiplier) * kMultiplier;
  }
  if (!bytes.empty()) {
    uint64_t tail = 0;
    bytes.copy(reinterpret_cast<char*>(&tail), bytes.size());
    hash = (hash ^ tail) * kMultiplier;
  }
  return mix(mix(hash) * kMultiplier);
}

struct Register {
  size_t index = 0;
  unsigned value = 0;
};

Register RegisterFor(std::string_view element) {
  const uint64_t hash = Hash(element);
  return {hash % kRegisters, std::countr_zero(hash >> kIndexBits | uint64_t{1} << kRankBits) + 1U};
}

// The two bytes that hold a dense register. The last pair starts a byte early, to stay inside the string.
class DensePair {
 public:
  DensePair(std::string_view sketch, size_t index)
      : offset_(std::min(kHeaderBytes + index * kRegisterBits / 8, kDenseBytes - 2)),
        shift_(index * kRegisterBits - (offset_ - kHeaderBytes) * 8),
        bits_(io::Load<uint16_t>(sketch.data() + offset_)) {}

  unsigned value() const { return bits_ >> shift_ & kRegisterMask; }
  // Returns whether it was lower.
  bool Raise(unsigned wanted) {
    if (wanted <= value()) return false;
    bits_ += (wanted - value()) << shift_;
    return true;
  }
  size_t offset() const { return offset_; }
  std::string_view bytes() const { return io::BytesOf(bits_); }

 private:
  size_t offset_;
  size_t shift_;
  uint16_t bits_;
};

bool RaiseDense(std::string& sketch, Register wanted) {
  DensePair pair(sketch, wanted.index);
  if (!pair.Raise(wanted.value)) return false;
  io::Copy(sketch.data() + pair.offset(), pair.bytes());
  return true;
}

// Sixteen registers, a byte each, and the twelve bytes that they take in a dense sketch.
using Sixteen [[gnu::vector_size(16)]] = uint8_t;
using FourWords [[gnu::vector_size(16)]] = uint32_t;
constexpr size_t kPackedSixteen = 12;

// Reads the four bytes before them too, which for the first are the header's.
Sixteen Unpack(const char* packed) {
  const auto bytes = io::Load<Sixteen>(packed - 4);
  const auto words = std::bit_cast<FourWords>(
      __builtin_shufflevector(bytes, bytes, 4, 5, 6, 6, 7, 8, 9, 9, 10, 11, 12, 12, 13, 14, 15, 15));
  return std::bit_cast<Sixteen>((words & 0x3f) | (words << 2 & 0x3f00) | (words << 4 & 0x3f0000) |
                                (words << 6 & 0x3f000000));
}

void Pack(Sixteen registers, char* packed) {
  const auto words = std::bit_cast<FourWords>(registers);
  const auto bytes = std::bit_cast<Sixteen>((words & 0x3f) | (words >> 2 & 0xfc0) | (words >> 4 & 0x3f000) |
                                            (words >> 6 & 0xfc0000));
  const Sixteen tight =
      __builtin_shufflevector(bytes, bytes, 0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14, 0, 0, 0, 0);
  std::memcpy(packed, &tight, kPackedSixteen);
}

struct Run {
  static constexpr unsigned kMaxValue = 32;
  static constexpr size_t kMaxValueLength = 4;
  static constexpr size_t kMaxShortLength = 64;

  // A run that is cut short reads the missing byte as zero.
  static Run At(std::string_view sketch, size_t offset) {
    const unsigned first = static_cast<uint8_t>(sketch[offset]);
    if (first >= 0x80) return {(first >> 2 & 0x1f) + 1, (first & 3) + 1, 1};
    if (first < 0x40) return {0, first + 1, 1};
    const unsigned second = offset + 1 < sketch.size() ? static_cast<uint8_t>(sketch[offset + 1]) : 0;
    return {0, ((first & 0x3f) << 8 | second) + 1, 2};
  }
  static std::string Encode(unsigned value, size_t length) {
    if (length-- == 0) return {};
    if (value > 0) return {static_cast<char>(0x80 | (value - 1) << 2 | length)};
    if (length < kMaxShortLength) return {static_cast<char>(length)};
    return {static_cast<char>(0x40 | length >> 8), static_cast<char>(length)};
  }

  unsigned value = 0;
  size_t length = 0;
  size_t bytes = 0;
};

// Visits the registers that are not zero.
template <typename Visit>
Status ForEachSparse(std::string_view sketch, const Visit& visit) {
  size_t index = 0;
  for (size_t offset = kHeaderBytes; offset < sketch.size();) {
    const Run run = Run::At(sketch, offset);
    if (index + run.length > kRegisters) return kCorrupt;
    for (size_t i = 0; run.value > 0 && i < run.length; ++i) visit(Register{index + i, run.value});
    index += run.length;
    offset += run.bytes;
  }
  if (index != kRegisters) return kCorrupt;
  return {};
}

Status MakeDense(std::string& sketch) {
  if (IsDense(sketch)) return {};
  std::string dense = sketch.substr(0, kHeaderBytes);
  dense[kEncodingAt] = kDense;
  dense.resize(kDenseBytes);
  TRY(ForEachSparse(sketch, [&](Register set) { RaiseDense(dense, set); }));
  sketch = std::move(dense);
  return {};
}

// Joins equal neighbours in five steps from `offset`. Looking further would give other bytes than Redis has.
void JoinRuns(std::string& sketch, size_t offset) {
  for (int step = 0; step < 5 && offset + 1 < sketch.size(); ++step) {
    const Run run = Run::At(sketch, offset);
    const Run next = Run::At(sketch, offset + 1);
    if (run.value > 0 && run.value == next.value && run.length + next.length <= Run::kMaxValueLength) {
      sketch.replace(offset, 2, Run::Encode(run.value, run.length + next.length));
    } else {
      offset += run.bytes;
    }
  }
}

// Returns whether the register was lower. A sparse sketch becomes dense when it has to.
Result<bool> Raise(std::string& sketch, Register wanted) {
  if (!IsDense(sketch) && wanted.value <= Run::kMaxValue) {
    size_t previous = kHeaderBytes;
    size_t offset = kHeaderBytes;
    size_t before = wanted.index;  // The registers between `offset` and the wanted one.
    Run run;
    for (;; before -= run.length, previous = offset, offset += run.bytes) {
      if (offset >= sketch.size()) return kCorrupt;
      run = Run::At(sketch, offset);
      if (before < run.length) break;
    }
    if (run.value >= wanted.value) return false;
    const std::string split = Run::Encode(run.value, before) + Run::Encode(wanted.value, 1) +
                              Run::Encode(run.value, run.length - before - 1);
    if (split.size() <= run.bytes || sketch.size() + split.size() - run.bytes <= kMaxSparseBytes) {
      JoinRuns(sketch.replace(offset, run.bytes, split), previous);
      return true;
    }
  }
  TRY(MakeDense(sketch));
  return RaiseDense(sketch, wanted);
}

std::string CopyOf(const Key& key) { return std::string(key.exists() ? key.Bytes() : kEmpty); }

void MarkStale(Key& key) {
  const char stale = StaleByteOf(key.Bytes());
  if (!IsStale(key.Bytes())) key.Patch(StringSize(key), kStaleAt, {&stale, 1});
}

// Stores an edited copy, and logs little more than the part that differs.
void WriteBack(Key& key, std::string_view sketch) {
  constexpr size_t kStep = 64;
  const std::string_view old = key.Bytes();
  const auto same_from = [&](size_t at) {
    return at + kStep <= old.size() && old.substr(at, kStep) == sketch.substr(at, kStep);
  };
  size_t first = 0;
  while (same_from(first)) first += kStep;
  size_t end = sketch.size();
  while (old.size() == sketch.size() && end >= first + kStep && same_from(end - kStep)) end -= kStep;
  key.Patch(sketch.size(), first, sketch.substr(first, end - first));
  MarkStale(key);
}

bool AddToDense(Key& key, std::span<const std::string_view> elements) {
  bool changed = false;
  for (const std::string_view element : elements) {
    const Register wanted = RegisterFor(element);
    DensePair pair(key.Bytes(), wanted.index);
    if (!pair.Raise(wanted.value)) continue;
    key.Patch(kDenseBytes, pair.offset(), pair.bytes());
    changed = true;
  }
  if (changed) MarkStale(key);
  return changed;
}

// The two series of Otmar Ertl's "New cardinality estimation algorithms for HyperLogLog sketches".
double Sigma(double x) {
  if (x == 1) return INFINITY;
  double sum = x;
  for (double weight = 1, last = -1; sum != last; weight *= 2) {
    last = sum;
    x *= x;
    sum += x * weight;
  }
  return sum;
}

double Tau(double x) {
  if (x == 0 || x == 1) return 0;
  double sum = 1 - x;
  for (double weight = 0.5, last = -1; sum != last; weight /= 2) {
    last = sum;
    x = std::sqrt(x);
    sum -= (1 - x) * (1 - x) * weight;
  }
  return sum / 3;
}

}  // namespace

Status Union::Include(const Key& key) {
  if (!key.exists()) return {};
  const std::string_view sketch = key.Bytes();
  const auto raise = [&](Register set) {
    registers_[set.index] = std::max(registers_[set.index], static_cast<char>(set.value));
  };
  if (!IsDense(sketch)) return ForEachSparse(sketch, raise);
  has_dense_ = true;
  const char* packed = sketch.data() + kHeaderBytes;
  for (size_t index = 0; index < kRegisters; index += sizeof(Sixteen), packed += kPackedSixteen) {
    const auto old = io::Load<Sixteen>(&registers_[index]);
    const Sixteen given = Unpack(packed);
    io::Store<Sixteen>(&registers_[index], given > old ? given : old);
  }
  return {};
}

uint64_t Union::Estimate() const {
  std::array<uint32_t, kRegisterMask + 1> with_value{};
  for (size_t value = 0, counted = 0; counted < kRegisters; ++value) {
    counted += with_value[value] =
        bytes::CountEqual({registers_.data(), kRegisters}, static_cast<char>(value));
  }
  constexpr double kAll = kRegisters;
  double sum = kAll * Tau((kAll - with_value[kRankBits + 1]) / kAll);
  for (unsigned value = kRankBits; value > 0; --value) sum = (sum + with_value[value]) / 2;
  sum += kAll * Sigma(with_value[0] / kAll);
  return std::llround(0.5 / std::numbers::ln2 * kAll * kAll / sum);
}

Status Union::StoreIn(Key& key) const {
  std::string sketch = CopyOf(key);
  for (size_t index = 0; index < kRegisters && !has_dense_ && !IsDense(sketch); ++index) {
    if (registers_[index] > 0) TRY(Raise(sketch, {index, static_cast<unsigned>(registers_[index])}));
  }
  if (has_dense_ || IsDense(sketch)) {
    sketch[kEncodingAt] = kDense;
    sketch.resize(kDenseBytes);
    char* packed = sketch.data() + kHeaderBytes;
    for (size_t index = 0; index < kRegisters; index += sizeof(Sixteen), packed += kPackedSixteen)
      Pack(io::Load<Sixteen>(&registers_[index]), packed);
  }
  WriteBack(key, sketch);
  return {};
}

Result<Key> Open(Transaction& store, std::string_view name) {
  const Key key = TRY(OpenString(store, name));
  if (!key.exists()) return key;
  const std::string_view sketch = key.Bytes();
  if (sketch.size() < kHeaderBytes || !sketch.starts_with("HYLL") ||
      (IsDense(sketch) ? sketch.size() != kDenseBytes : sketch[kEncodingAt] != kSparse)) {
    return Error("WRONGTYPE Key is not a valid HyperLogLog string value.");
  }
  return key;
}

Result<bool> Add(Key& key, std::span<const std::string_view> elements) {
  if (key.exists() && IsDense(key.Bytes())) return AddToDense(key, elements);
  // A sparse sketch may prove corrupt at any element, so the work is done on a copy.
  std::string sketch = CopyOf(key);
  bool changed = !key.exists();
  for (const std::string_view element : elements) changed |= TRY(Raise(sketch, RegisterFor(element)));
  if (changed) WriteBack(key, sketch);
  return changed;
}

Result<uint64_t> Count(Key& key) {
  if (!key.exists()) return 0;
  if (!IsStale(key.Bytes())) return io::Load<uint64_t>(key.Bytes().data() + kCountAt);
  Union alone;
  TRY(alone.Include(key));
  const uint64_t count = alone.Estimate();
  key.transaction().BeginIncidentalChange();
  key.Patch(StringSize(key), kCountAt, io::BytesOf(count));
  return count;
}

}  // namespace cairn::hyperloglog
