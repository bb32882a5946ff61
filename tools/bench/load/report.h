// Formats a finished run for people and for programs. Pure functions.
#pragma once

#include <string>

#include "tools/bench/load/session.h"

namespace cairn::bench {

// `probe` may be null.
std::string TextReport(const std::string& server, const Tally& load, const Tally* probe);
std::string JsonReport(const std::string& server, const Tally& load, const Tally* probe);

}  // namespace cairn::bench
