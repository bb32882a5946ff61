// Sorted sets: scores as bytes that order as the numbers do, and ranges as positions.
//
// A stored score is never NaN or negative zero. Finding a range reads two paths of the tree.
#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <string_view>

#include "core/store/collection.h"
#include "io/bytes.h"

namespace cairn {

inline Result<Collection> OpenSortedSet(Transaction& store, std::string_view name) {
  return Collection::Open(store, name, Type::kSortedSet);
}

// A score as Item::value holds it.
class EncodedScore {
 public:
  explicit EncodedScore(double score) {
    const auto bits = std::bit_cast<uint64_t>(score == 0 ? 0.0 : score);
    big_endian_ = __builtin_bswap64((bits & kSign) != 0 ? ~bits : bits | kSign);
  }
  static double Decode(std::string_view bytes) {
    const uint64_t rank = __builtin_bswap64(io::Load<uint64_t>(bytes.data()));
    return std::bit_cast<double>((rank & kSign) != 0 ? rank ^ kSign : ~rank);
  }

  std::string_view bytes() const { return {reinterpret_cast<const char*>(&big_endian_), sizeof big_endian_}; }
  uint64_t rank() const { return __builtin_bswap64(big_endian_); }

 private:
  static constexpr uint64_t kSign = uint64_t{1} << 63;

  uint64_t big_endian_;
};

inline double ScoreOf(const Item& member) { return EncodedScore::Decode(member.value); }

inline std::optional<double> FindScore(const Collection& set, std::string_view member) {
  const std::optional<Item> item = set.Find(member);
  return item ? std::optional(ScoreOf(*item)) : std::nullopt;
}

// A cut between members, just before or just after those that have this score or name.
struct ScoreCut {
  double score = 0;
  bool after = false;
};
struct NameCut {
  std::optional<std::string_view> name;  // Without one, it is before or after every member.
  bool after = false;
};

// The number of members before the cut.
inline size_t PositionOf(const Collection& set, const ScoreCut& cut) {
  return set.LowerBound({.rank = EncodedScore(cut.score).rank() + (cut.after ? 1 : 0)});
}
// Means something only while the names ascend, as they do when all scores are equal.
size_t PositionOf(const Collection& set, const NameCut& cut);

// When a member may get a new score.
struct ScoreRule {
  bool only_new = false;
  bool only_existing = false;
  bool only_greater = false;
  bool only_less = false;

  bool Allows(std::optional<double> old, double score) const {
    if (!old) return !only_existing;
    return !only_new && !(only_greater && score <= *old) && !(only_less && score >= *old);
  }
};

// Sets scores under a rule, and counts what that did.
class ScoreWriter {
 public:
  ScoreWriter(Collection& set, ScoreRule rule) : set_(set), rule_(rule) {}

  void Set(std::string_view member, double score) { Write(member, FindScore(set_, member), score); }
  // Returns the new score, or nothing if the rule forbids it.
  Result<std::optional<double>> Increment(std::string_view member, double step);

  int64_t added() const { return added_; }
  int64_t changed() const { return changed_; }  // With those added.

 private:
  bool Write(std::string_view member, std::optional<double> old, double score);

  Collection& set_;
  ScoreRule rule_;
  int64_t added_ = 0;
  int64_t changed_ = 0;
};

}  // namespace cairn
