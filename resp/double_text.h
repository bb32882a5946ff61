// The text that Redis gives a double, made with no allocation.
#pragma once

#include <array>
#include <cstddef>
#include <string_view>

namespace cairn::resp {

// Digits that read back exactly, laid out plainly unless that takes many zeros.
class DoubleText {
 public:
  explicit DoubleText(double value);

  std::string_view view() const { return {text_.data(), size_}; }

 private:
  std::array<char, 32> text_;
  size_t size_;
};

}  // namespace cairn::resp
