// Why a run cannot start or go on. Figures from part of a run mean nothing, so only main catches it.
#pragma once

#include <stdexcept>

namespace cairn::bench {

class Failure : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace cairn::bench
