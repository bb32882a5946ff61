#include <fmt/core.h>
#include <glog/logging.h>

#include <vector>

#include "core/product/features.h"
#include "core/server/command_line.h"
#include "core/server/process.h"

int main(int argc, char** argv) {
  const std::vector<std::string_view> arguments(argv + 1, argv + argc);
  const std::string_view only = arguments.size() == 1 ? arguments[0] : "";
  if (const bool all = arguments == std::vector<std::string_view>{"--help", "all"};
      all || only == "--help" || only == "-h") {
    fmt::print("{}", cairn::HelpText("cairn-server", all));
    return 0;
  }
  if (only == "--version" || only == "-v") {
    fmt::print("Cairn {} (compatible with Redis {})\n", cairn::CairnVersion(), cairn::kRedisVersion);
    return 0;
  }
  FLAGS_logtostderr = true;
  google::InitGoogleLogging(argv[0]);
  google::InstallFailureSignalHandler();

  const absl::StatusOr<cairn::Config> config = cairn::ParseCommandLine(arguments);
  const absl::Status status = config.ok() ? cairn::RunServer(*config, cairn::AddFeatures) : config.status();
  if (!status.ok()) fmt::print(stderr, "cairn-server: {}\n", std::string(status.message()));
  return status.ok() ? 0 : 1;
}
