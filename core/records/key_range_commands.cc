#include <string>
#include <vector>

#include "core/records/families.h"
#include "core/records/range_query.h"
#include "core/server/worker.h"
#include "core/types/overwrite.h"

namespace cairn {
namespace {

using namespace command_flag;

constexpr size_t kKeysDeletedAtOnce = 1024;

// While the names are being sorted a command waits, or inside another finishes the job.
Status AwaitOrder(Session& session) {
  session.store().LockAll();
  if (!session.space()->ordered()) {
    return Error(
        "ERR this namespace does not keep its keys in order; turn that on with NS.SET <name> ORDERED");
  }
  Keyspace* const keyspace = session.space()->keyspace(session.db());
  while (keyspace != nullptr && keyspace->sorted_names() == nullptr) {
    if (!session.worker().dispatcher().nested()) throw NotYet();
    keyspace->SortSome();
  }
  return {};
}

Status Range(Args args, Session& session, Reply& reply) {
  const RangeQuery query = TRY(RangeQuery::Parse(args, RangeQuery::Of::kKeys));
  TRY(AwaitOrder(session));
  const Reply::Mark start = reply.mark();
  size_t found = 0;
  session.store().WalkInOrder(query.range, query.direction, [&](const Entry& entry) {
    reply.Bulk(entry.name());
    return ++found < query.limit && !reply.overflowed();
  });
  reply.ArrayAt(start, found);
  return {};
}

Status DeleteRange(Args args, Session& session, Reply& reply) {
  ByteRange range = TRY(ToByteRange(args[0], args[1]));
  TRY(AwaitOrder(session));
  int64_t deleted = 0;
  for (std::vector<std::string> names;; names.clear()) {
    session.store().WalkInOrder(range, Direction::kForward, [&](const Entry& entry) {
      names.emplace_back(entry.name());
      return names.size() < kKeysDeletedAtOnce;
    });
    if (names.empty()) break;
    for (const std::string& name : names) {
      Key key = session.store().Peek(name);
      deleted += DeleteAndNotify(key) ? 1 : 0;
    }
    range.from = names.back();
  }
  reply.Integer(deleted);
  return {};
}

constexpr Command kCommands[] = {
    {.name = "krange",
     .arity = -3,
     .flags = kReadOnly | kWide,
     .run = Handler::InNamespace(Range),
     .syntax = "<min max | PREFIX prefix> [AFTER key] [REV] [LIMIT count]",
     .summary = "Lists a range of an ordered namespace's keys."},
    {.name = "kdelrange",
     .arity = 3,
     .flags = kWrite | kWide | kOnlyDeletes | kChangesAnyKey,
     .categories = category::kDangerous,
     .run = Handler::InNamespace(DeleteRange),
     .syntax = "<min max | PREFIX prefix>",
     .summary = "Deletes a range of an ordered namespace's keys."},
};

}  // namespace

Family KeyRangeCommands() { return {"generic", category::kKeyspace, kCommands}; }

}  // namespace cairn
