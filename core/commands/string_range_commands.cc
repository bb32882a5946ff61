// Reading and writing parts of strings.
#include "core/commands/families.h"
#include "core/commands/index_range.h"
#include "core/types/string.h"

namespace cairn {
namespace {

using namespace command_flag;
using namespace key_flag;

Status StrLen(Args args, Transaction& store, Reply& reply) {
  reply.Integer(static_cast<int64_t>(StringSize(TRY(OpenString(store, args.Next())))));
  return {};
}

Status Append(Args args, Transaction& store, Reply& reply) {
  Key key = TRY(OpenString(store, args.Next()));
  const std::string_view bytes = args.Next();
  const size_t old_size = StringSize(key);
  const size_t size = TRY(SizeAfterWrite(old_size, old_size, bytes));
  key.Patch(size, old_size, bytes);
  key.Notify(EventClass::kString, "append");
  reply.Integer(static_cast<int64_t>(size));
  return {};
}

Status SetRange(Args args, Transaction& store, Reply& reply) {
  const std::string_view name = args.Next();
  const int64_t offset = TRY(args.Int64());
  if (offset < 0) return Error("ERR offset is out of range");
  const std::string_view bytes = args.Next();
  Key key = TRY(OpenString(store, name));
  size_t size = StringSize(key);
  if (!bytes.empty()) {
    size = TRY(SizeAfterWrite(size, offset, bytes));
    key.Patch(size, offset, bytes);
    key.Notify(EventClass::kString, "setrange");
  }
  reply.Integer(static_cast<int64_t>(size));
  return {};
}

Status GetRange(Args args, Transaction& store, Reply& reply) {
  const std::string_view name = args.Next();
  const int64_t start = TRY(args.Int64());
  const int64_t stop = TRY(args.Int64());
  const std::string_view bytes = TRY(OpenString(store, name)).Bytes();
  const IndexRange range =
      start < 0 && start > stop ? IndexRange() : ClampStringRange(start, stop, bytes.size());
  reply.Bulk(bytes.substr(range.first, range.count));
  return {};
}

constexpr Command kCommands[] = {
    {.name = "append",
     .arity = 3,
     .flags = kWrite | kDenyOom | kFast,
     .keys = {Keys::At(1, kRW | kInsert)},
     .run = Append,
     .syntax = "key value",
     .summary = "Adds bytes to the end of a string."},
    {.name = "getrange",
     .arity = 4,
     .flags = kReadOnly,
     .keys = {Keys::At(1, kRO | kAccess)},
     .run = GetRange,
     .syntax = "key start end",
     .summary = "Reads part of a string."},
    {.name = "setrange",
     .arity = 4,
     .flags = kWrite | kDenyOom,
     .keys = {Keys::At(1, kRW | kUpdate)},
     .run = SetRange,
     .syntax = "key offset value",
     .summary = "Writes over part of a string, padding it with zeros."},
    {.name = "strlen",
     .arity = 2,
     .flags = kReadOnly | kFast | kNameOnly,
     .keys = {Keys::At(1, kRO)},
     .run = StrLen,
     .syntax = "key",
     .summary = "Counts a string's bytes."},
    {.name = "substr",
     .arity = 4,
     .flags = kReadOnly,
     .keys = {Keys::At(1, kRO | kAccess)},
     .run = GetRange,
     .syntax = "key start end",
     .summary = "Reads part of a string, as GETRANGE does."},
};

}  // namespace

Family StringRangeCommands() { return {"string", category::kString, kCommands}; }

}  // namespace cairn
