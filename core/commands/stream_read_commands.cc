// XREAD and XREADGROUP.
#include <algorithm>
#include <optional>

#include "absl/container/inlined_vector.h"
#include "core/commands/deadlines.h"
#include "core/commands/families.h"
#include "core/commands/stream_syntax.h"

namespace cairn {
namespace {

using namespace command_flag;
using namespace key_flag;

struct ReadOptions {
  std::optional<std::string_view> group;
  std::string_view consumer;
  size_t count = SIZE_MAX;
  std::optional<int64_t> timeout_millis;
  std::optional<int64_t> claim_idle_millis;
  bool no_ack = false;
  std::span<const std::string_view> keys;
  std::span<const std::string_view> ids;
};

Status CheckGrouped(bool grouped, std::string_view option) {
  if (grouped) return {};
  return Error::Format("ERR The {} option is only supported by XREADGROUP. You called XREAD instead.",
                       option);
}

Result<ReadOptions> ToReadOptions(Args args, bool grouped, Deadline now) {
  ReadOptions options;
  while (!args.Take("STREAMS", 1)) {
    if (args.Take("BLOCK", 1)) {
      options.timeout_millis = TRY(TimeoutFromMillis(args.Next(), now));
    } else if (args.Take("COUNT", 1)) {
      const int64_t count = TRY(args.Int64());
      options.count = count > 0 ? count : SIZE_MAX;
    } else if (args.Take("GROUP", 2)) {
      TRY(CheckGrouped(grouped, "GROUP"));
      options.group = args.Next();
      options.consumer = args.Next();
    } else if (args.Take("CLAIM", 1)) {
      TRY(CheckGrouped(grouped, "CLAIM"));
      options.claim_idle_millis =
          TRY(args.Int64(Error("ERR min-idle-time is not an integer or out of range")));
      if (*options.claim_idle_millis < 0) return Error("ERR min-idle-time must be a positive integer");
    } else if (args.Take("NOACK")) {
      TRY(CheckGrouped(grouped, "NOACK"));
      options.no_ack = true;
    } else {
      return kSyntaxError;
    }
  }
  if (args.size() % 2 != 0) {
    return Error::Format(
        "ERR Unbalanced '{}' list of streams: for each stream key an ID{} must be specified.",
        grouped ? "xreadgroup" : "xread", grouped ? " or '>'" : ", '+', or '$'");
  }
  if (grouped && !options.group) return Error("ERR Missing GROUP option for XREADGROUP");
  options.keys = args.Next(args.size() / 2);
  options.ids = args.rest();
  return options;
}

// A stream, and the id after which to read it.
struct Source {
  Collection items;
  StreamId after;
};
using Sources = absl::InlinedVector<Source, 4>;

// Writes each source's name and what `read` writes, unless that returns false. Returns whether any is left.
bool WriteSources(const Sources& sources, Reply& reply,
                  absl::FunctionRef<bool(Stream&, StreamId after)> read) {
  const Reply::Mark start = reply.mark();
  size_t count = 0;
  for (const Source& source : sources) {
    if (reply.overflowed()) break;
    const Reply::Mark before = reply.mark();
    if (!reply.resp3()) reply.Array(2);
    reply.Bulk(source.items.key().name());
    Stream stream(source.items);
    read(stream, source.after) ? void(++count) : reply.Rewind(before);
  }
  if (count == 0) {
    reply.NullArray();
  } else {
    reply.resp3() ? reply.MapAt(start, count) : reply.ArrayAt(start, count);
  }
  return count > 0;
}

Result<StreamId> ToReadPlace(std::string_view text, const Stream& stream) {
  if (text == "$") return stream.header().last_id;
  if (text == "+") return stream.length() == 0 ? StreamId() : *stream.At(stream.length() - 1).id().Previous();
  if (text == ">") {
    return Error(
        "ERR The > ID can be specified only when calling XREADGROUP using the GROUP <group> <consumer> "
        "option.");
  }
  return ToStreamId(text);
}

Status XRead(Args args, Transaction& store, Reply& reply) {
  const ReadOptions options = TRY(ToReadOptions(args, /*grouped=*/false, store.now()));
  Sources sources;
  for (size_t i = 0; i < options.keys.size(); ++i) {
    const Stream stream = TRY(Stream::Open(store, options.keys[i]));
    const StreamId after = TRY(ToReadPlace(options.ids[i], stream));
    sources.push_back({stream.items(), after});
  }
  const bool found = WriteSources(sources, reply, [&](const Stream& stream, StreamId after) {
    const ItemSpan span = stream.EntriesIn(StreamRange::After(after));
    WriteEntries(stream, span, options.count, reply);
    return span.count > 0;
  });
  if (found || !options.timeout_millis) return {};

  // "$" means the last id now, not the last when the command is run again.
  std::vector<std::string> rewritten = {"xread"};
  rewritten.insert(rewritten.end(), args.rest().begin(), options.ids.begin());
  for (size_t i = 0; i < sources.size(); ++i) {
    rewritten.emplace_back(options.ids[i] == "$" ? StreamIdText(sources[i].after).view() : options.ids[i]);
  }
  store.OfferToBlock({.keys = options.keys,
                      .type = Type::kStream,
                      .timeout_millis = *options.timeout_millis,
                      .rewritten = std::move(rewritten)});
  return {};
}

// One consumer's read of one stream. Each step writes entries and returns how many.
class GroupRead {
 public:
  // Stands for ">".
  static constexpr StreamId kUndelivered = StreamId::Max();

  GroupRead(Stream& stream, const ReadOptions& options, Reply& reply)
      : stream_(stream),
        options_(options),
        reply_(reply),
        group_(*StreamGroup::Find(stream, *options.group)),
        consumer_(group_.FindOrAddConsumer(options.consumer)) {}

  // Returns whether the stream belongs in the reply.
  bool Run(StreamId after) {
    const Reply::Mark start = reply_.mark();
    size_t count = 0;
    if (after != kUndelivered) {
      count = Redeliver(after);
    } else {
      if (options_.claim_idle_millis) count = ClaimIdle();
      count += DeliverNew(options_.count - count);
    }
    reply_.ArrayAt(start, count);
    group_.Touch(consumer_, active_);
    group_.Save();
    return after != kUndelivered || count > 0;
  }

  // After Run(): how long until a pending entry has been idle for long enough to claim.
  std::optional<int64_t> claimable_in_millis() const { return claimable_in_millis_; }

 private:
  void DeliverAgain(const PendingEntry& pending) {
    group_.Assign(pending.id, &consumer_, stream_.now(), OneMoreDelivery(pending.record.deliveries));
  }

  void Write(const StreamEntry& entry, int64_t idle_millis, int64_t deliveries) {
    if (!options_.claim_idle_millis) return WriteEntry(entry, reply_);
    WriteEntry(entry, reply_, 2);
    reply_.Integer(idle_millis);
    reply_.Integer(deliveries);
  }

  size_t Redeliver(StreamId after) {
    size_t count = 0;
    group_.VisitPending(&consumer_, StreamRange::After(after), [&](const PendingEntry& pending) {
      if (const std::optional<StreamEntry> entry = stream_.Find(pending.id)) {
        WriteEntry(*entry, reply_);
        DeliverAgain(pending);
      } else {
        reply_.Array(2);
        WriteId(pending.id, reply_);
        reply_.NullArray();
      }
      return ++count < options_.count && !reply_.overflowed();
    });
    return count;
  }

  size_t ClaimIdle() {
    std::vector<PendingEntry> claimed;
    group_.VisitPendingByAge([&](const PendingEntry& pending) {
      if (const int64_t idle = pending.IdleAt(stream_.now()); idle < *options_.claim_idle_millis) {
        claimable_in_millis_ = *options_.claim_idle_millis - idle;
        return false;
      }
      if (const std::optional<StreamEntry> entry = stream_.Find(pending.id)) {
        Write(*entry, pending.IdleAt(stream_.now()), pending.record.deliveries);
        claimed.push_back(pending);
      }
      return claimed.size() < options_.count && !reply_.overflowed();
    });
    for (const PendingEntry& pending : claimed) DeliverAgain(pending);
    active_ |= !claimed.empty();
    return claimed.size();
  }

  size_t DeliverNew(size_t limit) {
    StreamIds ids;
    WalkSpan(stream_.items(), stream_.EntriesIn(StreamRange::After(group_.last_id())), limit,
             [&](const Item& item) {
               const StreamEntry entry(item);
               Write(entry, 0, 0);
               ids.push_back(entry.id());
               return !reply_.overflowed();
             });
    if (ids.empty() || reply_.overflowed()) return 0;
    group_.Advance(ids);
    if (!options_.no_ack) {
      for (const StreamId id : ids) group_.Assign(id, &consumer_, stream_.now(), 1);
      active_ = true;
    }
    return ids.size();
  }

  Stream& stream_;
  const ReadOptions& options_;
  Reply& reply_;
  StreamGroup group_;
  StreamConsumer consumer_;
  bool active_ = false;
  std::optional<int64_t> claimable_in_millis_;
};

Result<StreamId> ToGroupReadPlace(std::string_view text) {
  if (text == ">") return GroupRead::kUndelivered;
  if (text != "$" && text != "+") return ToStreamId(text);
  return Error::Format(
      "ERR The {0} ID is meaningless in the context of XREADGROUP: you want to read the history of this "
      "consumer by specifying a proper ID, or use the > ID to get new messages. The {0} ID would just return "
      "an empty result set.",
      text);
}

Status XReadGroup(Args args, Transaction& store, Reply& reply) {
  ReadOptions options = TRY(ToReadOptions(args, /*grouped=*/true, store.now()));
  Sources sources;
  for (size_t i = 0; i < options.keys.size(); ++i) {
    Stream stream = TRY(Stream::Open(store, options.keys[i]));
    TRY(FindKeyAndGroup(stream, *options.group, " in XREADGROUP with GROUP option"));
    const StreamId after = TRY(ToGroupReadPlace(options.ids[i]));
    sources.push_back({stream.items(), after});
  }

  std::optional<int64_t> retry_millis;
  const bool found = WriteSources(sources, reply, [&](Stream& stream, StreamId after) {
    // As in Redis, a read of history ends claiming for the streams after it too.
    if (after != GroupRead::kUndelivered) options.claim_idle_millis.reset();
    GroupRead read(stream, options, reply);
    const bool belongs = read.Run(after);
    if (const auto wait = read.claimable_in_millis())
      retry_millis = std::min(*wait, retry_millis.value_or(*wait));
    return belongs;
  });
  if (!found && options.timeout_millis) {
    store.OfferToBlock({.keys = options.keys,
                        .type = Type::kStream,
                        .timeout_millis = *options.timeout_millis,
                        .wake_on_loss = true,
                        .retry_millis = retry_millis.value_or(0)});
  }
  return {};
}

constexpr Command kCommands[] = {
    {.name = "xread",
     .arity = -4,
     .flags = kReadOnly | kBlocking,
     .keys = {Keys::After("STREAMS", 1, 2, kRO | kAccess)},
     .run = XRead,
     .syntax = "[COUNT count] [BLOCK milliseconds] STREAMS key [key ...] id [id ...]",
     .summary = "Returns the entries after given ids, or waits for some."},
    {.name = "xreadgroup",
     .arity = -7,
     .flags = kWrite | kBlocking,
     .keys = {Keys::After("STREAMS", 4, 2, kRO | kAccess)},
     .run = XReadGroup,
     .syntax = "GROUP group consumer [COUNT count] [BLOCK milliseconds] [CLAIM min-idle-time] [NOACK] "
               "STREAMS key [key ...] id [id ...]",
     .summary = "Delivers entries to a group's consumer, or waits for some."},
};

}  // namespace

Family StreamReadCommands() { return {"stream", category::kStream, kCommands}; }

}  // namespace cairn
