// The expression language of Redis's VSIM FILTER, as in `.tier == "gold" and .year > 2020`.
//
// A record passes if it has every field that the expression names, and the result is true. A filter
// points into the text that it was compiled from, and one thread uses it at a time.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/search/filter/value.h"

namespace cairn::search {

class Filter {
 public:
  enum class Op : uint8_t {
    kConstant,
    kField,
    kOpen,
    kOr,
    kAnd,
    kEqual,
    kUnequal,
    kLess,
    kAtMost,
    kGreater,
    kAtLeast,
    kIn,
    kAdd,
    kSubtract,
    kMultiply,
    kDivide,
    kRemainder,
    kPower,
    kNot,
  };

  static std::optional<Filter> Compile(std::string_view text);

  // A JSON object's top-level fields.
  bool PassesJson(std::string_view json);
  // Fields that are all strings, such as a hash's. Each need last only until the next is asked for.
  bool PassesFields(absl::FunctionRef<std::optional<std::string_view>(std::string_view name)> field);

 private:
  class Compiler;
  struct Step {
    Op op;
    size_t operand = 0;  // The number of a constant or a field.
  };

  bool Evaluate();

  std::vector<Step> steps_;  // In postfix order.
  std::vector<Value> constants_;
  std::vector<std::string_view> field_names_;

  std::vector<Value> fields_;
  std::vector<std::string> field_texts_;
  std::vector<Value> results_;  // By step.
  std::vector<const Value*> stack_;
};

}  // namespace cairn::search
