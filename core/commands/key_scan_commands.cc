// Commands that walk a database's keys.
#include <algorithm>

#include "absl/strings/match.h"
#include "core/commands/families.h"
#include "core/commands/scan_options.h"
#include "core/types/ordered_scan.h"

namespace cairn {
namespace {

using namespace command_flag;

bool HasType(const Entry& entry, std::string_view wanted) {
  const std::string_view name = TypeName(entry.type());
  return absl::EqualsIgnoreCase({name.data(), name.size()}, {wanted.data(), wanted.size()});
}

Status ListKeys(Args args, Transaction& store, Reply& reply) {
  const std::string_view pattern = args.Next();
  const Reply::Mark start = reply.mark();
  size_t found = 0;
  const auto visit = [&](const Entry& entry) {
    if (!GlobMatches(pattern, entry.name())) return true;
    reply.Bulk(entry.name());
    ++found;
    return !reply.overflowed();
  };
  const std::string prefix = GlobPrefix(pattern);
  if (prefix.empty() || !store.WalkInOrder(ByteRange::Prefixed(prefix), Direction::kForward, visit)) {
    for (ScanPosition position = 0; position < kScanEnd && !reply.overflowed();) {
      position = store.Scan(position, Table::kMaxBuckets, visit);
    }
  }
  reply.ArrayAt(start, found);
  return {};
}

Status Scan(Args args, Transaction& store, Reply& reply) {
  constexpr size_t kMaxBucketsPerStep = 64;
  ScanPosition position = TRY(ToCursor(args.Next()));
  const ScanOptions options = TRY(ScanOptions::Parse(args, ScanOptions::Of::kKeys));
  const Reply::Mark start = reply.mark();
  size_t seen = 0;
  size_t found = 0;
  const auto visit = [&](const Entry& entry) {
    ++seen;
    if ((options.type && !HasType(entry, *options.type)) || !options.Matches(entry.name())) return;
    reply.Bulk(entry.name());
    ++found;
  };
  // A scan that began in order starts again if the order is gone.
  const std::string prefix = GlobPrefix(options.pattern.value_or(""));
  if (position >= kScanEnd || (position == 0 && !prefix.empty())) {
    if (const std::optional<uint64_t> next = ScanKeysInOrder(store, position, options.count, prefix, visit)) {
      FinishScanReply(reply, start, *next, found);
      return {};
    }
    position = 0;
  }
  // A step may find nothing, so steps are bounded too. A small database takes one for each partition.
  for (size_t steps = options.count + 2 * kPartitions;
       steps > 0 && seen < options.count && position < kScanEnd; --steps) {
    const size_t buckets = std::min((options.count - seen) / Bucket::kSlots + 1, kMaxBucketsPerStep);
    position = store.Scan(position, buckets, visit);
  }
  FinishScanReply(reply, start, position < kScanEnd ? position : 0, found);
  return {};
}

// The first key after a random position would favour those behind long gaps. One of the next few does not.
Status RandomKey(Args, Transaction& store, Reply& reply) {
  constexpr size_t kCandidates = 32;
  const ScanPosition origin = store.random()() % kScanEnd;
  const Entry* chosen = nullptr;
  size_t seen = 0;
  const auto walk = [&](ScanPosition position, ScanPosition end) {
    while (position < end && seen < kCandidates) {
      position = store.Scan(position, 1, [&](const Entry& entry) {
        if (store.random()() % ++seen == 0) chosen = &entry;
      });
    }
  };
  walk(origin, kScanEnd);
  walk(0, origin);
  chosen != nullptr ? reply.Bulk(chosen->name()) : reply.Null();
  return {};
}

constexpr Command kCommands[] = {
    {.name = "keys",
     .arity = 2,
     .flags = kReadOnly | kWide,
     .categories = category::kDangerous,
     .run = ListKeys,
     .syntax = "pattern",
     .summary = "Lists every key that matches a pattern."},
    {.name = "randomkey",
     .arity = 1,
     .flags = kReadOnly | kWide,
     .run = RandomKey,
     .summary = "Names a key at random."},
    {.name = "scan",
     .arity = -2,
     .flags = kReadOnly | kWide,
     .run = Scan,
     .syntax = "cursor [MATCH pattern] [COUNT count] [TYPE type]",
     .summary = "Lists the keys a few at a time."},
};

}  // namespace

Family KeyScanCommands() { return {"generic", category::kKeyspace, kCommands}; }

}  // namespace cairn
