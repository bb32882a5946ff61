#include <fmt/core.h>
#include <gflags/gflags.h>
#include <glog/logging.h>

#include <csignal>
#include <random>

#include "absl/strings/str_split.h"
#include "core/backup/restore.h"
#include "core/repair/salvage.h"
#include "core/server/server.h"

DEFINE_string(host, "127.0.0.1", "");
DEFINE_int32(port, 6379, "");
DEFINE_string(socket, "", "");
DEFINE_string(user, "", "");
DEFINE_bool(tls, false, "");
DEFINE_string(cacert, "", "");
DEFINE_string(cert, "", "");
DEFINE_string(key, "", "");
DEFINE_bool(full, false, "");
DEFINE_string(until, "", "");
DEFINE_string(namespace, "default", "");
DEFINE_uint64(memory_mb, 1024, "");
DECLARE_bool(help);
DECLARE_bool(version);

namespace cairn {
namespace {

constexpr std::string_view kUsage = R"(Usage: cairn-admin VERB ...

Of a live server:
  backup BACKUP [--full]           adds what has changed, or else everything, to the directory BACKUP
  export FILE [--namespace NAME]   writes a namespace as an RDB file that Redis loads

  --host 127.0.0.1  --port 6379  --socket PATH  --user NAME
  --tls  --cacert FILE  --cert FILE  --key FILE
  The password is taken from REDISCLI_AUTH.

Of a backup:
  verify BACKUP                    reads all of it, and shows its times, versions and flushes
  restore BACKUP NEW [--until TIME|VERSION]
                                   makes a store in the empty directory NEW

Of a stopped server's directories, spelled as for --dir, which are not changed:
  check DIR                        reads the whole store and says what is damaged
  salvage DIR NEW                  copies all that can be read into the empty directory NEW

  --memory-mb 1024                 memory for the values of NEW

The exit status is 0 if all is well, 1 if there is damage, and 2 if the work could not be done.
)";

constexpr std::chrono::seconds kPatience(60);
constexpr std::chrono::seconds kProgressInterval(1);

using Arguments = std::span<char* const>;
// The exit status.
using Outcome = absl::StatusOr<int>;

const persistence::Environment& System() {
  static std::random_device entropy;
  static const persistence::Environment environment{
      io::SystemFiles(), io::SystemClock(), io::StartThreadExecutor, uint64_t{entropy()} << 32 | entropy()};
  return environment;
}

void Print(const std::string& line) { fmt::print("{}\n", line); }

bool IsGiven(const char* flag) { return !gflags::GetCommandLineFlagInfoOrDie(flag).is_default; }

void ShowProgress(unsigned percent) {
  static io::Duration shown = io::SystemClock().Steady();
  if (io::SystemClock().Steady() - shown < kProgressInterval) return;
  shown = io::SystemClock().Steady();
  fmt::print(stderr, "{}%\n", percent);
}

absl::StatusOr<Peer> Connect() {
  PeerAddress address{FLAGS_host, FLAGS_port, FLAGS_socket};
  if (FLAGS_tls) {
    address.tls = TRY(io::TlsContext::Load(
        io::TlsContext::Role::kClient,
        {.certificate_file = FLAGS_cert, .key_file = FLAGS_key, .authority_file = FLAGS_cacert}));
  }
  absl::StatusOr<Peer> connected = Peer::Connect(address, kPatience);
  if (!connected.ok()) {
    return absl::UnavailableError(fmt::format(
        "{}: {}", FLAGS_socket.empty() ? fmt::format("{} port {}", FLAGS_host, FLAGS_port) : FLAGS_socket,
        std::string(connected.status().message())));
  }
  Peer server = *std::move(connected);
  if (const char* const password = std::getenv("REDISCLI_AUTH")) {
    server.Send({"AUTH", FLAGS_user.empty() ? "default" : FLAGS_user, password});
    TRY(server.Receive());
  }
  return server;
}

Outcome Backup(Arguments arguments) {
  // A full one comes after an incremental one, so that every moment before it can be restored too.
  for (const bool whole : {false, true}) {
    const std::optional<BackupFile> file =
        TRY(TakeBackup(TRY(Connect()), System().files, arguments[0], whole, ShowProgress));
    Print(file ? fmt::format("{}: {} bytes, up to {} (version {})", file->path, file->size,
                             TimeText(file->summary.last_millis), file->summary.last_version)
               : "Nothing has changed since the last backup");
    if (file && file->summary.is_full != 0 && file->number > 1 && !whole) {
      Print(
          "It is a full backup, because the server's log does not lead on from the last one; see "
          "log-retention");
    }
    if (!FLAGS_full || (file && file->summary.is_full != 0)) break;
  }
  return 0;
}

Outcome Export(Arguments arguments) {
  for (const std::string& line :
       TRY(TakeExport(TRY(Connect()), System().files, FLAGS_namespace, arguments[0], ShowProgress)))
    Print(line);
  Print(fmt::format("Wrote {}", arguments[0]));
  return 0;
}

Outcome Verify(Arguments arguments) {
  const absl::Status status = VerifyBackup(System().files, arguments[0], Print, ShowProgress);
  if (!absl::IsDataLoss(status)) TRY(status);
  Print(status.ok() ? "The backup is whole" : std::string(status.message()));
  return status.ok() ? 0 : 1;
}

Outcome RestoreBackup(Arguments arguments) {
  const RestorePoint until = IsGiven("until") ? TRY(RestorePoint::Parse(FLAGS_until)) : RestorePoint();
  const RestorePoint reached =
      TRY(Restore(System(), {arguments[0], arguments[1], until, FLAGS_memory_mb << 20}, ShowProgress));
  Print(fmt::format("Restored {} as of {} (version {})", arguments[1], TimeText(reached.unix_millis),
                    reached.version));
  return 0;
}

Outcome CheckOrSalvage(Arguments arguments) {
  const std::vector<std::string> directories = absl::StrSplit(arguments[0], ',', absl::SkipEmpty());
  if (directories.empty()) return absl::InvalidArgumentError("DIR is empty");
  const bool checks = arguments.size() == 1;
  const InspectionTotals totals =
      TRY(checks ? Inspect(System(), directories, Print, nullptr)
                 : Salvage(System(), directories, arguments[1], FLAGS_memory_mb << 20, Print));
  Print(fmt::format("{} keys {} whole, {} damaged; {} findings", totals.whole_keys,
                    checks ? "are" : "were saved", totals.damaged_keys, totals.findings));
  return totals.findings == 0 ? 0 : 1;
}

struct Verb {
  std::string_view name;
  size_t arguments;
  Outcome (*run)(Arguments);
};
constexpr Verb kVerbs[] = {{"backup", 1, Backup},        {"export", 1, Export},
                           {"verify", 1, Verify},        {"restore", 2, RestoreBackup},
                           {"check", 1, CheckOrSalvage}, {"salvage", 2, CheckOrSalvage}};

int Run(Arguments words) {
  if (FLAGS_version) {
    Print(fmt::format("Cairn {}", CairnVersion()));
    return 0;
  }
  const auto* const verb = std::find_if(std::begin(kVerbs), std::end(kVerbs), [&](const Verb& known) {
    return words.size() == 1 + known.arguments && words[0] == known.name;
  });
  if (FLAGS_help || verb == std::end(kVerbs)) {
    fmt::print(FLAGS_help ? stdout : stderr, "{}", kUsage);
    return FLAGS_help ? 0 : 2;
  }
  for (const auto& [flag, owner] :
       {std::pair("full", "backup"), std::pair("namespace", "export"), std::pair("until", "restore")}) {
    if (!IsGiven(flag) || verb->name == owner) continue;
    fmt::print(stderr, "cairn-admin: --{} is only for {}\n", flag, owner);
    return 2;
  }
  const Outcome outcome = verb->run(words.subspan(1));
  if (!outcome.ok()) fmt::print(stderr, "cairn-admin: {}\n", std::string(outcome.status().message()));
  return outcome.value_or(2);
}

}  // namespace
}  // namespace cairn

int main(int argc, char** argv) {
  gflags::ParseCommandLineNonHelpFlags(&argc, &argv, /*remove_flags=*/true);
  FLAGS_logtostderr = true;
  google::InitGoogleLogging(argv[0]);
  std::signal(SIGPIPE, SIG_IGN);
  return cairn::Run({argv + 1, argv + argc});
}
