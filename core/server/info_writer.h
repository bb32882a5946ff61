// Collects INFO's sections. The server and each feature add their fields to any of them.
#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <vector>

#include "core/commands/args.h"

namespace cairn {

class InfoWriter {
 public:
  // `wanted` are INFO's arguments.
  explicit InfoWriter(Args wanted);

  // Later fields go to this section. Returns false if it was not asked for.
  bool Section(std::string_view title);

  template <typename Value>
  void Add(std::string_view name, const Value& value) {
    AddLine(fmt::format("{}:{}", name, value));
  }

  std::string Text() const;

 private:
  struct Part {
    std::string_view title;
    bool wanted = false;
    std::string lines;
  };

  void AddLine(std::string line);

  std::vector<Part> parts_;
  Part* current_ = nullptr;
};

}  // namespace cairn
