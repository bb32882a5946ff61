#include "tools/bench/load/request_template.h"

#include <fmt/core.h>

#include <array>
#include <charconv>
#include <cstring>

#include "tools/bench/load/failure.h"

namespace cairn::bench {
namespace {

constexpr size_t kDefaultDigits = 12;
constexpr size_t kMostDigits = 1024;

constexpr auto kDigitPairs = [] {
  std::array<std::array<char, 2>, 100> pairs{};
  for (int n = 0; n < 100; ++n) pairs[n] = {static_cast<char>('0' + n / 10), static_cast<char>('0' + n % 10)};
  return pairs;
}();

// Writes backwards from `end`, and leaves the zeros before the number as they are.
void WriteDigits(uint64_t number, char* end) {
  for (; number >= 10; number /= 100) std::memcpy(end -= 2, kDigitPairs[number % 100].data(), 2);
  if (number != 0) end[-1] = static_cast<char>('0' + number);
}

}  // namespace

std::vector<Words> SplitCommands(std::string_view text) {
  std::vector<Words> commands(1);
  bool in_word = false;
  char quote = 0;
  for (const char c : text) {
    if (quote == 0 && (c == ' ' || c == ';')) {
      in_word = false;
      if (c == ';') commands.emplace_back();
      continue;
    }
    if (!in_word) commands.back().emplace_back();
    in_word = true;
    if (quote == 0 && (c == '"' || c == '\'')) {
      quote = c;
    } else if (c == quote) {
      quote = 0;
    } else {
      commands.back().back() += c;
    }
  }
  if (quote != 0) throw Failure(fmt::format("a quote is not closed in \"{}\"", text));
  for (const Words& words : commands) {
    if (words.empty()) throw Failure(fmt::format("a command is empty in \"{}\"", text));
  }
  return commands;
}

RequestTemplate::RequestTemplate(std::string_view text, const DataShape& shape) {
  for (const Words& words : SplitCommands(text)) {
    ++commands_;
    encoded_ += fmt::format("*{}\r\n", words.size());
    for (const std::string& word : words) AppendWord(word, shape);
  }
}

void RequestTemplate::Write(uint64_t key, Source& source, char* out) const {
  std::memcpy(out, encoded_.data(), encoded_.size());
  const uint64_t item = has_item_ ? source.NextItem() : 0;
  for (const Slot& slot : slots_) {
    char* const start = out + slot.offset;
    switch (slot.kind) {
      case Kind::kKey: WriteDigits(key, start + slot.width); break;
      case Kind::kOtherKey: WriteDigits(source.NextKey(), start + slot.width); break;
      case Kind::kItem: WriteDigits(item, start + slot.width); break;
      case Kind::kValue: std::memcpy(start, source.NextValue(), slot.width); break;
    }
  }
}

RequestTemplate::Slot RequestTemplate::ParsePlaceholder(std::string_view placeholder,
                                                        const DataShape& shape) {
  if (placeholder == "value") return {.kind = Kind::kValue, .width = shape.value_size};

  const std::string_view name = placeholder.substr(0, placeholder.find(':'));
  Slot slot = {.kind = Kind::kKey, .width = kDefaultDigits};
  if (name == "otherkey") {
    slot.kind = Kind::kOtherKey;
  } else if (name == "item") {
    slot.kind = Kind::kItem;
  } else if (name != "key") {
    throw Failure(fmt::format("unknown placeholder {{{}}}: use key, otherkey, item or value", placeholder));
  }
  if (name != placeholder) {
    const char* const end = placeholder.data() + placeholder.size();
    const auto [stop, error] = std::from_chars(placeholder.data() + name.size() + 1, end, slot.width);
    if (error != std::errc() || stop != end || slot.width > kMostDigits) {
      throw Failure(fmt::format("the width in {{{}}} must be a number up to {}", placeholder, kMostDigits));
    }
  }
  const uint64_t highest = (slot.kind == Kind::kItem ? shape.items : shape.first_key + shape.keys) - 1;
  if (std::to_string(highest).size() > slot.width) {
    throw Failure(fmt::format("{{{}}} is too narrow for {}", placeholder, highest));
  }
  return slot;
}

void RequestTemplate::AppendWord(std::string_view word, const DataShape& shape) {
  const size_t first_slot = slots_.size();
  std::string body;
  for (size_t at = 0; at < word.size(); ++at) {
    if (word[at] != '{') {
      body += word[at];
    } else if (word.substr(at, 2) == "{{") {
      body += word[at++];
    } else {
      const size_t close = word.find('}', at);
      if (close == std::string_view::npos) throw Failure(fmt::format("a brace is not closed in {}", word));
      Slot& slot = slots_.emplace_back(ParsePlaceholder(word.substr(at + 1, close - at - 1), shape));
      slot.offset = body.size();
      has_item_ |= slot.kind == Kind::kItem;
      body.append(slot.width, '0');
      at = close;
    }
  }
  encoded_ += fmt::format("${}\r\n", body.size());
  for (size_t i = first_slot; i < slots_.size(); ++i) slots_[i].offset += encoded_.size();
  encoded_.append(body).append("\r\n");
}

}  // namespace cairn::bench
