#include "core/commands/member_commands.h"

#include <algorithm>
#include <cstdlib>

#include "core/commands/numbers.h"
#include "core/commands/scan_options.h"
#include "core/types/sample.h"
#include "core/types/sorted_set.h"
#include "resp/double_text.h"

namespace cairn {

void ItemWriter::Name(std::string_view name) const {
  if (with_ != With::kNothing && reply_.resp3()) reply_.Array(2);
  reply_.Bulk(name);
}

void ItemWriter::operator()(const Item& item) const {
  Name(item.key);
  if (with_ == With::kValue) reply_.Bulk(item.value);
  if (with_ == With::kScore) reply_.Double(ScoreOf(item));
}

void ItemWriter::operator()(std::string_view name, double score) const {
  Name(name);
  if (with_ == With::kScore) reply_.Double(score);
}

Result<RandomPicks> RandomPicks::Parse(Args args, std::string_view word, ItemWriter::With with) {
  RandomPicks picks;
  if (args.empty()) return picks;
  if (word.empty() && args.size() > 1) return kSyntaxError;
  picks.count_ = TRY(ToNegatable(args.Next()));
  if (args.empty()) return picks;
  if (!args.Take(word) || !args.empty()) return kSyntaxError;
  if (std::abs(*picks.count_) > INT64_MAX / 2) return Error("ERR value is out of range");
  picks.with_ = with;
  return picks;
}

void RandomPicks::ReplyFrom(const Collection& items, Reply& reply) const {
  if (!count_) return items.exists() ? reply.Bulk(PickOne(items).key) : reply.Null();
  const ItemWriter write(reply, with_);
  const size_t count = items.exists() ? std::abs(*count_) : 0;
  if (*count_ >= 0) {
    write.Begin(std::min(count, items.size()));
    return PickDistinct(items, count, write);
  }
  write.Begin(count);
  for (size_t i = 0; i < count && !reply.overflowed(); ++i) write(PickOne(items));
}

Status ScanMembers(Type type, Args args, Transaction& store, Reply& reply) {
  const std::string_view name = args.Next();
  const uint64_t cursor = TRY(ToCursor(args.Next()));
  const Collection set = TRY(Collection::Open(store, name, type));
  const ScanOptions options =
      set.exists() ? TRY(ScanOptions::Parse(args, ScanOptions::Of::kMembers)) : ScanOptions();

  const Reply::Mark start = reply.mark();
  size_t elements = 0;
  const uint64_t next = set.ScanByHash(cursor, options.count, [&](const Item& member) {
    if (!options.Matches(member.key)) return;
    reply.Bulk(member.key);
    if (type == Type::kSortedSet) reply.Bulk(resp::DoubleText(ScoreOf(member)).view());
    elements += type == Type::kSortedSet ? 2 : 1;
  });
  FinishScanReply(reply, start, next, elements);
  return {};
}

}  // namespace cairn
