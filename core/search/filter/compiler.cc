// Dijkstra's shunting yard, which needs no recursion however deep the parentheses go.
#include <algorithm>
#include <cstdlib>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "core/search/filter/filter.h"

namespace cairn::search {
namespace {

using Op = Filter::Op;

struct Spelling {
  std::string_view text;
  Op op;
};
// Longer ones first.
constexpr Spelling kSpellings[] = {
    {"and", Op::kAnd},   {"not", Op::kNot},     {"or", Op::kOr},      {"in", Op::kIn},
    {"&&", Op::kAnd},    {"||", Op::kOr},       {"==", Op::kEqual},   {"!=", Op::kUnequal},
    {"<=", Op::kAtMost}, {">=", Op::kAtLeast},  {"**", Op::kPower},   {"<", Op::kLess},
    {">", Op::kGreater}, {"+", Op::kAdd},       {"-", Op::kSubtract}, {"*", Op::kMultiply},
    {"/", Op::kDivide},  {"%", Op::kRemainder}, {"!", Op::kNot},      {"(", Op::kOpen},
};

int PrecedenceOf(Op op) {
  if (op == Op::kOpen) return 0;
  if (op <= Op::kAnd) return op == Op::kOr ? 1 : 2;
  if (op <= Op::kIn) return 3;
  if (op <= Op::kSubtract) return 4;
  if (op <= Op::kRemainder) return 5;
  return op == Op::kPower ? 6 : 7;
}

bool IsInName(char byte) { return absl::ascii_isalnum(byte) || byte == '_' || byte == '-'; }

}  // namespace

class Filter::Compiler {
 public:
  explicit Compiler(std::string_view text) : rest_(text) {}

  std::optional<Filter> Run() {
    while (SkipSpaces(), !rest_.empty()) {
      if (!TakeToken()) return std::nullopt;
    }
    if (!Unwind(1) || !waiting_.empty() || depth_ != 1) return std::nullopt;
    filter_.fields_.resize(filter_.field_names_.size());
    filter_.field_texts_.resize(filter_.field_names_.size());
    filter_.results_.resize(filter_.steps_.size());
    return std::move(filter_);
  }

 private:
  void SkipSpaces() { Take(rest_.find_first_not_of(" \t\n\v\f\r")); }
  std::string_view Take(size_t size) {
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(taken.size());
    return taken;
  }
  bool TakeIf(std::string_view text) { return rest_.starts_with(text) && !Take(text.size()).empty(); }

  bool TakeToken() {
    const bool signs =
        !after_operand_ && rest_.size() > 1 && rest_[0] == '-' && absl::ascii_isdigit(rest_[1]);
    after_operand_ = true;
    if (TakeIf("."))
      return AddField(Take(std::find_if_not(rest_.begin(), rest_.end(), IsInName) - rest_.begin()));
    if (TakeIf("null")) return AddConstant(Value());
    if (TakeIf("[")) return AddConstant(TakeList());
    if (TakeIf(")")) return Unwind(1) && !waiting_.empty() && (waiting_.pop_back(), true);
    for (const Spelling& spelling : kSpellings) {
      if (!signs && TakeIf(spelling.text)) return AddOperator(spelling.op);
    }
    return AddConstant(TakeScalar());
  }

  std::optional<Value> TakeScalar() {
    if (rest_.starts_with('"') || rest_.starts_with('\'')) {
      // A backslash keeps the next byte from ending the string, and stays in it.
      for (size_t end = 1; end < rest_.size(); end += rest_[end] == '\\' ? 2 : 1) {
        if (rest_[end] == rest_[0]) return Value::String(Take(end + 1).substr(1, end - 1));
      }
      return std::nullopt;
    }
    const size_t sign = rest_.starts_with('-') ? 1 : 0;
    if (rest_.size() == sign || (sign == 0 && !absl::ascii_isdigit(rest_[0]))) return std::nullopt;
    const std::string digits(Take(rest_.find_first_not_of("0123456789.eE", sign)));
    char* end = nullptr;
    const double number = std::strtod(digits.c_str(), &end);
    return *end == '\0' ? std::optional(Value::Number(number)) : std::nullopt;
  }

  std::optional<Value> TakeList() {
    Value list{.kind = Value::Kind::kList};
    while (SkipSpaces(), !TakeIf("]")) {
      std::optional<Value> item = TakeScalar();
      SkipSpaces();
      if (!item || (!TakeIf(",") && !rest_.starts_with(']'))) return std::nullopt;
      list.items.push_back(*std::move(item));
    }
    return list;
  }

  bool AddConstant(std::optional<Value> value) {
    if (!value) return false;
    filter_.constants_.push_back(*std::move(value));
    return Emit({Op::kConstant, filter_.constants_.size() - 1}, 0);
  }
  bool AddField(std::string_view name) {
    const auto [known, is_new] = field_numbers_.try_emplace(name, field_numbers_.size());
    if (is_new) filter_.field_names_.push_back(name);
    return Emit({Op::kField, known->second}, 0);
  }
  bool AddOperator(Op op) {
    after_operand_ = false;
    if (op != Op::kOpen && !Unwind(PrecedenceOf(op) + (op == Op::kPower ? 1 : 0))) return false;
    waiting_.push_back(op);
    return true;
  }

  bool Unwind(int precedence) {
    for (; !waiting_.empty() && PrecedenceOf(waiting_.back()) >= precedence; waiting_.pop_back()) {
      if (!Emit({waiting_.back()}, waiting_.back() == Op::kNot ? 1 : 2)) return false;
    }
    return true;
  }
  bool Emit(Step step, size_t operands) {
    if (depth_ < operands) return false;
    depth_ = depth_ - operands + 1;
    filter_.steps_.push_back(step);
    return true;
  }

  std::string_view rest_;
  bool after_operand_ = false;
  std::vector<Op> waiting_;
  size_t depth_ = 0;
  absl::flat_hash_map<std::string_view, size_t> field_numbers_;
  Filter filter_;
};

std::optional<Filter> Filter::Compile(std::string_view text) { return Compiler(text).Run(); }

}  // namespace cairn::search
