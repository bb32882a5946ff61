#include "core/records/families.h"
#include "core/records/range_query.h"
#include "core/types/hash.h"

namespace cairn {
namespace {

using namespace command_flag;
using namespace key_flag;

Status Range(Args args, Transaction& store, Reply& reply) {
  const std::string_view name = args.Next();
  const RangeQuery query = TRY(RangeQuery::Parse(args, RangeQuery::Of::kFields));
  const Hash hash = TRY(Hash::Open(store, name));
  const Reply::Mark start = reply.mark();
  size_t found = 0;
  hash.stored().WalkRange(query.range, query.direction, query.limit, [&](const Item& field) {
    if (!hash.IsLive(field)) return true;
    reply.Bulk(field.key);
    if (!query.no_values) reply.Bulk(field.value);
    return ++found < query.limit && !reply.overflowed();
  });
  reply.ArrayAt(start, query.no_values ? found : 2 * found);
  return {};
}

Status DeleteRange(Args args, Transaction& store, Reply& reply) {
  const ByteRange range = TRY(ToByteRange(args[1], args[2]));
  Hash hash = TRY(Hash::Open(store, args[0]));
  const size_t erased = hash.EraseRange(range);
  if (erased > 0) hash.Notify("hdel");
  reply.Integer(static_cast<int64_t>(erased));
  return {};
}

constexpr Command kCommands[] = {
    {.name = "hrange",
     .arity = -4,
     .flags = kReadOnly,
     .keys = {Keys::At(1, kRO | kAccess)},
     .run = Range,
     .syntax = "key <min max | PREFIX prefix> [AFTER field] [REV] [LIMIT count] [NOVALUES]",
     .summary = "Reads a range of a hash's fields, in the order of their bytes."},
    {.name = "hdelrange",
     .arity = 4,
     .flags = kWrite | kOnlyDeletes,
     .keys = {Keys::At(1, kRW | kDelete)},
     .run = DeleteRange,
     .syntax = "key <min max | PREFIX prefix>",
     .summary = "Deletes a range of a hash's fields."},
};

}  // namespace

Family HashRangeCommands() { return {"hash", category::kHash, kCommands}; }

}  // namespace cairn
