// The crash simulator. A seed fixes the settings, the commands, the interleaving and the faults.
//
// Clients load the real server until a fault ends it. It recovers, perhaps through more faults, and
// what it then holds is judged against the history. That is done a few times over.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace cairn::test {

// How often each thing happened, to show that the runs reach what they are meant to.
struct Coverage {
  enum Event : uint8_t {
    kOperations,
    kCheckpoints,
    kCleanings,
    kSpills,
    kExpiries,
    kUndoings,
    kUndoingsInCheckpoint,
    kDiskFullRefusals,
    kDiskFillings,
    kPowerCuts,
    kKills,
    kFailedWrites,
    kFailedSyncs,
    kCleanStops,
    kCrashesInCheckpoint,
    kCrashesInCleaning,
    kCrashesInRecovery,
    kLostOperations,
    kFlippedBits,
    kDamageErrors,
    kDamageRefusals,
    kEvents,
  };
  static constexpr std::array<std::string_view, kEvents> kNames = {"operations",
                                                                   "checkpoints",
                                                                   "cleanings",
                                                                   "values spilled",
                                                                   "keys and fields expired",
                                                                   "transactions undone",
                                                                   "undone in a checkpoint",
                                                                   "refusals for a full disk",
                                                                   "disks filled from outside",
                                                                   "power cuts",
                                                                   "kills",
                                                                   "failed writes",
                                                                   "failed syncs",
                                                                   "clean stops",
                                                                   "crashes in a checkpoint",
                                                                   "crashes while cleaning",
                                                                   "crashes in recovery",
                                                                   "unpromised operations lost",
                                                                   "bits flipped",
                                                                   "errors for damage",
                                                                   "refusals to start for damage"};

  std::string ToString() const;

  std::array<uint64_t, kEvents> counts{};
};

struct SimulationOptions {
  uint64_t seed = 0;
  bool trace = false;
  // For showing that the simulator notices: see io::sim::Disk::IgnoreSyncs().
  std::function<bool(std::string_view path)> ignored_syncs;
};

absl::Status Simulate(const SimulationOptions& options, Coverage& coverage);

}  // namespace cairn::test
