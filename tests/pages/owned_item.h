// An item that owns its bytes, for the tests' models.
#pragma once

#include <string>

#include "core/pages/item.h"

namespace cairn {

struct OwnedItem {
  Item view() const { return {key, value, deadline}; }

  std::string key;
  std::string value;
  Deadline deadline = kNever;
};

}  // namespace cairn
