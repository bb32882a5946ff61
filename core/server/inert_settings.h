// Settings of Redis and Valkey that mean nothing here. They are accepted and read back, so that
// configuration files and programs that set them go on working.
#pragma once

#include <vector>

#include "core/server/config.h"

namespace cairn {

void AddInertSettings(std::vector<Setting>& settings);

}  // namespace cairn
