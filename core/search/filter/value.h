// What a filter's expressions and a record's fields evaluate to.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace cairn::search {

struct Value {
  enum class Kind : uint8_t { kNull, kNumber, kString, kList };

  static Value Number(double number) { return {.kind = Kind::kNumber, .number = number}; }
  static Value String(std::string_view text) { return {.kind = Kind::kString, .text = text}; }

  Kind kind = Kind::kNull;
  double number = 0;
  std::string_view text;
  std::vector<Value> items;
};

}  // namespace cairn::search
