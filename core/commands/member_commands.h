// What the commands of sets, hashes and sorted sets have in common.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "core/commands/command.h"
#include "core/store/collection.h"

namespace cairn {

inline constexpr Error kNegativeLimit("ERR LIMIT can't be negative");

// Writes items as the elements of an array: bare names, or each with its value or score. Those are
// pairs in RESP3 and one flat run in RESP2.
class ItemWriter {
 public:
  enum class With : uint8_t { kNothing, kValue, kScore };

  ItemWriter(Reply& reply, With with) : reply_(reply), with_(with) {}

  void Begin(size_t items) const {
    reply_.Array(with_ == With::kNothing || reply_.resp3() ? items : 2 * items);
  }
  void operator()(const Item& item) const;
  void operator()(std::string_view name, double score) const;

 private:
  void Name(std::string_view name) const;

  Reply& reply_;
  With with_;
};

// The arguments after the key of SRANDMEMBER, HRANDFIELD and ZRANDMEMBER: [count [word]].
class RandomPicks {
 public:
  // `word` asks for `with`. Sets have no such word.
  static Result<RandomPicks> Parse(Args args, std::string_view word = {},
                                   ItemWriter::With with = ItemWriter::With::kNothing);

  void ReplyFrom(const Collection& items, Reply& reply) const;

 private:
  std::optional<int64_t> count_;  // Negative if picks may repeat.
  ItemWriter::With with_ = ItemWriter::With::kNothing;
};

// SCARD and ZCARD.
template <Type kType>
Status CountMembers(Args args, Transaction& store, Reply& reply) {
  reply.Integer(static_cast<int64_t>(TRY(Collection::Open(store, args.Next(), kType)).size()));
  return {};
}

// SREM, ZREM and HDEL, once the key is open.
template <typename Items>
void EraseNamed(Items& items, Args names, std::string_view event, Reply& reply) {
  int64_t erased = 0;
  for (const std::string_view name : names.rest()) erased += items.Erase(name) ? 1 : 0;
  if (erased > 0) items.Notify(event);
  reply.Integer(erased);
}

// SSCAN and ZSCAN.
Status ScanMembers(Type type, Args args, Transaction& store, Reply& reply);
template <Type kType>
Status ScanMembers(Args args, Transaction& store, Reply& reply) {
  return ScanMembers(kType, args, store, reply);
}

}  // namespace cairn
