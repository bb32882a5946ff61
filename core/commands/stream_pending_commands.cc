// Listing, acknowledging, releasing and claiming a consumer group's pending entries.
#include <algorithm>
#include <optional>

#include "core/commands/families.h"
#include "core/commands/numbers.h"
#include "core/commands/stream_syntax.h"
#include "core/commands/text.h"

namespace cairn {
namespace {

using namespace command_flag;
using namespace key_flag;

Status XAck(Args args, Transaction& store, Reply& reply) {
  Stream stream = TRY(Stream::Open(store, args.Next()));
  size_t count = 0;
  if (std::optional<StreamGroup> group = StreamGroup::Find(stream, args.Next())) {
    const StreamIds ids = TRY(ToStreamIds(args.rest()));
    for (const StreamId id : ids) count += group->Acknowledge(id) ? 1 : 0;
  }
  WriteCount(count, reply);
  return {};
}

Status XNack(Args args, Transaction& store, Reply& reply) {
  Stream stream = TRY(Stream::Open(store, args.Next()));
  StreamGroup group = TRY(FindKeyAndGroup(stream, args.Next()));
  int64_t refund = 0;
  std::optional<int64_t> deliveries;
  if (args.Take("SILENT")) {
    refund = 1;
  } else if (args.Take("FATAL")) {
    deliveries = INT64_MAX;
  } else if (!args.Take("FAIL")) {
    return Error("ERR mode must be SILENT, FAIL, or FATAL");
  }
  std::span<const std::string_view> texts;
  bool force = false;
  while (!args.empty()) {
    if (args.Take("IDS", 1)) {
      const size_t count = TRY(args.Between(1, INT32_MAX, Error("ERR numids must be a positive integer")));
      if (count > args.size()) return Error("ERR number of IDs doesn't match numids");
      texts = args.Next(count);
    } else if (args.Take("RETRYCOUNT", 1)) {
      deliveries = TRY(args.Int64());
      if (*deliveries < 0) return Error("ERR Invalid RETRYCOUNT value, must be >= 0");
    } else if (args.Take("FORCE")) {
      force = true;
    } else {
      return Error::Format("ERR Unrecognized XNACK option '{}'", UpToNul(args[0]));
    }
  }
  if (texts.empty()) return Error("ERR syntax error, expected IDS keyword");
  const StreamIds ids = TRY(ToStreamIds(texts));

  size_t count = 0;
  for (const StreamId id : ids) {
    const std::optional<PendingEntry> pending = group.FindPending(id);
    if (!pending && !(force && stream.Find(id))) continue;
    const int64_t so_far = pending ? pending->record.deliveries : 0;
    group.Assign(id, nullptr, 0, deliveries.value_or(std::max<int64_t>(so_far - refund, 0)));
    ++count;
  }
  group.Save();
  WriteCount(count, reply);
  return {};
}

void WritePendingSummary(const StreamGroup& group, Reply& reply) {
  const size_t total = group.CountPending();
  reply.Array(4);
  WriteCount(total, reply);
  if (total == 0) {
    reply.Null();
    reply.Null();
    return reply.NullArray();
  }
  const StreamRange bounds = group.PendingBounds();
  WriteId(bounds.first, reply);
  WriteId(bounds.last, reply);
  const Reply::Mark start = reply.mark();
  size_t owners = 0;
  group.ForEachConsumer([&](const StreamConsumer& consumer) {
    const size_t count = group.CountPending(&consumer);
    if (count == 0) return;
    reply.Array(2);
    reply.Bulk(consumer.name);
    reply.Bulk(IntegerText(count).view());
    ++owners;
  });
  reply.ArrayAt(start, owners);
}

struct PendingQuery {
  int64_t min_idle_millis = 0;
  StreamRange range;
  int64_t count = 0;
  std::optional<std::string_view> consumer;
};

Result<PendingQuery> ToPendingQuery(Args args) {
  if (args.size() < 3 || args.size() > 6) return kSyntaxError;
  PendingQuery query;
  if (args.Take("IDLE")) query.min_idle_millis = TRY(args.Int64());
  if (args.size() < 3) return kSyntaxError;
  query.count = TRY(ToInt64(args[2]));
  query.range = TRY(ToStreamRange(args[0], args[1]));
  if (args.size() > 3) query.consumer = args[3];
  return query;
}

void WritePendingList(const StreamGroup& group, const PendingQuery& query, Deadline now, Reply& reply) {
  std::optional<StreamConsumer> consumer;
  if (query.consumer) consumer = group.FindConsumer(*query.consumer);
  if (query.count <= 0 || (query.consumer && !consumer)) return reply.Array(0);
  const Reply::Mark start = reply.mark();
  int64_t count = 0;
  group.VisitPending(consumer ? &*consumer : nullptr, query.range, [&](const PendingEntry& pending) {
    if (!pending.HasIdled(query.min_idle_millis, now)) return true;
    reply.Array(4);
    WriteId(pending.id, reply);
    reply.Bulk(pending.consumer_name);
    reply.Integer(pending.released() ? -1 : pending.IdleAt(now));
    reply.Integer(pending.record.deliveries);
    return ++count < query.count && !reply.overflowed();
  });
  reply.ArrayAt(start, count);
}

Status XPending(Args args, Transaction& store, Reply& reply) {
  const auto names = args.Next(2);
  std::optional<PendingQuery> query;
  if (!args.empty()) query = TRY(ToPendingQuery(args));
  Stream stream = TRY(Stream::Open(store, names[0]));
  const StreamGroup group = TRY(FindKeyAndGroup(stream, names[1]));
  query ? WritePendingList(group, *query, store.now(), reply) : WritePendingSummary(group, reply);
  return {};
}

struct ClaimTerms {
  int64_t min_idle_millis = 0;
  Deadline delivered_at = 0;
  int64_t deliveries = -1;  // Negative to go on counting.
  bool just_id = false;
};

// Gives pending entries to one consumer, and writes an array of those that it got.
class Claim {
 public:
  enum class Outcome : uint8_t { kClaimed, kTooRecent, kDeleted };

  Claim(Stream& stream, StreamGroup& group, std::string_view consumer, const ClaimTerms& terms, Reply& reply)
      : stream_(stream),
        group_(group),
        consumer_(group.FindOrAddConsumer(consumer)),
        terms_(terms),
        reply_(reply),
        start_(reply.mark()) {}

  // An entry that has left the stream stops being pending.
  Outcome Take(const PendingEntry& pending) {
    const std::optional<StreamEntry> entry = stream_.Find(pending.id);
    if (!entry) {
      group_.Acknowledge(pending.id);
      return Outcome::kDeleted;
    }
    if (!pending.HasIdled(terms_.min_idle_millis, stream_.now())) return Outcome::kTooRecent;
    terms_.just_id ? WriteId(pending.id, reply_) : WriteEntry(*entry, reply_);
    const int64_t counted =
        terms_.just_id ? pending.record.deliveries : OneMoreDelivery(pending.record.deliveries);
    group_.Assign(pending.id, &consumer_, terms_.delivered_at,
                  terms_.deliveries < 0 ? counted : terms_.deliveries);
    ++count_;
    return Outcome::kClaimed;
  }

  void Finish() {
    reply_.ArrayAt(start_, count_);
    group_.Touch(consumer_, count_ > 0);
    group_.Save();
  }

 private:
  Stream& stream_;
  StreamGroup& group_;
  StreamConsumer consumer_;
  ClaimTerms terms_;
  Reply& reply_;
  Reply::Mark start_;
  size_t count_ = 0;
};

Status XClaim(Args args, Transaction& store, Reply& reply) {
  Stream stream = TRY(Stream::Open(store, args.Next()));
  StreamGroup group = TRY(FindKeyAndGroup(stream, args.Next()));
  const std::string_view consumer = args.Next();
  const Deadline now = store.now();
  ClaimTerms terms{.delivered_at = now};
  terms.min_idle_millis = TRY(args.Int64(Error("ERR Invalid min-idle-time argument for XCLAIM")));
  StreamIds ids;
  for (; !args.empty(); args.Next()) {
    const Result<StreamId> id = ToStreamId(args[0]);
    if (!id.ok()) break;
    ids.push_back(*id);
  }
  bool force = false;
  StreamId last_id;
  while (!args.empty()) {
    if (args.Take("FORCE")) {
      force = true;
    } else if (args.Take("JUSTID")) {
      terms.just_id = true;
    } else if (args.Take("IDLE", 1)) {
      const int64_t idle = TRY(args.Int64(Error("ERR Invalid IDLE option argument for XCLAIM")));
      terms.delivered_at = now - std::max<int64_t>(idle, 0);
    } else if (args.Take("TIME", 1)) {
      terms.delivered_at = TRY(args.Int64(Error("ERR Invalid TIME option argument for XCLAIM")));
    } else if (args.Take("RETRYCOUNT", 1)) {
      terms.deliveries = TRY(args.Int64(Error("ERR Invalid RETRYCOUNT option argument for XCLAIM")));
    } else if (args.Take("LASTID", 1)) {
      last_id = TRY(ToStreamId(args.Next()));
    } else {
      return Error::Format("ERR Unrecognized XCLAIM option '{}'", UpToNul(args[0]));
    }
  }
  if (terms.delivered_at < 0 || terms.delivered_at > now) terms.delivered_at = now;

  group.Seek(std::max(last_id, group.last_id()), group.entries_read());
  Claim claim(stream, group, consumer, terms, reply);
  for (const StreamId id : ids) {
    const std::optional<PendingEntry> pending = group.FindPending(id);
    if (pending || force) claim.Take(pending.value_or(PendingEntry{.id = id, .record = {.deliveries = 1}}));
  }
  claim.Finish();
  return {};
}

Status XAutoClaim(Args args, Transaction& store, Reply& reply) {
  constexpr int64_t kMaxCount = INT64_MAX / sizeof(StreamId);
  constexpr int64_t kTriesPerClaim = 10;
  const auto names = args.Next(3);
  ClaimTerms terms{.delivered_at = store.now()};
  terms.min_idle_millis = TRY(args.Int64(Error("ERR Invalid min-idle-time argument for XAUTOCLAIM")));
  const StreamId first = TRY(ToRangeStart(args.Next()));
  int64_t count = 100;
  while (!args.empty()) {
    if (args.Take("COUNT", 1)) {
      count = TRY(args.Between(1, kMaxCount, Error("ERR COUNT must be > 0")));
    } else if (args.Take("JUSTID")) {
      terms.just_id = true;
    } else {
      return kSyntaxError;
    }
  }
  Stream stream = TRY(Stream::Open(store, names[0]));
  StreamGroup group = TRY(FindKeyAndGroup(stream, names[1]));

  reply.Array(3);
  const Reply::Mark cursor_place = reply.mark();
  Claim claim(stream, group, names[2], terms, reply);
  StreamId cursor;
  StreamIds deleted;
  int64_t tries = count * kTriesPerClaim;
  group.VisitPending(nullptr, {first}, [&](const PendingEntry& pending) {
    if (count == 0 || tries-- == 0 || reply.overflowed()) {
      cursor = pending.id;
      return false;
    }
    const Claim::Outcome outcome = claim.Take(pending);
    if (outcome == Claim::Outcome::kDeleted) deleted.push_back(pending.id);
    if (outcome != Claim::Outcome::kTooRecent) --count;
    return true;
  });
  claim.Finish();
  reply.BulkAt(cursor_place, StreamIdText(cursor).view());
  reply.Array(deleted.size());
  for (const StreamId id : deleted) WriteId(id, reply);
  return {};
}

constexpr Command kCommands[] = {
    {.name = "xack",
     .arity = -4,
     .flags = kWrite | kFast | kOnlyDeletes,
     .keys = {Keys::At(1, kRW | kUpdate)},
     .run = XAck,
     .syntax = "key group id [id ...]",
     .summary = "Marks pending entries as done."},
    {.name = "xnack",
     .arity = -7,
     .flags = kWrite | kFast,
     .keys = {Keys::At(1, kRW | kUpdate)},
     .run = XNack,
     .syntax = "key group <SILENT | FAIL | FATAL> IDS numids id [id ...] [RETRYCOUNT count] [FORCE]",
     .summary = "Releases pending entries for any consumer to claim."},
    {.name = "xpending",
     .arity = -3,
     .flags = kReadOnly,
     .keys = {Keys::At(1, kRO | kAccess)},
     .run = XPending,
     .syntax = "key group [[IDLE min-idle-time] start end count [consumer]]",
     .summary = "Sums up or lists a group's pending entries."},
    {.name = "xclaim",
     .arity = -6,
     .flags = kWrite | kFast,
     .keys = {Keys::At(1, kRW | kUpdate)},
     .run = XClaim,
     .syntax = "key group consumer min-idle-time id [id ...] [IDLE ms] [TIME unix-time-milliseconds] "
               "[RETRYCOUNT count] [FORCE] [JUSTID] [LASTID lastid]",
     .summary = "Gives the named pending entries to a consumer."},
    {.name = "xautoclaim",
     .arity = -6,
     .flags = kWrite | kFast,
     .keys = {Keys::At(1, kRW | kDelete)},
     .run = XAutoClaim,
     .syntax = "key group consumer min-idle-time start [COUNT count] [JUSTID]",
     .summary = "Gives the next idle pending entries to a consumer."},
};

}  // namespace

Family StreamPendingCommands() { return {"stream", category::kStream, kCommands}; }

}  // namespace cairn
