#include "core/introspection/syntax.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "core/commands/text.h"

namespace cairn {
namespace {

using Kind = Argument::Kind;
using Sequence = std::vector<Argument>;

Argument Group(Kind kind, Sequence parts) {
  if (parts.size() == 1) return std::move(parts.front());
  std::string name = parts.empty() ? "" : parts.front().name;
  return {
      .kind = kind, .name = name + (kind == Kind::kChoice ? "-choice" : "-block"), .parts = std::move(parts)};
}

// A leading token becomes part of what follows it.
Argument Block(Sequence parts) {
  if (parts.size() < 2 || parts[0].kind != Kind::kToken || parts[0].optional)
    return Group(Kind::kBlock, std::move(parts));
  const std::string_view token = parts[0].token;
  if (parts.size() == 2 && (parts[1].optional || !parts[1].token.empty()))
    return Group(Kind::kBlock, std::move(parts));
  parts.erase(parts.begin());
  Argument block = Group(Kind::kBlock, std::move(parts));
  block.token = token;
  return block;
}

class Parser {
 public:
  explicit Parser(std::string_view text) : rest_(text) {}

  // Up to a closing bracket or the end.
  std::vector<Sequence> Alternatives() {
    std::vector<Sequence> alternatives(1);
    for (std::string_view word = Next(); !word.empty() && word != "]" && word != ">"; word = Next()) {
      if (word == "|") {
        alternatives.emplace_back();
      } else if (word == "[" || word == "<") {
        AddBracketed(alternatives.back(), /*optional=*/word == "[");
      } else {
        alternatives.back().push_back(Word(word));
      }
    }
    return alternatives;
  }

 private:
  std::string_view Next() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(' '), rest_.size()));
    const std::string_view word = rest_.substr(0, std::max<size_t>(rest_.find_first_of(" []<>|"), 1));
    rest_.remove_prefix(word.size());
    return word;
  }

  static Argument Word(std::string_view word) {
    if (word == "..." || std::any_of(word.begin(), word.end(), absl::ascii_islower))
      return {.name = std::string(word)};
    return {.kind = Kind::kToken, .name = LowerCase(word), .token = word};
  }

  void AddBracketed(Sequence& sequence, bool optional) {
    std::vector<Sequence> alternatives = Alternatives();
    Sequence& last = alternatives.back();
    const bool repeats = !last.empty() && last.back().name == "...";
    if (repeats) last.pop_back();
    if (repeats && alternatives.size() == 1 && Repeat(sequence, last)) return;
    Sequence choices;
    for (Sequence& alternative : alternatives) choices.push_back(Block(std::move(alternative)));
    Argument added = Group(Kind::kChoice, std::move(choices));
    added.optional |= optional;
    if (repeats) added = Repeated(std::move(added));
    sequence.push_back(std::move(added));
  }

  static Argument Repeated(Argument argument) {
    argument.repeats = true;
    argument.repeats_token = !argument.token.empty();
    return argument;
  }

  // If `sequence` ends with `again`, marks that part of it as repeating.
  static bool Repeat(Sequence& sequence, const Sequence& again) {
    if (again.empty() || again.size() > sequence.size()) return false;
    const auto first = sequence.end() - std::ssize(again);
    if (!std::equal(again.begin(), again.end(), first,
                    [](const Argument& a, const Argument& b) { return a.name == b.name; }))
      return false;
    Argument repeated = Repeated(Block(Sequence(first, sequence.end())));
    sequence.erase(first, sequence.end());
    sequence.push_back(std::move(repeated));
    return true;
  }

  std::string_view rest_;
};

}  // namespace

std::vector<Argument> ParseSyntax(std::string_view syntax) {
  std::vector<Sequence> alternatives = Parser(syntax).Alternatives();
  if (alternatives.size() == 1) return std::move(alternatives.front());
  Sequence choices;
  for (Sequence& alternative : alternatives) choices.push_back(Block(std::move(alternative)));
  return {Group(Kind::kChoice, std::move(choices))};
}

}  // namespace cairn
