// XGROUP and XINFO: making consumer groups, and describing them and their streams.
#include <algorithm>
#include <optional>
#include <vector>

#include "core/commands/families.h"
#include "core/commands/reply_fields.h"
#include "core/commands/stream_syntax.h"
#include "core/types/stream_receipts.h"

namespace cairn {
namespace {

using namespace command_flag;
using namespace key_flag;

constexpr Error kGroupNeedsKey(
    "ERR The XGROUP subcommand requires the key to exist. Note that for CREATE you may want to use the "
    "MKSTREAM option to create an empty stream automatically.");
constexpr int64_t kDefaultFullCount = 10;

// The arguments of XGROUP CREATE and XGROUP SETID.
struct Placement {
  int64_t EntriesReadOf(const Stream& stream) const {
    return std::min(entries_read, static_cast<int64_t>(stream.header().entries_added));
  }

  std::string_view key;
  std::string_view group;
  std::string_view id;
  bool makes_stream = false;
  int64_t entries_read = StreamGroup::kUnknown;
};

Result<Placement> ToPlacement(Args args, bool creates) {
  const Args all = args;
  Placement placement{args.Next(), args.Next(), args.Next()};
  while (!args.empty()) {
    if (creates && args.Take("MKSTREAM")) {
      placement.makes_stream = true;
    } else if (args.Take("ENTRIESREAD", 1)) {
      placement.entries_read = TRY(args.Int64());
      if (placement.entries_read < StreamGroup::kUnknown) {
        return Error("ERR value for ENTRIESREAD must be positive or -1");
      }
    } else {
      return BadSubcommandSyntax("XGROUP", all);
    }
  }
  return placement;
}

Status CreateGroup(Args args, Transaction& store, Reply& reply) {
  const Placement placement = TRY(ToPlacement(args, /*creates=*/true));
  Stream stream = TRY(Stream::Open(store, placement.key));
  if (!stream.exists() && !placement.makes_stream) return kGroupNeedsKey;
  if (args.size() > 6) return BadSubcommandSyntax("XGROUP", args);
  StreamId id = stream.header().last_id;
  if (placement.id != "$") id = TRY(ToStreamId(placement.id));
  if (StreamGroup::Find(stream, placement.group))
    return Error("BUSYGROUP Consumer Group name already exists");

  StreamGroup::Create(stream, placement.group, id, placement.EntriesReadOf(stream));
  stream.items().Notify("xgroup-create");
  reply.Ok();
  return {};
}

Status SetGroupId(Args args, Transaction& store, Reply& reply) {
  const Placement placement = TRY(ToPlacement(args, /*creates=*/false));
  Stream stream = TRY(OpenExistingStream(store, placement.key, kGroupNeedsKey));
  StreamGroup group = TRY(FindGroup(stream, placement.group));
  if (args.size() > 5) return BadSubcommandSyntax("XGROUP", args);
  StreamId id = stream.header().last_id;
  if (placement.id != "$") id = TRY(ToStreamBound(placement.id));

  group.Seek(id, placement.EntriesReadOf(stream));
  group.Save();
  stream.items().Notify("xgroup-setid");
  reply.Ok();
  return {};
}

Status DestroyGroup(Args args, Transaction& store, Reply& reply) {
  Stream stream = TRY(OpenExistingStream(store, args.Next(), kGroupNeedsKey));
  std::optional<StreamGroup> group = StreamGroup::Find(stream, args.Next());
  if (group) {
    group->Destroy();
    stream.items().Notify("xgroup-destroy");
  }
  reply.Integer(group ? 1 : 0);
  return {};
}

Status CreateConsumer(Args args, Transaction& store, Reply& reply) {
  Stream stream = TRY(OpenExistingStream(store, args.Next(), kGroupNeedsKey));
  StreamGroup group = TRY(FindGroup(stream, args.Next()));
  const bool is_new = !group.FindConsumer(args[0]);
  if (is_new) group.AddConsumer(args[0]);
  group.Save();
  reply.Integer(is_new ? 1 : 0);
  return {};
}

Status DeleteConsumer(Args args, Transaction& store, Reply& reply) {
  Stream stream = TRY(OpenExistingStream(store, args.Next(), kGroupNeedsKey));
  StreamGroup group = TRY(FindGroup(stream, args.Next()));
  const std::optional<StreamConsumer> consumer = group.FindConsumer(args.Next());
  WriteCount(consumer ? group.DeleteConsumer(*consumer) : 0, reply);
  if (consumer) stream.items().Notify("xgroup-delconsumer");
  return {};
}

void WriteIdField(std::string_view name, StreamId id, Reply& reply) {
  WriteField(name, StreamIdText(id).view(), reply);
}

// Begins a map of `fields` pairs.
void WriteName(std::string_view name, size_t fields, Reply& reply) {
  reply.Map(fields);
  WriteField("name", name, reply);
}

// Three fields.
void WriteProgress(const StreamGroup& group, Reply& reply) {
  WriteIdField("last-delivered-id", group.last_id(), reply);
  reply.Bulk("entries-read");
  group.entries_read() == StreamGroup::kUnknown ? reply.Null() : reply.Integer(group.entries_read());
  reply.Bulk("lag");
  const std::optional<int64_t> lag = group.Lag();
  lag ? reply.Integer(*lag) : reply.Null();
}

Status DescribeGroups(Args args, Transaction& store, Reply& reply) {
  Stream stream = TRY(OpenExistingStream(store, args.Next()));
  const std::vector<StreamGroup> groups = StreamGroup::All(stream);
  reply.Array(groups.size());
  for (const StreamGroup& group : groups) {
    WriteName(group.name(), 6, reply);
    WriteField("consumers", group.CountConsumers(), reply);
    WriteField("pending", group.CountPending(), reply);
    WriteProgress(group, reply);
  }
  return {};
}

Status DescribeConsumers(Args args, Transaction& store, Reply& reply) {
  Stream stream = TRY(OpenExistingStream(store, args.Next()));
  const StreamGroup group = TRY(FindGroup(stream, args.Next()));
  const auto since = [&](Deadline time) {
    return time == StreamConsumer::kNeverActive ? time : std::max<int64_t>(store.now() - time, 0);
  };
  reply.Array(group.CountConsumers());
  group.ForEachConsumer([&](const StreamConsumer& consumer) {
    WriteName(consumer.name, 4, reply);
    WriteField("pending", group.CountPending(&consumer), reply);
    WriteField("idle", since(consumer.record.seen_at), reply);
    WriteField("inactive", since(consumer.record.active_at), reply);
  });
  return {};
}

// One field. The whole group's list also names each entry's consumer.
void WritePending(const StreamGroup& group, const StreamConsumer* consumer, size_t limit, Reply& reply) {
  reply.Bulk("pending");
  reply.Array(std::min(group.CountPending(consumer), limit));
  group.VisitPending(consumer, {}, [&](const PendingEntry& pending) {
    reply.Array(consumer == nullptr ? 4 : 3);
    WriteId(pending.id, reply);
    if (consumer == nullptr) reply.Bulk(pending.consumer_name);
    reply.Integer(pending.record.delivered_at);
    reply.Integer(pending.record.deliveries);
    return --limit > 0 && !reply.overflowed();
  });
}

void WriteWholeGroup(const StreamGroup& group, size_t limit, Reply& reply) {
  WriteName(group.name(), 8, reply);
  WriteProgress(group, reply);
  WriteField("pel-count", group.CountPending(), reply);
  WriteField("nacked-count", group.CountReleased(), reply);
  WritePending(group, nullptr, limit, reply);
  reply.Bulk("consumers");
  reply.Array(group.CountConsumers());
  group.ForEachConsumer([&](const StreamConsumer& consumer) {
    WriteName(consumer.name, 5, reply);
    WriteField("seen-time", consumer.record.seen_at, reply);
    WriteField("active-time", consumer.record.active_at, reply);
    WriteField("pel-count", group.CountPending(&consumer), reply);
    WritePending(group, &consumer, limit, reply);
  });
}

// Begins a map that has `more_fields` pairs after these.
void WriteStreamSummary(Stream& stream, size_t more_fields, Reply& reply) {
  const StreamHeader& header = stream.header();
  const StreamReceipts receipts(stream);
  const size_t batches = (header.length + Stream::kBatchEntries - 1) / Stream::kBatchEntries;
  reply.Map(13 + more_fields);
  WriteField("length", header.length, reply);
  WriteField("radix-tree-keys", batches, reply);
  WriteField("radix-tree-nodes", batches + 1, reply);
  WriteIdField("last-generated-id", header.last_id, reply);
  WriteIdField("max-deleted-entry-id", header.max_deleted_id, reply);
  WriteField("entries-added", header.entries_added, reply);
  WriteIdField("recorded-first-entry-id", stream.first_id(), reply);
  WriteField("idmp-duration", receipts.state().seconds, reply);
  WriteField("idmp-maxsize", receipts.state().per_producer, reply);
  WriteField("pids-tracked", receipts.CountProducers(), reply);
  WriteField("iids-tracked", receipts.CountLive(), reply);
  WriteField("iids-added", receipts.state().added, reply);
  WriteField("iids-duplicates", receipts.state().duplicates, reply);
}

Status DescribeStream(Args args, Transaction& store, Reply& reply) {
  const Args all = args;
  Stream stream = TRY(OpenExistingStream(store, args.Next()));
  if (args.empty()) {
    WriteStreamSummary(stream, 3, reply);
    WriteField("groups", StreamGroup::Count(stream), reply);
    reply.Bulk("first-entry");
    stream.length() == 0 ? reply.Null() : WriteEntry(stream.At(0), reply);
    reply.Bulk("last-entry");
    stream.length() == 0 ? reply.Null() : WriteEntry(stream.At(stream.length() - 1), reply);
    return {};
  }
  if (!args.Take("FULL") || !(args.empty() || (args.size() == 2 && args.Take("COUNT")))) {
    return BadSubcommandSyntax("XINFO", all);
  }
  int64_t count = -1;
  if (!args.empty()) count = TRY(args.Int64());
  if (count < 0) count = kDefaultFullCount;
  const size_t limit = count == 0 ? SIZE_MAX : count;

  WriteStreamSummary(stream, 2, reply);
  reply.Bulk("entries");
  WriteEntries(stream, stream.entries(), limit, reply);
  const std::vector<StreamGroup> groups = StreamGroup::All(stream);
  reply.Bulk("groups");
  reply.Array(groups.size());
  for (const StreamGroup& group : groups) WriteWholeGroup(group, limit, reply);
  return {};
}

constexpr Command kCommands[] = {
    {.name = "xgroup|create",
     .arity = -5,
     .flags = kWrite | kDenyOom,
     .keys = {Keys::At(2, kRW | kInsert)},
     .run = CreateGroup,
     .syntax = "key group <id | $> [MKSTREAM] [ENTRIESREAD entries-read]",
     .summary = "Creates a consumer group."},
    {.name = "xgroup|setid",
     .arity = -5,
     .flags = kWrite,
     .keys = {Keys::At(2, kRW | kUpdate)},
     .run = SetGroupId,
     .syntax = "key group <id | $> [ENTRIESREAD entries-read]",
     .summary = "Moves a group's place in its stream."},
    {.name = "xgroup|destroy",
     .arity = 4,
     .flags = kWrite | kOnlyDeletes,
     .keys = {Keys::At(2, kRW | kDelete)},
     .run = DestroyGroup,
     .syntax = "key group",
     .summary = "Deletes a group with its consumers and pending entries."},
    {.name = "xgroup|createconsumer",
     .arity = 5,
     .flags = kWrite | kDenyOom,
     .keys = {Keys::At(2, kRW | kInsert)},
     .run = CreateConsumer,
     .syntax = "key group consumer",
     .summary = "Adds a consumer to a group."},
    {.name = "xgroup|delconsumer",
     .arity = 5,
     .flags = kWrite | kOnlyDeletes,
     .keys = {Keys::At(2, kRW | kDelete)},
     .run = DeleteConsumer,
     .syntax = "key group consumer",
     .summary = "Deletes a consumer and forgets its pending entries."},
    {.name = "xinfo|stream",
     .arity = -3,
     .flags = kReadOnly,
     .keys = {Keys::At(2, kRO | kAccess)},
     .run = DescribeStream,
     .syntax = "key [FULL [COUNT count]]",
     .summary = "Describes a stream."},
    {.name = "xinfo|groups",
     .arity = 3,
     .flags = kReadOnly,
     .keys = {Keys::At(2, kRO | kAccess)},
     .run = DescribeGroups,
     .syntax = "key",
     .summary = "Describes a stream's groups."},
    {.name = "xinfo|consumers",
     .arity = 4,
     .flags = kReadOnly,
     .keys = {Keys::At(2, kRO | kAccess)},
     .run = DescribeConsumers,
     .syntax = "key group",
     .summary = "Describes a group's consumers."},
};

}  // namespace

Family StreamGroupCommands() { return {"stream", category::kStream, kCommands}; }

}  // namespace cairn
