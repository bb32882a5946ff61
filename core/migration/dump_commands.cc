#include "core/migration/dump_commands.h"

#include <optional>
#include <string>
#include <vector>

#include "core/migration/peer.h"
#include "core/rdb/payload.h"
#include "core/rdb/value_reader.h"
#include "core/rdb/value_writer.h"
#include "core/server/worker.h"
#include "core/types/hash.h"
#include "core/types/overwrite.h"

namespace cairn {
namespace {

using namespace command_flag;
using namespace key_flag;

// No argument may be longer, so no server would take it back.
constexpr uint64_t kMaxDumpedBytes = uint64_t{1} << 30;

// Nothing for a missing key.
Result<std::optional<std::string>> PayloadOf(const Key& key, rdb::FormatVersion least_version) {
  if (key.exists() && key.type() == Type::kHash) Hash(key).Settled();
  if (!key.exists()) return std::nullopt;
  if (key.entry()->data_bytes() > kMaxDumpedBytes) return Error("ERR a value of over 1 GB cannot be dumped");
  if (!rdb::CanHold(key)) return Error::Format("ERR this {} cannot be dumped", TypeName(key.type()));
  rdb::Output out(/*compresses=*/true);
  out.Require(least_version);
  rdb::WriteValue(key, std::nullopt, out);
  return std::string(rdb::Payload::Seal(out));
}

Status Dump(Args args, Transaction& store, Reply& reply) {
  reply.BulkOrNull(TRY(PayloadOf(store.Open(args.Next()), rdb::kRedis88)));
  return {};
}

// Returns whether the payload holds a value.
bool ReadPayload(const rdb::Payload& payload, Deadline deadline, Key* key) {
  rdb::Input in(payload.body);
  rdb::ValueReader reader(in, payload.version);
  reader.Begin(in.Fixed<rdb::Tag>(), deadline);
  while (reader.ReadPart(key)) {
  }
  return in.ok() && !reader.was_empty();
}

struct RestoreOptions {
  static Result<RestoreOptions> Parse(Args args);

  bool replaces = false;
  bool absolute = false;
  std::optional<int64_t> idle_seconds;
  std::optional<int64_t> uses;
};

Result<RestoreOptions> RestoreOptions::Parse(Args args) {
  RestoreOptions options;
  while (!args.empty()) {
    if (args.Take("REPLACE")) {
      options.replaces = true;
    } else if (args.Take("ABSTTL")) {
      options.absolute = true;
    } else if (!options.uses && args.Take("IDLETIME", 1)) {
      options.idle_seconds = TRY(args.Int64());
      if (*options.idle_seconds < 0) return Error("ERR Invalid IDLETIME value, must be >= 0");
    } else if (!options.idle_seconds && args.Take("FREQ", 1)) {
      options.uses = TRY(args.Int64());
      if (*options.uses < 0 || *options.uses > 255)
        return Error("ERR Invalid FREQ value, must be >= 0 and <= 255");
    } else {
      return kSyntaxError;
    }
  }
  return options;
}

Status Restore(Args args, Transaction& store, Reply& reply) {
  const RestoreOptions options = TRY(RestoreOptions::Parse(Args(args.rest().subspan(3))));
  Key key = store.Open(args.Next());
  if (key.exists() && !options.replaces) return Error("BUSYKEY Target key name already exists.");
  const int64_t time = TRY(args.Int64());
  if (time < 0) return Error("ERR Invalid TTL value, must be >= 0");
  const Deadline base = options.absolute ? 0 : store.now();
  const Deadline deadline = time == 0 ? kNever : base + std::min(time, kNever - 1 - base);
  const rdb::Payload payload = TRY(rdb::Payload::Open(args.Next()));
  if (!ReadPayload(payload, deadline, nullptr)) return Error("ERR Bad data format");

  reply.Ok();
  if (store.IsDue(deadline)) {
    DeleteAndNotify(key);
    return {};
  }
  const std::optional<Type> old = TypeOf(key);
  key.Delete();
  CHECK(ReadPayload(payload, deadline, &key));
  if (options.uses) key.set_mark(key.mark().WithUses(*options.uses));
  if (options.idle_seconds)
    key.set_mark(key.mark().WithIdleSeconds(*options.idle_seconds, store.now() / 1000));
  key.Notify(EventClass::kGeneric, "restore");
  NotifyOverwrite(key, old);
  return {};
}

constexpr size_t kKeyArgument = 3;
constexpr size_t kFirstMigrateOption = 6;

struct MigrateOptions {
  static Result<MigrateOptions> Parse(Argv rest);

  bool copies = false;
  bool replaces = false;
  Argv credentials;
  std::optional<Argv> keys;
};

Result<MigrateOptions> MigrateOptions::Parse(Argv rest) {
  MigrateOptions options;
  for (Args args(rest); !args.empty();) {
    if (args.Take("COPY")) {
      options.copies = true;
    } else if (args.Take("REPLACE")) {
      options.replaces = true;
    } else if (args.Take("AUTH", 1)) {
      options.credentials = args.Next(1);
    } else if (args.Take("AUTH2", 2)) {
      options.credentials = args.Next(2);
    } else if (args.Take("KEYS")) {
      options.keys = args.Next(args.size());
    } else {
      return kSyntaxError;
    }
  }
  return options;
}

constexpr KeyFlags kMigrated = kRW | kAccess | kDelete;

void FindMigratedKeys(Argv argv, KeyVisitor visit) {
  const Result<MigrateOptions> options = MigrateOptions::Parse(argv.subspan(kFirstMigrateOption));
  if (!options.ok() || !(*options).keys) return visit(kKeyArgument, kMigrated);
  for (size_t i = argv.size() - (*options).keys->size(); i < argv.size(); ++i) visit(i, kMigrated);
}

// As in Redis, it holds its keys, and here its worker, until the target has answered.
Status Migrate(Args args, Session& session, Reply& reply) {
  Transaction& store = session.store();
  const MigrateOptions options = TRY(MigrateOptions::Parse(args.rest().subspan(kFirstMigrateOption - 1)));
  if (options.keys && !args[2].empty()) {
    return Error("ERR When using MIGRATE KEYS option, the key argument must be set to the empty string");
  }
  const int64_t timeout = TRY(ToInt64(args[4]));
  TRY(ToInt64(args[3]));
  std::vector<std::pair<Key, std::string>> found;
  for (const std::string_view name : options.keys.value_or(args.rest().subspan(2, 1))) {
    const Key key = store.Open(name);
    if (auto payload = TRY(PayloadOf(key, rdb::kRedis72))) found.emplace_back(key, *std::move(payload));
  }
  if (found.empty()) {
    reply.Simple("NOKEY");
    return {};
  }

  const TlsConfig& tls = session.worker().config().tls;
  auto target = Peer::Connect({.host = std::string(args[0]),
                               .port = resp::ParseInteger(args[1]).value_or(0),
                               .tls = tls.for_migration ? tls.outgoing : nullptr},
                              std::chrono::milliseconds(timeout > 0 ? timeout : 1000));
  if (!target.ok()) return Error("IOERR error or timeout connecting to the client");
  std::optional<std::string> refusal;
  const auto is_accepted = [&]() -> Result<bool> {
    const absl::Status answer = target->Receive().status();
    if (absl::IsUnavailable(answer)) return Error("IOERR error or timeout reading to target instance");
    if (!answer.ok() && !refusal) refusal = std::string(answer.message());
    return answer.ok();
  };
  // Each waits for its answer, or the keys could land in another database or with another user.
  if (!options.credentials.empty()) {
    target->Send({"AUTH"}, options.credentials);
    TRY(is_accepted());
  }
  if (!refusal) {
    target->Send({"SELECT", args[3]});
    TRY(is_accepted());
  }
  if (refusal) found.clear();
  constexpr std::string_view kReplace[] = {"REPLACE"};
  for (const auto& [key, payload] : found) {
    const Deadline left = key.deadline() == kNever ? 0 : std::max<Deadline>(key.deadline() - store.now(), 1);
    target->Send({"RESTORE", key.name(), std::to_string(left), payload},
                 options.replaces ? kReplace : Argv());
  }
  for (auto& [key, payload] : found) {
    if (TRY(is_accepted()) && !options.copies) DeleteAndNotify(key);
  }
  if (refusal) return Error::Format("ERR Target instance replied with error: {}", *refusal);
  reply.Ok();
  return {};
}

constexpr Command kCommands[] = {
    {.name = "dump",
     .arity = 2,
     .flags = kReadOnly,
     .keys = {Keys::At(1, kRO | kAccess)},
     .run = Dump,
     .syntax = "key",
     .summary = "Gives a value in Redis's serial form."},
    {.name = "restore",
     .arity = -4,
     .flags = kWrite | kDenyOom,
     .categories = category::kDangerous,
     .keys = {Keys::At(1, kOW | kUpdate)},
     .run = Restore,
     .syntax = "key ttl serialized-value [REPLACE] [ABSTTL] [IDLETIME seconds] [FREQ frequency]",
     .summary = "Makes a key from what DUMP gave, here or in Redis or Valkey."},
    {.name = "migrate",
     .arity = -6,
     .flags = kWrite | kOnlyDeletes,
     .categories = category::kDangerous,
     .keys = {Keys::Custom(FindMigratedKeys, kMigrated)},
     .run = Handler::WholeServer(Migrate),
     .syntax =
         "host port key destination-db timeout [COPY] [REPLACE] [AUTH password | AUTH2 username password] "
         "[KEYS key [key ...]]",
     .summary = "Moves keys to another server."},
};

}  // namespace

Family DumpCommands() { return {"generic", category::kKeyspace, kCommands}; }

}  // namespace cairn
