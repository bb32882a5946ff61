#include "core/migration/redis_replayer.h"

#include <string>
#include <vector>

#include "core/migration/mirror.h"
#include "core/scripting/scripting.h"
#include "core/server/worker.h"

namespace cairn {
namespace {

constexpr size_t kMaxShownBytes = 128;

absl::Status AsStatus(const Status& status) {
  return status.ok() ? absl::OkStatus() : absl::FailedPreconditionError(std::string(status.error().text()));
}

// An append-only file may have them between commands, and a primary may send empty lines.
bool SkipRemarks(std::string_view& input) {
  while (input.starts_with('#') || input.starts_with('\n') || input.starts_with('\r')) {
    const size_t end = input.find('\n');
    if (end == std::string_view::npos) return false;
    input.remove_prefix(end + 1);
  }
  return !input.empty();
}

}  // namespace

RedisReplayer::RedisReplayer(Worker& worker) : session_(worker, std::make_shared<Client>()) {
  session_.Begin();
  for (const Mode mode : {Mode::kUnauthenticated, Mode::kGuarded, Mode::kConfined}) session_.Set(mode, false);
  session_.Select(worker.server().default_namespace(), 0);
}

void RedisReplayer::Stage() {
  ClearStaging(session_.server(), session_.store());
  session_.Select(session_.store().store().NamespaceById(kDefaultNamespace | kStagingBit), 0);
}

absl::Status RedisReplayer::Adopt() {
  Transaction& transaction = session_.store();
  auto& scripting = Scripting::Of(session_);
  std::vector<std::string> sources;
  for (const auto& [name, library] : scripting.LibrariesOf(*session_.space()).all())
    sources.push_back(library.source);
  session_.Select(session_.server().default_namespace(), session_.db());
  transaction.Select(*session_.space(), 0);
  TRY(AsStatus(scripting.RestoreLibraries(session_, sources, Scripting::Merge::kFlush)));
  for (const KeyspaceId id : KeyspacesToAdopt(transaction.store())) {
    if ((id / kDatabases & ~kAnnexBit) == kDefaultNamespace) transaction.AdoptKeyspace(id, TwinOf(id));
  }
  ClearStaging(session_.server(), transaction);
  return absl::OkStatus();
}

absl::StatusOr<bool> RedisReplayer::ReadSome(rdb::FileReader& reader, const rdb::Input& in) try {
  session_.store().Select(*session_.space(), 0);
  const bool more =
      reader.ReadSome(kMirroredBytesPerStep, session_.store(), [&](std::string_view source) -> Status {
        TRY(Scripting::Of(session_).LoadLibrary(session_, source, /*replace=*/false));
        return {};
      });
  if (!in.ok()) return absl::FailedPreconditionError(reader.Failure());
  return more;
} catch (const PageDamage& damage) {
  return damage.status;
}

absl::StatusOr<std::optional<Argv>> RedisReplayer::Parse(std::string_view& input) {
  using Outcome = resp::RequestParser::Outcome;
  if (!SkipRemarks(input)) return std::nullopt;
  if (!input.starts_with('*')) return absl::FailedPreconditionError("there are bytes that are no command");
  arguments_.Clear();
  const Outcome outcome = parser_.Parse(input, {.max_bulk = INT32_MAX}, arguments_);
  if (outcome == Outcome::kIncomplete) return std::nullopt;
  if (outcome == Outcome::kMalformed || arguments_.size() == 0) {
    return absl::FailedPreconditionError("there is a malformed command: " + parser_.error());
  }
  return arguments_.Slice(0, arguments_.size());
}

absl::StatusOr<bool> RedisReplayer::RunNext(std::string_view& input) {
  std::string_view rest = input.substr(in_transaction_);
  for (;; in_transaction_ = input.size() - rest.size()) {
    const std::optional<Argv> argv = TRY(Parse(rest));
    if (!argv) return false;
    if (in_transaction_ > 0 ? IsWord(argv->front(), "EXEC") : !IsWord(argv->front(), "MULTI")) {
      if (in_transaction_ == 0) TRY(Run(*argv));
      break;
    }
  }
  for (std::string_view inside = input.substr(0, std::exchange(in_transaction_, 0)); !inside.empty();)
    TRY(Run(*TRY(Parse(inside))));
  input = rest;
  return true;
}

absl::Status RedisReplayer::Run(Argv argv) {
  if (IsWord(argv[0], "MULTI") || IsWord(argv[0], "PING")) return absl::OkStatus();
  if (IsWord(argv[0], "REPLCONF")) {
    wants_acknowledgement_ = true;
    return absl::OkStatus();
  }
  const auto failure = [&](std::string_view why) {
    return absl::FailedPreconditionError(
        fmt::format("cannot apply {} {}: {}", resp::Quote(argv[0].substr(0, kMaxShownBytes)),
                    resp::Quote(argv.size() > 1 ? argv[1].substr(0, kMaxShownBytes) : ""),
                    resp::Quote(why.substr(0, 2 * kMaxShownBytes))));
  };
  Dispatcher& dispatcher = session_.worker().dispatcher();
  const Request request = dispatcher.PrepareByRow(argv);
  if (!request.valid) return failure(CommandTable::Misfit(request.command, argv).text());
  const CommandInfo& command = *request.command;
  const bool is_data = command.Has(command_flag::kWrite) || command.has_keys() || command.name == "select" ||
                       command.publishes() || command.name == "script|load";
  if (!is_data || command.run.reaches_whole_server()) return failure("it does not change data");

  Reply reply;
  session_.store().Select(*session_.space(), session_.db());
  TRY(AsStatus(dispatcher.RunNested(session_, request, Origin::kMulti, reply)));
  const std::string_view answer = reply.output().copied();
  return answer.starts_with('-') ? failure(answer.substr(1, answer.size() - 3)) : absl::OkStatus();
}

}  // namespace cairn
