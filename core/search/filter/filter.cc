#include "core/search/filter/filter.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>

namespace cairn::search {
namespace {

using Kind = Value::Kind;
using Op = Filter::Op;

constexpr size_t kMaxNumberBytes = 255;

// Zero for whatever is not a number or a string that spells one.
double NumberOf(const Value& value) {
  if (value.kind != Kind::kString) return value.number;
  if (value.text.size() > kMaxNumberBytes) return 0;
  const std::string text(value.text);
  char* end = nullptr;
  const double number = std::strtod(text.c_str(), &end);
  return *end == '\0' ? number : 0;
}

bool IsTrue(const Value& value) {
  return value.kind == Kind::kList || value.number != 0 || !value.text.empty();
}

bool AreEqual(const Value& a, const Value& b) {
  if (a.kind == Kind::kNull || b.kind == Kind::kNull) return a.kind == b.kind;
  return a.kind == Kind::kString && b.kind == Kind::kString ? a.text == b.text : NumberOf(a) == NumberOf(b);
}

bool IsIn(const Value& a, const Value& b) {
  if (a.kind == Kind::kString && b.kind == Kind::kString)
    return b.text.find(a.text) != std::string_view::npos;
  return std::any_of(b.items.begin(), b.items.end(), [&](const Value& item) { return AreEqual(a, item); });
}

double Apply(Op op, const Value& a, const Value& b) {
  switch (op) {
    case Op::kNot: return !IsTrue(b);
    case Op::kOr: return IsTrue(a) || IsTrue(b);
    case Op::kAnd: return IsTrue(a) && IsTrue(b);
    case Op::kEqual: return AreEqual(a, b);
    case Op::kUnequal: return !AreEqual(a, b);
    case Op::kIn: return IsIn(a, b);
    case Op::kLess: return NumberOf(a) < NumberOf(b);
    case Op::kAtMost: return NumberOf(a) <= NumberOf(b);
    case Op::kGreater: return NumberOf(a) > NumberOf(b);
    case Op::kAtLeast: return NumberOf(a) >= NumberOf(b);
    case Op::kAdd: return NumberOf(a) + NumberOf(b);
    case Op::kSubtract: return NumberOf(a) - NumberOf(b);
    case Op::kMultiply: return NumberOf(a) * NumberOf(b);
    case Op::kDivide: return NumberOf(a) / NumberOf(b);
    case Op::kRemainder: return std::fmod(NumberOf(a), NumberOf(b));
    default: return std::pow(NumberOf(a), NumberOf(b));
  }
}

}  // namespace

bool Filter::Evaluate() {
  stack_.clear();
  for (size_t i = 0; i < steps_.size(); ++i) {
    const Step step = steps_[i];
    if (step.op == Op::kConstant || step.op == Op::kField) {
      stack_.push_back(&(step.op == Op::kField ? fields_ : constants_)[step.operand]);
      continue;
    }
    const Value& right = *stack_.back();
    if (step.op != Op::kNot) stack_.pop_back();
    results_[i] = Value::Number(Apply(step.op, *stack_.back(), right));
    stack_.back() = &results_[i];
  }
  return IsTrue(*stack_.back());
}

bool Filter::PassesFields(absl::FunctionRef<std::optional<std::string_view>(std::string_view)> field) {
  for (size_t i = 0; i < fields_.size(); ++i) {
    const std::optional<std::string_view> text = field(field_names_[i]);
    if (!text) return false;
    fields_[i] = Value::String(field_texts_[i] = *text);
  }
  return Evaluate();
}

}  // namespace cairn::search
