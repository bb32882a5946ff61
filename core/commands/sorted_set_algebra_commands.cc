// Unions, intersections and differences of sorted sets. A plain set takes part with scores of 1.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "core/commands/families.h"
#include "core/commands/member_commands.h"
#include "core/commands/numbers.h"
#include "core/types/destination.h"
#include "core/types/set_algebra.h"
#include "core/types/sorted_set.h"

namespace cairn {
namespace {

using namespace command_flag;
using namespace key_flag;

enum class Operation : uint8_t { kUnion, kIntersection, kDifference };
enum class Output : uint8_t { kReply, kStore, kCount };
enum class Aggregate : uint8_t { kSum, kMin, kMax, kCount };

constexpr std::string_view NameOf(Operation operation, Output output) {
  constexpr std::string_view kNames[3][3] = {
      {"zunion", "zunionstore"}, {"zinter", "zinterstore", "zintercard"}, {"zdiff", "zdiffstore"}};
  return kNames[static_cast<size_t>(operation)][static_cast<size_t>(output)];
}

Result<Aggregate> ToAggregate(std::string_view word) {
  if (IsWord(word, "SUM")) return Aggregate::kSum;
  if (IsWord(word, "MIN")) return Aggregate::kMin;
  if (IsWord(word, "MAX")) return Aggregate::kMax;
  if (IsWord(word, "COUNT")) return Aggregate::kCount;
  return kSyntaxError;
}

double ZeroIfNan(double score) { return std::isnan(score) ? 0 : score; }

class Combination {
 public:
  using Visitor = absl::FunctionRef<void(std::string_view member, double score)>;

  // Reads "numkeys key [key ...] [option ...]", and opens the keys.
  static Result<Combination> Open(Operation operation, Output output, Args args, Transaction& store) {
    const int64_t keys = TRY(args.Int64());
    if (keys < 1) {
      return Error::Format("ERR at least 1 input key is needed for '{}' command", NameOf(operation, output));
    }
    if (keys > std::ssize(args)) return kSyntaxError;
    Combination combination(operation, args.Next(keys));
    for (const std::string_view name : combination.names_) {
      const Key key = store.Open(name);
      const Type type = key.exists() ? key.type() : Type::kSet;
      if (type != Type::kSet && type != Type::kSortedSet) return kWrongType;
      combination.sets_.emplace_back(key, type);
    }
    while (!args.empty()) TRY(combination.TakeOption(args, output));
    if (operation != Operation::kDifference) combination.PutSmallestFirst();
    return combination;
  }

  std::span<const std::string_view> names() const { return names_; }
  bool with_scores() const { return with_scores_; }
  int64_t Count() const { return CountInAll(sets_, limit_); }

  // In no particular order.
  void ForEach(Visitor visit) const {
    if (operation_ == Operation::kUnion) return Unite(visit);
    if (operation_ == Operation::kIntersection) return Intersect(visit);
    ForEachInFirstOnly(sets_, [&](const Item& member) { visit(member.key, Weighted(0, member)); });
  }

 private:
  Combination(Operation operation, std::span<const std::string_view> names)
      : operation_(operation), names_(names), weights_(names.size(), 1) {}

  Status TakeOption(Args& args, Output output) {
    const bool weighs = operation_ != Operation::kDifference && output != Output::kCount;
    if (weighs && args.Take("WEIGHTS", weights_.size())) {
      for (double& weight : weights_)
        weight = TRY(ToDouble(args.Next(), Error("ERR weight value is not a float")));
    } else if (weighs && args.Take("AGGREGATE", 1)) {
      aggregate_ = TRY(ToAggregate(args.Next()));
    } else if (output == Output::kReply && args.Take("WITHSCORES")) {
      with_scores_ = true;
    } else if (output == Output::kCount && args.Take("LIMIT", 1)) {
      limit_ = TRY(args.AtLeast(0, kNegativeLimit));
    } else {
      return kSyntaxError;
    }
    return {};
  }

  // This is also the order in which Redis adds scores, which decides how a sum is rounded.
  void PutSmallestFirst() {
    std::vector<size_t> order(sets_.size());
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(),
                     [&](size_t a, size_t b) { return sets_[a].size() < sets_[b].size(); });
    const std::vector<Collection> sets = sets_;
    const std::vector<double> weights = weights_;
    for (size_t i = 0; i < order.size(); ++i) {
      sets_[i] = sets[order[i]];
      weights_[i] = weights[order[i]];
    }
  }

  double Weighted(size_t operand, const Item& member) const {
    const bool counts_one = aggregate_ == Aggregate::kCount || member.value.empty();
    return weights_[operand] * (counts_one ? 1 : ScoreOf(member));
  }

  double Merge(double total, double score) const {
    if (aggregate_ == Aggregate::kMin) return std::min(total, score);
    if (aggregate_ == Aggregate::kMax) return std::max(total, score);
    return ZeroIfNan(total + score);
  }

  void Unite(Visitor visit) const {
    absl::flat_hash_map<std::string, double> totals;
    totals.reserve(sets_.back().size());
    for (size_t i = 0; i < sets_.size(); ++i) {
      sets_[i].ForEach([&](const Item& member) {
        const double score = ZeroIfNan(Weighted(i, member));
        const auto [total, is_new] =
            totals.try_emplace(absl::string_view(member.key.data(), member.key.size()), score);
        if (!is_new) total->second = Merge(total->second, score);
      });
    }
    // In this order a destination only appends.
    std::vector<std::pair<double, std::string_view>> ordered;
    ordered.reserve(totals.size());
    for (const auto& [member, total] : totals) ordered.emplace_back(total, member);
    std::sort(ordered.begin(), ordered.end());
    for (const auto& [total, member] : ordered) visit(member, total);
  }

  void Intersect(Visitor visit) const {
    ForEachInAll(sets_, [&](std::span<const Item> member) {
      double total = ZeroIfNan(Weighted(0, member.front()));
      for (size_t i = 1; i < member.size(); ++i) total = Merge(total, Weighted(i, member[i]));
      visit(member.front().key, total);
      return true;
    });
  }

  Operation operation_;
  std::span<const std::string_view> names_;
  std::vector<Collection> sets_;
  std::vector<double> weights_;
  Aggregate aggregate_ = Aggregate::kSum;
  bool with_scores_ = false;
  int64_t limit_ = 0;
};

template <Operation kOperation>
Status Combine(Args args, Transaction& store, Reply& reply) {
  const Combination combination = TRY(Combination::Open(kOperation, Output::kReply, args, store));
  std::vector<std::pair<double, std::string>> members;
  combination.ForEach([&](std::string_view member, double score) { members.emplace_back(score, member); });
  std::sort(members.begin(), members.end());
  const ItemWriter write(reply,
                         combination.with_scores() ? ItemWriter::With::kScore : ItemWriter::With::kNothing);
  write.Begin(members.size());
  for (const auto& [score, member] : members) write(member, score);
  return {};
}

template <Operation kOperation>
Status StoreCombined(Args args, Transaction& store, Reply& reply) {
  const std::string_view name = args.Next();
  const Combination combination = TRY(Combination::Open(kOperation, Output::kStore, args, store));
  Destination destination(store, name, Type::kSortedSet, combination.names());
  combination.ForEach([&](std::string_view member, double score) {
    destination.Add({member, EncodedScore(score).bytes()});
  });
  reply.Integer(destination.Finish(NameOf(kOperation, Output::kStore)));
  return {};
}

Status CountIntersection(Args args, Transaction& store, Reply& reply) {
  reply.Integer(TRY(Combination::Open(Operation::kIntersection, Output::kCount, args, store)).Count());
  return {};
}

constexpr Command kCommands[] = {
    {.name = "zunion",
     .arity = -3,
     .flags = kReadOnly,
     .keys = {Keys::Counted(1, 1, kRO | kAccess)},
     .run = Combine<Operation::kUnion>,
     .syntax = "numkeys key [key ...] [WEIGHTS weight [weight ...]] [AGGREGATE <SUM | MIN | MAX | COUNT>] "
               "[WITHSCORES]",
     .summary = "Lists the members that any of the sorted sets has."},
    {.name = "zinter",
     .arity = -3,
     .flags = kReadOnly,
     .keys = {Keys::Counted(1, 1, kRO | kAccess)},
     .run = Combine<Operation::kIntersection>,
     .syntax = "numkeys key [key ...] [WEIGHTS weight [weight ...]] [AGGREGATE <SUM | MIN | MAX | COUNT>] "
               "[WITHSCORES]",
     .summary = "Lists the members that all the sorted sets have."},
    {.name = "zdiff",
     .arity = -3,
     .flags = kReadOnly,
     .keys = {Keys::Counted(1, 1, kRO | kAccess)},
     .run = Combine<Operation::kDifference>,
     .syntax = "numkeys key [key ...] [WITHSCORES]",
     .summary = "Lists the members that only the first sorted set has."},
    {.name = "zunionstore",
     .arity = -4,
     .flags = kWrite | kDenyOom,
     .keys = {Keys::At(1, kOW | kUpdate), Keys::Counted(2, 1, kRO | kAccess)},
     .run = StoreCombined<Operation::kUnion>,
     .syntax = "destination numkeys key [key ...] [WEIGHTS weight [weight ...]] [AGGREGATE <SUM | MIN | MAX "
               "| COUNT>]",
     .summary = "Stores the members that any of the sorted sets has."},
    {.name = "zinterstore",
     .arity = -4,
     .flags = kWrite | kDenyOom,
     .keys = {Keys::At(1, kOW | kUpdate), Keys::Counted(2, 1, kRO | kAccess)},
     .run = StoreCombined<Operation::kIntersection>,
     .syntax = "destination numkeys key [key ...] [WEIGHTS weight [weight ...]] [AGGREGATE <SUM | MIN | MAX "
               "| COUNT>]",
     .summary = "Stores the members that all the sorted sets have."},
    {.name = "zdiffstore",
     .arity = -4,
     .flags = kWrite | kDenyOom,
     .keys = {Keys::At(1, kOW | kUpdate), Keys::Counted(2, 1, kRO | kAccess)},
     .run = StoreCombined<Operation::kDifference>,
     .syntax = "destination numkeys key [key ...]",
     .summary = "Stores the members that only the first sorted set has."},
    {.name = "zintercard",
     .arity = -3,
     .flags = kReadOnly,
     .keys = {Keys::Counted(1, 1, kRO | kAccess)},
     .run = CountIntersection,
     .syntax = "numkeys key [key ...] [LIMIT limit]",
     .summary = "Counts the members that all the sorted sets have."},
};

}  // namespace

Family SortedSetAlgebraCommands() { return {"sorted-set", category::kSortedSet, kCommands}; }

}  // namespace cairn
