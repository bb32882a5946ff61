#include <fmt/core.h>
#include <gflags/gflags.h>
#include <glog/logging.h>

#include <random>

#include "absl/strings/str_split.h"
#include "core/repair/salvage.h"

DEFINE_uint64(memory_mb, 1024, "Memory for the new store's values while salvaging");
DECLARE_bool(help);

namespace {

constexpr std::string_view kUsage = R"(Usage: cairn-admin check DIR
       cairn-admin salvage DIR NEW [--memory-mb 1024]

check    reads a stopped server's whole store and says what is damaged.
salvage  copies all that can be read into the empty directory NEW, and lists what could not be.

Neither changes DIR, which is spelled as for cairn-server's --dir.
The exit status is 0 for a sound store, 1 if there is damage, and 2 if the work could not be done.
)";

}  // namespace

int main(int argc, char** argv) {
  gflags::ParseCommandLineNonHelpFlags(&argc, &argv, /*remove_flags=*/true);
  FLAGS_logtostderr = true;
  google::InitGoogleLogging(argv[0]);
  const std::string_view verb = argc > 1 ? argv[1] : "";
  const bool checks = verb == "check" && argc == 3;
  if (FLAGS_help || (!checks && !(verb == "salvage" && argc == 4))) {
    fmt::print(FLAGS_help ? stdout : stderr, "{}", kUsage);
    return FLAGS_help ? 0 : 2;
  }

  std::random_device entropy;
  const cairn::persistence::Environment environment{cairn::io::SystemFiles(), cairn::io::SystemClock(),
                                                    cairn::io::StartThreadExecutor,
                                                    uint64_t{entropy()} << 32 | entropy()};
  const std::vector<std::string> directories = absl::StrSplit(argv[2], ',', absl::SkipEmpty());
  const auto print = [](const std::string& finding) { fmt::print("{}\n", finding); };
  const auto totals = directories.empty() ? absl::InvalidArgumentError("DIR is empty")
                      : checks
                          ? cairn::Inspect(environment, directories, print, nullptr)
                          : cairn::Salvage(environment, directories, argv[3], FLAGS_memory_mb << 20, print);
  if (!totals.ok()) {
    fmt::print(stderr, "cairn-admin: {}\n", std::string(totals.status().message()));
    return 2;
  }
  fmt::print("{} keys {} whole, {} damaged; {} findings\n", totals->whole_keys, checks ? "are" : "were saved",
             totals->damaged_keys, totals->findings);
  return totals->findings == 0 ? 0 : 1;
}
