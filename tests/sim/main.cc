// Runs the crash simulator over a range of seeds.
#include <fmt/core.h>
#include <gflags/gflags.h>
#include <glog/logging.h>

#include <cstdio>

#include "tests/sim/crash/simulation.h"

DEFINE_uint64(first, 1, "The first seed");
DEFINE_uint64(seeds, 1000, "How many seeds to run");
DEFINE_bool(trace, false, "Print every command and fault, and the server's log");

int main(int argc, char** argv) {
  gflags::SetUsageMessage("cairn-sim [--seeds N] [--first S] [--trace]");
  gflags::ParseCommandLineFlags(&argc, &argv, /*remove_flags=*/true);
  FLAGS_minloglevel = FLAGS_trace ? google::GLOG_INFO : google::GLOG_FATAL;
  static uint64_t seed = 0;
  google::InstallFailureSignalHandler();
  google::InstallFailureWriter([](const char* line, size_t size) {
    fmt::print(stderr, "seed {}: {}", seed, std::string_view(line, size));
  });

  cairn::test::Coverage coverage;
  uint64_t failed = 0;
  for (seed = FLAGS_first; seed - FLAGS_first < FLAGS_seeds; ++seed) {
    const absl::Status status = cairn::test::Simulate({.seed = seed, .trace = FLAGS_trace}, coverage);
    if (status.ok()) continue;
    ++failed;
    fmt::print(stderr, "seed {}: {}\n", seed, std::string(status.message()));
  }
  fmt::print("{}{} passed, {} failed\n", coverage.ToString(), FLAGS_seeds - failed, failed);
  return failed == 0 ? 0 : 1;
}
