#include "core/pages/packed_items.h"

#include <glog/logging.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "core/pages/prefetch.h"
#include "persistence/coding.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace cairn {
namespace {

using Header = PackedHeader;

// Below this, comparing every key is as quick as hashing one.
constexpr size_t kFingerprintsFrom = 16;

// The flags that `item` asks of a run.
uint32_t FlagsFor(const Item& item) {
  if (item.deadline != kNever) return Header::kTagged;
  return (item.key.empty() ? 0 : Header::kKeys) | (item.value.empty() ? 0 : Header::kValues);
}

void AddFingerprintsIfDue(Header& header) {
  if (header.has(Header::kKeys) && header.count >= kFingerprintsFrom) header.flags |= Header::kFingerprints;
}

size_t TagBytes(const Item& item) {
  return persistence::VarintSize(item.key.size() * 2) + (item.deadline == kNever ? 0 : sizeof(Deadline));
}

size_t EncodedBytes(const Header& header, const Item& item) {
  return item.bytes() + (header.has(Header::kTagged) ? TagBytes(item) : 0);
}

// Writes the item and its rows of the tables. Returns where the next item starts.
size_t Encode(char* run, const Header& header, size_t table, size_t position, size_t offset,
              const Item& item) {
  io::Store<uint16_t>(run + table + 2 * position, offset);
  if (header.has(Header::kFingerprints)) {
    run[table + 2 * header.count + position] = static_cast<char>(ItemHash(item.key));
  }
  char* to = run + offset;
  if (header.has(Header::kTagged)) {
    to = persistence::PutVarint(to, item.key.size() * 2 + (item.deadline == kNever ? 0 : 1));
    if (item.deadline != kNever) to = io::Store(to, item.deadline);
  }
  return io::Copy(io::Copy(to, item.key), item.value) - run;
}

// Completes a header that has only its count and mark, and returns the size of the run.
size_t Measure(Header& header, const auto& item_at) {
  if (header.count == 0) return 0;
  size_t bytes = 0;
  size_t tags = 0;
  for (size_t i = 0; i < header.count; ++i) {
    const Item item = item_at(i);
    header.flags |= FlagsFor(item);
    header.deadlines += item.deadline != kNever;
    bytes += item.bytes();
    tags += TagBytes(item);
  }
  AddFingerprintsIfDue(header);
  return Header::kBytes + bytes + (header.has(Header::kTagged) ? tags : 0) + header.table_bytes();
}

void WriteRun(char* run, const Header& header, size_t size, const auto& item_at) {
  if (size == 0) return;
  CHECK(header.count == 1 || size <= kMaxPackedBytes);
  header.Write(run);
  const size_t table = size - header.table_bytes();
  size_t offset = Header::kBytes;
  for (size_t i = 0; i < header.count; ++i) offset = Encode(run, header, table, i, offset, item_at(i));
}

void AddToOffsets(char* offsets, size_t count, uint16_t distance) {
  using Eight [[gnu::vector_size(16)]] = uint16_t;
  for (; count >= 8; count -= 8) offsets = io::Store(offsets, io::Load<Eight>(offsets) + distance);
  for (; count > 0; --count) offsets = io::Store<uint16_t>(offsets, io::Load<uint16_t>(offsets) + distance);
}

[[gnu::always_inline]] inline bool KeyBefore(std::string_view a, std::string_view b) {
  const auto start_of = [](std::string_view key) {
    return __uint128_t{KeyWord(key, 0)} << 64 | KeyWord(key, 8);
  };
  const __uint128_t left = start_of(a);
  const __uint128_t right = start_of(b);
  if (left == right) [[unlikely]]
    return a < b;
  return left < right;
}

template <Order kOrder>
size_t Bisect(const PackedItems& items, const SortKey& target) {
  size_t first = 0;
  for (size_t count = items.size(); count > 0;) {
    const size_t half = count / 2;
    const SortKey probe = SortKeyOf(kOrder, items[first + half]);
    const bool before =
        probe.rank != target.rank ? probe.rank < target.rank : KeyBefore(probe.key, target.key);
    // By masks, since a branch would be guessed wrong every other time.
    const size_t mask = -static_cast<size_t>(before);
    first += (half + 1) & mask;
    count = ((count - half - 1) & mask) | (half & ~mask);
  }
  return first;
}

// A bit for each of the sixteen bytes at `bytes` that equals `wanted`.
uint64_t MatchSixteen(const char* bytes, uint8_t wanted) {
  using Sixteen [[gnu::vector_size(16)]] = uint8_t;
  const auto equal = io::Load<Sixteen>(bytes) == wanted;
#ifdef __SSE2__
  return _mm_movemask_epi8(std::bit_cast<__m128i>(equal));
#else
  const auto gather = [](uint64_t half) { return (half & 0x8040201008040201) * 0x0101010101010101 >> 56; };
  const auto halves = std::bit_cast<std::array<uint64_t, 2> >(equal);
  return gather(halves[0]) | gather(halves[1]) << 8;
#endif
}

}  // namespace

[[gnu::always_inline]] inline size_t PackedItems::FirstCandidate(uint64_t hash, const auto& is_wanted) const {
  const size_t count = size();
  if (!header_.has(Header::kFingerprints) || count < kFingerprintsFrom) {
    size_t position = 0;
    while (position < count && !is_wanted(position)) ++position;
    return position;
  }
  const char* fingerprints = bytes_ + table_ + 2 * count;
  for (size_t next = 0; next < count; next += 64) {
    // Loads that would pass the end overlap the ones before instead.
    const size_t first = std::min(next, count - 16);
    uint64_t matches = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < 64; i += 16) {
      const size_t at = std::min(first + i, count - 16);
      matches |= MatchSixteen(fingerprints + at, static_cast<uint8_t>(hash)) << (at - first);
    }
    for (; matches != 0; matches &= matches - 1) {
      const size_t position = first + std::countr_zero(matches);
      if (is_wanted(position)) return position;
    }
  }
  return count;
}

size_t PackedItems::PositionOf(std::string_view key, uint64_t hash) const {
  return FirstCandidate(hash, [&](size_t position) { return io::Equal((*this)[position].key, key); });
}

void PackedItems::PrefetchCandidates(uint64_t hash) const {
  FirstCandidate(hash, [&](size_t position) {
    PrefetchBytes(bytes_ + StoredOffset(position), 2 * kCacheLine);
    return false;
  });
}

size_t PackedItems::LowerBound(Order order, const SortKey& target) const {
  if (order == Order::kHash) return Bisect<Order::kHash>(*this, target);
  if (order == Order::kValue) return Bisect<Order::kValue>(*this, target);
  return Bisect<Order::kKey>(*this, target);
}

size_t PackedItems::ItemBytes(size_t first, size_t count) const {
  const size_t stored = Offset(first + count) - Offset(first);
  if (!header_.has(Header::kTagged)) return stored;
  // Nearly always each tag is one byte: the key is short and has no deadline.
  unsigned tag_bits = 0;
  for (size_t i = first; i < first + count; ++i) tag_bits |= static_cast<uint8_t>(bytes_[StoredOffset(i)]);
  if ((tag_bits & 0x81) == 0) return stored - count;
  size_t bytes = 0;
  for (size_t i = first; i < first + count; ++i) bytes += (*this)[i].bytes();
  return bytes;
}

Deadline PackedItems::EarliestDeadline(Deadline floor) const {
  Deadline earliest = kNever;
  for (size_t i = 0, unseen = header_.deadlines; unseen > 0 && earliest > floor; ++i) {
    const Deadline deadline = (*this)[i].deadline;
    unseen -= deadline != kNever;
    earliest = std::min(earliest, deadline);
  }
  return earliest;
}

PackedEdit::PackedEdit(std::string_view bytes, size_t position, size_t count, const Item* item)
    : item_(item == nullptr ? Item{} : *item),
      position_(position),
      removed_(count),
      added_(item == nullptr ? 0 : 1),
      old_size_(bytes.size()) {
  const PackedItems old(bytes);
  DCHECK_LE(position + count, old.size());
  Header header = old.header_;
  header.count += added_ - removed_;
  header.flags |= FlagsFor(item_);
  AddFingerprintsIfDue(header);

  reencode_ = header.flags != old.header_.flags || removed_ == old.size();
  if (reencode_) [[unlikely]] {
    header_ = {.flags = header.flags & Header::kMarked, .count = header.count};
    new_size_ = Measure(header_, [this, old](size_t i) { return ItemAfterEdit(old, i); });
    return;
  }
  for (size_t i = position; i < position + count && header.deadlines > 0; ++i) {
    header.deadlines -= old[i].deadline != kNever;
  }
  header.deadlines += item_.deadline != kNever;
  const size_t kept = old.table_ - (old.Offset(position + count) - old.Offset(position));
  new_size_ = kept + added_ * EncodedBytes(header, item_) + header.table_bytes();
  header_ = header;
}

Item PackedEdit::ItemAfterEdit(const PackedItems& old, size_t position) const {
  if (position < position_) return old[position];
  return position < position_ + added_ ? item_ : old[position - added_ + removed_];
}

void PackedEdit::Apply(char* bytes) const {
  DCHECK(header_.count <= 1 || new_size_ <= kMaxPackedBytes);
  if (!reencode_) {
    Shift(bytes);
  } else if (header_.count == added_) {
    WriteRun(bytes, header_, new_size_, [&](size_t) { return item_; });
  } else {
    Reencode(bytes);
  }
}

void PackedEdit::Shift(char* bytes) const {
  const PackedItems old({bytes, old_size_});
  const size_t after = position_ + removed_;
  const size_t start = old.Offset(position_);
  const size_t table = new_size_ - header_.table_bytes();
  const auto growth = static_cast<ptrdiff_t>(table - old.table_);
  const auto rows = static_cast<ptrdiff_t>(added_ - removed_);
  const size_t fingerprints = old.table_ + 2 * old.size();
  const size_t width = header_.has(Header::kFingerprints) ? 1 : 0;

  // What lies between the edited item, its offset and its fingerprint moves as one piece.
  struct Piece {
    size_t begin, end;
    ptrdiff_t distance;
  };
  const Piece items{old.Offset(after), old.table_ + 2 * position_, growth};
  const Piece middle{old.table_ + 2 * after, fingerprints + width * position_, growth + 2 * rows};
  const Piece tail{fingerprints + width * after, old_size_, growth + 3 * rows};
  const auto move_if = [bytes](bool due, const Piece& piece) {
    if (!due || piece.begin == piece.end) return;
    std::memmove(bytes + piece.begin + piece.distance, bytes + piece.begin, piece.end - piece.begin);
  };
  // In this order no piece lands on one that has yet to move.
  move_if(items.distance < 0, items);
  move_if(middle.distance < 0, middle);
  move_if(tail.distance != 0, tail);
  move_if(middle.distance > 0, middle);
  move_if(items.distance > 0, items);

  if (growth != 0) AddToOffsets(bytes + table + 2 * (position_ + added_), old.size() - after, growth);
  if (added_ != 0) Encode(bytes, header_, table, position_, start, item_);
  header_.Write(bytes);
}

// Rare: flags are only ever added, so a run is encoded anew a few times in its life.
[[gnu::noinline]] void PackedEdit::Reencode(char* bytes) const {
  std::array<char, kMaxPackedBytes> copy;
  CHECK_LE(old_size_, copy.size());
  std::memcpy(copy.data(), bytes, old_size_);
  const PackedItems old({copy.data(), old_size_});
  WriteRun(bytes, header_, new_size_, [&](size_t i) { return ItemAfterEdit(old, i); });
}

PackedBuilder::PackedBuilder(std::span<const Item> items)
    : items_(items),
      header_{.count = static_cast<uint32_t>(items.size())},
      size_(Measure(header_, [&](size_t i) { return items[i]; })) {}

void PackedBuilder::Write(char* bytes) const {
  WriteRun(bytes, header_, size_, [&](size_t i) { return items_[i]; });
}

}  // namespace cairn
