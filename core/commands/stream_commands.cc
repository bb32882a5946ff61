// Reading and deleting a stream's entries by id.
#include <optional>

#include "core/commands/families.h"
#include "core/commands/stream_syntax.h"

namespace cairn {
namespace {

using namespace command_flag;
using namespace key_flag;

Status XLen(Args args, Transaction& store, Reply& reply) {
  WriteCount(TRY(Stream::Open(store, args.Next())).length(), reply);
  return {};
}

template <Direction kDirection>
Status XRange(Args args, Transaction& store, Reply& reply) {
  const std::string_view key = args.Next();
  const auto bounds = args.Next(2);
  const size_t start = kDirection == Direction::kForward ? 0 : 1;
  const StreamRange range = TRY(ToStreamRange(bounds[start], bounds[1 - start]));
  int64_t count = INT64_MAX;
  while (!args.empty()) {
    if (!args.Take("COUNT", 1)) return kSyntaxError;
    count = TRY(args.Int64());
  }
  const Stream stream = TRY(Stream::Open(store, key));
  if (stream.exists() && count <= 0) {
    reply.NullArray();
  } else {
    WriteEntries(stream, stream.EntriesIn(range), count, reply, kDirection);
  }
  return {};
}

Status XDel(Args args, Transaction& store, Reply& reply) {
  Stream stream = TRY(Stream::Open(store, args.Next()));
  size_t count = 0;
  if (stream.exists()) {
    const StreamIds ids = TRY(ToStreamIds(args.rest()));
    for (const StreamId id : ids) count += stream.Delete(id) ? 1 : 0;
  }
  if (count > 0) stream.items().Notify("xdel");
  WriteCount(count, reply);
  return {};
}

// XDELEX, and XACKDEL, which deletes only what it can first acknowledge.
template <bool kAcknowledges>
Status DeleteEach(Args args, Transaction& store, Reply& reply) {
  using Outcome = StreamEraser::Outcome;
  Stream stream = TRY(Stream::Open(store, args.Next()));
  std::optional<StreamGroup> group;
  if (kAcknowledges) group = StreamGroup::Find(stream, args.Next());
  std::optional<References> references;
  std::span<const std::string_view> texts;
  while (!args.empty()) {
    if (TakeReferences(args, references)) continue;
    if (!args.Take("IDS", 1)) return kSyntaxError;
    const size_t count = TRY(args.AtLeast(1, Error("ERR Number of IDs must be a positive integer")));
    if (count > args.size()) return Error("ERR The `numids` parameter must match the number of arguments");
    texts = args.Next(count);
  }
  if (texts.empty()) return Error("ERR IDS option is required");
  reply.Array(texts.size());
  if (kAcknowledges ? !group : !stream.exists()) {
    for (size_t i = 0; i < texts.size(); ++i) reply.Integer(static_cast<int64_t>(Outcome::kMissing));
    return {};
  }
  const StreamIds ids = TRY(ToStreamIds(texts));

  const size_t old_length = stream.length();
  StreamEraser eraser(stream, references.value_or(References::kKeep));
  for (const StreamId id : ids) {
    Outcome outcome = Outcome::kMissing;
    if (!group || group->Acknowledge(id)) {
      outcome = eraser.Delete(id);
      if (group && outcome == Outcome::kMissing) outcome = Outcome::kDeleted;
    }
    reply.Integer(static_cast<int64_t>(outcome));
  }
  if (stream.length() < old_length) stream.items().Notify("xdel");
  return {};
}

Status XSetId(Args args, Transaction& store, Reply& reply) {
  const std::string_view key = args.Next();
  const StreamId id = TRY(ToStreamId(args.Next()));
  std::optional<uint64_t> added;
  StreamId max_deleted;
  while (!args.empty()) {
    if (args.Take("ENTRIESADDED", 1)) {
      const int64_t count = TRY(args.Int64());
      if (count < 0) return Error("ERR entries_added must be positive");
      added = count;
    } else if (args.Take("MAXDELETEDID", 1)) {
      max_deleted = TRY(ToStreamId(args.Next()));
      if (id < max_deleted) {
        return Error("ERR The ID specified in XSETID is smaller than the provided max_deleted_entry_id");
      }
    } else {
      return kSyntaxError;
    }
  }
  Stream stream = TRY(OpenExistingStream(store, key));
  const StreamHeader& header = stream.header();
  if (id < header.max_deleted_id) {
    return Error("ERR The ID specified in XSETID is smaller than current max_deleted_entry_id");
  }
  if (stream.length() > 0 && id < stream.At(stream.length() - 1).id()) {
    return Error("ERR The ID specified in XSETID is smaller than the target stream top item");
  }
  if (added && *added < stream.length()) {
    return Error("ERR The entries_added specified in XSETID is smaller than the target stream length");
  }

  stream.SetHistory(id, added.value_or(header.entries_added),
                    max_deleted == StreamId() ? header.max_deleted_id : max_deleted);
  stream.items().Notify("xsetid");
  reply.Ok();
  return {};
}

constexpr Command kCommands[] = {
    {.name = "xlen",
     .arity = 2,
     .flags = kReadOnly | kFast,
     .keys = {Keys::At(1, kRO)},
     .run = XLen,
     .syntax = "key",
     .summary = "Counts a stream's entries."},
    {.name = "xrange",
     .arity = -4,
     .flags = kReadOnly,
     .keys = {Keys::At(1, kRO | kAccess)},
     .run = XRange<Direction::kForward>,
     .syntax = "key start end [COUNT count]",
     .summary = "Returns the entries between two ids, oldest first."},
    {.name = "xrevrange",
     .arity = -4,
     .flags = kReadOnly,
     .keys = {Keys::At(1, kRO | kAccess)},
     .run = XRange<Direction::kBackward>,
     .syntax = "key end start [COUNT count]",
     .summary = "Returns the entries between two ids, newest first."},
    {.name = "xdel",
     .arity = -3,
     .flags = kWrite | kFast | kOnlyDeletes,
     .keys = {Keys::At(1, kRW | kDelete)},
     .run = XDel,
     .syntax = "key id [id ...]",
     .summary = "Deletes entries by id."},
    {.name = "xdelex",
     .arity = -5,
     .flags = kWrite | kFast | kOnlyDeletes,
     .keys = {Keys::At(1, kRW | kDelete)},
     .run = DeleteEach<false>,
     .syntax = "key [KEEPREF | DELREF | ACKED] IDS numids id [id ...]",
     .summary = "Deletes entries, with a rule for the groups that refer to them."},
    {.name = "xackdel",
     .arity = -6,
     .flags = kWrite | kFast | kOnlyDeletes,
     .keys = {Keys::At(1, kRW | kUpdate | kDelete)},
     .run = DeleteEach<true>,
     .syntax = "key group [KEEPREF | DELREF | ACKED] IDS numids id [id ...]",
     .summary = "Acknowledges pending entries and deletes them."},
    {.name = "xsetid",
     .arity = -3,
     .flags = kWrite | kDenyOom | kFast,
     .keys = {Keys::At(1, kRW | kUpdate)},
     .run = XSetId,
     .syntax = "key last-id [ENTRIESADDED entries-added] [MAXDELETEDID max-deleted-id]",
     .summary = "Sets a stream's last id and counters."},
};

}  // namespace

Family StreamCommands() { return {"stream", category::kStream, kCommands}; }

}  // namespace cairn
