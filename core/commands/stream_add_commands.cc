// Adding entries to a stream: XADD, with the trimming and the idempotent messages that it takes.
#include <xxhash.h>

#include <algorithm>
#include <optional>

#include "core/commands/families.h"
#include "core/commands/stream_syntax.h"
#include "core/types/stream_receipts.h"
#include "core/types/string.h"

namespace cairn {
namespace {

using namespace command_flag;
using namespace key_flag;

// The options that XADD and XTRIM share.
class TrimOptions {
 public:
  // Returns whether the next argument began one.
  Result<bool> Take(Args& args) {
    const bool by_length = args.Take("MAXLEN", 1);
    if (by_length || args.Take("MINID", 1)) {
      TRY(TakeThreshold(args, by_length));
    } else if (args.Take("LIMIT", 1)) {
      limit_ = TRY(args.Int64());
      if (*limit_ < 0) return Error("ERR The LIMIT argument must be >= 0.");
    } else {
      return TakeReferences(args, references_);
    }
    return true;
  }

  Status Check(bool required) const {
    if (limit_.value_or(0) != 0 && !given_) {
      return Error("ERR syntax error, LIMIT cannot be used without specifying a trimming strategy");
    }
    if (required && !given_) return Error("ERR syntax error, XTRIM must be called with a trimming strategy");
    if (limit_ && !approximate_)
      return Error("ERR syntax error, LIMIT cannot be used without the special ~ option");
    return {};
  }

  // Returns how many entries went.
  size_t Apply(Stream& stream) const {
    if (!given_) return 0;
    StreamTrim trim = trim_;
    const References references = references_.value_or(References::kKeep);
    trim.whole_batches = approximate_ && references == References::kKeep;
    if (approximate_ && limit_ != 0) trim.limit = limit_.value_or(kDefaultLimit);
    const size_t count = StreamEraser(stream, references).Trim(trim);
    if (count > 0) stream.items().Notify("xtrim");
    return count;
  }

 private:
  static constexpr int64_t kDefaultLimit = 100 * Stream::kBatchEntries;

  Status TakeThreshold(Args& args, bool by_length) {
    if (std::exchange(given_, true)) {
      return Error("ERR syntax error, MAXLEN and MINID options at the same time are not compatible");
    }
    approximate_ = args.Take("~", 1);
    if (!approximate_) args.Take("=", 1);
    if (by_length) {
      const int64_t length = TRY(args.Int64());
      if (length < 0) return Error("ERR The MAXLEN argument must be >= 0.");
      trim_.max_length = length;
    } else {
      trim_.min_id = TRY(ToStreamId(args.Next()));
    }
    return {};
  }

  bool given_ = false;
  bool approximate_ = false;
  StreamTrim trim_;
  std::optional<int64_t> limit_;
  std::optional<References> references_;
};

// What XADD was told of the new id. A part that is missing is the server's to choose.
struct WantedId {
  std::optional<uint64_t> millis;
  std::optional<uint64_t> sequence;
};

Result<WantedId> ToWantedId(std::string_view text) {
  if (text == "*") return WantedId();
  const bool open = text.ends_with("-*") && text.find('-') == text.size() - 2;
  const StreamId id = TRY(ToStreamId(text.substr(0, text.size() - (open ? 2 : 0))));
  return WantedId{id.millis, open ? std::nullopt : std::optional(id.sequence)};
}

Result<StreamId> ChooseId(const WantedId& wanted, StreamId last, Deadline now) {
  const std::optional<StreamId> next = last.Next();
  if (!next) return Error("ERR The stream has exhausted the last possible ID, unable to add more items");
  if (!wanted.millis) return std::max(*next, StreamId{static_cast<uint64_t>(now), 0});
  const StreamId id{*wanted.millis,
                    wanted.sequence.value_or(*wanted.millis == next->millis ? next->sequence : 0)};
  if (id <= last)
    return Error("ERR The ID specified in XADD is equal or smaller than the target stream top item");
  return id;
}

// Takes IDMP or IDMPAUTO. The second leaves the message's name empty.
Result<bool> TakeMessage(Args& args, std::optional<StreamReceipts::Message>& message) {
  const bool named = args.Take("IDMP", 2);
  if (!named && !args.Take("IDMPAUTO", 1)) return false;
  if (message) return Error("ERR syntax error, IDMP/IDMPAUTO specified multiple times");
  message = {.producer = args.Next()};
  if (message->producer.empty()) {
    return Error::Format("ERR syntax error, {} requires a non-empty producer ID",
                         named ? "IDMP" : "IDMPAUTO");
  }
  if (named) message->name = args.Next();
  if (named && message->name.empty())
    return Error("ERR syntax error, IDMP requires a non-empty idempotent ID");
  return true;
}

// The same for the same pairs in any order. It is stored, so it is part of the data format.
XXH128_hash_t DigestOf(std::span<const std::string_view> words) {
  XXH128_hash_t sum{};
  for (size_t i = 0; i < words.size(); i += 2) {
    const uint64_t seed = XXH3_64bits(words[i].data(), words[i].size());
    const XXH128_hash_t pair = XXH3_128bits_withSeed(words[i + 1].data(), words[i + 1].size(), seed);
    sum.low64 += pair.low64;
    sum.high64 += pair.high64;
  }
  return sum;
}

struct AddOptions {
  bool creates = true;
  TrimOptions trim;
  std::optional<StreamReceipts::Message> message;
  WantedId id;
};

// Leaves the fields and values.
Status TakeAddOptions(Args& args, bool is_mirrored, AddOptions& options) {
  while (!args.empty()) {
    if (args.Take("NOMKSTREAM")) {
      options.creates = false;
    } else if (args[0] == "*" ||
               (!TRY(options.trim.Take(args)) && !TRY(TakeMessage(args, options.message)))) {
      options.id = TRY(ToWantedId(args.Next()));
      break;
    }
  }
  if (options.message && options.id.millis && !is_mirrored) {
    return Error("ERR syntax error, IDMP/IDMPAUTO can be used only with auto-generated IDs");
  }
  TRY(options.trim.Check(/*required=*/false));
  if (args.empty() || args.size() % 2 != 0) return WrongArity("xadd");
  if (options.id.millis == 0 && options.id.sequence == 0) {
    return Error("ERR The ID specified in XADD must be greater than 0-0");
  }
  size_t bytes = 0;
  for (const std::string_view word : args.rest()) bytes += word.size();
  if (bytes > kMaxStringBytes) return Error("ERR Elements are too large to be stored");
  return {};
}

Status XAdd(Args args, Transaction& store, Reply& reply) {
  const std::string_view key = args.Next();
  AddOptions options;
  TRY(TakeAddOptions(args, store.mirrors(), options));
  Stream stream = TRY(Stream::Open(store, key));
  if (!options.creates && !stream.exists()) {
    reply.Null();
    return {};
  }
  std::optional<StreamReceipts> receipts;
  XXH128_hash_t digest{};
  if (options.message) {
    if (options.message->name.empty()) {
      digest = DigestOf(args.rest());
      options.message->name = io::BytesOf(digest);
    }
    const std::optional<StreamId> earlier = receipts.emplace(stream).Find(*options.message);
    // Redis has decided: it passes on a new message with its id, and a duplicate with a star.
    if (store.mirrors() ? !options.id.millis : earlier.has_value()) {
      receipts->CountDuplicate();
      WriteId(earlier.value_or(StreamId()), reply);
      return {};
    }
  }
  const StreamId id = TRY(ChooseId(options.id, stream.header().last_id, store.now()));

  stream.Append(id, args.rest());
  if (receipts) receipts->Add(*options.message, id);
  stream.items().Notify("xadd");
  options.trim.Apply(stream);
  WriteId(id, reply);
  return {};
}

Status XTrim(Args args, Transaction& store, Reply& reply) {
  const std::string_view key = args.Next();
  TrimOptions trim;
  while (!args.empty()) {
    if (!TRY(trim.Take(args))) return kSyntaxError;
  }
  TRY(trim.Check(/*required=*/true));
  Stream stream = TRY(Stream::Open(store, key));
  WriteCount(trim.Apply(stream), reply);
  return {};
}

Status XCfgSet(Args args, Transaction& store, Reply& reply) {
  struct Limit {
    std::string_view name;
    int64_t most;
    std::string_view unit;
    std::optional<int64_t> value;
  };
  Stream stream = TRY(OpenExistingStream(store, args.Next()));
  if (args.empty()) return Error("ERR At least one parameter must be specified");
  Limit seconds{"IDMP-DURATION", 86400, "seconds"};
  Limit size{"IDMP-MAXSIZE", 10000, "entries"};
  while (!args.empty()) {
    Limit& limit = IsWord(args[0], seconds.name) ? seconds : size;
    if (!args.Take(limit.name, 1)) return kSyntaxError;
    if (limit.value) return Error::Format("ERR {} specified multiple times", limit.name);
    limit.value = TRY(args.Int64());
    if (*limit.value < 1 || *limit.value > limit.most) {
      return Error::Format("ERR {} must be between 1 and {} {}", limit.name, limit.most, limit.unit);
    }
  }

  StreamReceipts receipts(stream);
  receipts.Configure(seconds.value.value_or(receipts.state().seconds),
                     size.value.value_or(receipts.state().per_producer));
  reply.Ok();
  return {};
}

Status XIdmpRecord(Args args, Transaction& store, Reply& reply) {
  Stream stream = TRY(OpenExistingStream(store, args.Next()));
  const StreamReceipts::Message message{args[0], args[1]};
  const StreamId id = TRY(ToStreamId(args[2]));
  if (message.producer.empty()) return Error("ERR producer ID must be non-empty");
  if (message.name.empty()) return Error("ERR idempotent ID must be non-empty");
  if (!stream.Find(id)) return Error("ERR No such message in stream");
  StreamReceipts receipts(stream);
  const std::optional<StreamId> earlier = receipts.Find(message);
  if (earlier && *earlier != id)
    return Error("ERR IID already exists for this producer with a different stream ID");

  if (!earlier) receipts.Add(message, id);
  reply.Ok();
  return {};
}

constexpr Command kCommands[] = {
    {.name = "xadd",
     .arity = -5,
     .flags = kWrite | kDenyOom | kFast,
     .keys = {Keys::At(1, kRW | kUpdate)},
     .run = XAdd,
     .syntax = "key [NOMKSTREAM] [KEEPREF | DELREF | ACKED] [IDMPAUTO pid | IDMP pid iid] [<MAXLEN | MINID> "
               "[= | ~] threshold [LIMIT count]] <* | id> field value [field value ...]",
     .summary = "Appends an entry to a stream."},
    {.name = "xtrim",
     .arity = -4,
     .flags = kWrite | kOnlyDeletes,
     .keys = {Keys::At(1, kRW | kDelete)},
     .run = XTrim,
     .syntax = "key <MAXLEN | MINID> [= | ~] threshold [LIMIT count] [KEEPREF | DELREF | ACKED]",
     .summary = "Deletes a stream's oldest entries."},
    {.name = "xcfgset",
     .arity = -2,
     .flags = kWrite | kFast,
     .keys = {Keys::At(1, kRW | kUpdate)},
     .run = XCfgSet,
     .syntax = "key [IDMP-DURATION idmp-duration] [IDMP-MAXSIZE idmp-maxsize]",
     .summary = "Sets how long and how many idempotent messages a stream remembers."},
    {.name = "xidmprecord",
     .arity = 5,
     .flags = kWrite | kDenyOom | kFast,
     .keys = {Keys::At(1, kRW | kUpdate)},
     .run = XIdmpRecord,
     .syntax = "key pid iid stream-id",
     .summary = "Remembers an entry as a producer's idempotent message."},
};

}  // namespace

Family StreamAddCommands() { return {"stream", category::kStream, kCommands}; }

}  // namespace cairn
