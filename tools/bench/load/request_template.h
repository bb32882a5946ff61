// One or more commands, encoded as RESP once and patched for each request. Immutable once built.
//
// Invariant: every placeholder has a fixed width, so all requests of a template have one size and
// writing one is a copy and a few stores.
//
//   {key}       the request's key number, the same wherever it appears
//   {otherkey}  a new key number at each appearance
//   {item}      the request's item number, drawn independently of its key
//   {value}     value_size bytes of noise
//
// Numbers have 12 digits, or N as in {key:N}. {{ is a literal brace.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tools/bench/load/source.h"

namespace cairn::bench {

using Words = std::vector<std::string>;

// Splits commands at semicolons and words at spaces, except inside single or double quotes.
// Throws Failure on an open quote or an empty command.
std::vector<Words> SplitCommands(std::string_view text);

class RequestTemplate {
 public:
  // Throws Failure on an unknown placeholder, or one too narrow for the numbers of `shape`.
  RequestTemplate(std::string_view text, const DataShape& shape);

  // Writes size() bytes at `out`.
  void Write(uint64_t key, Source& source, char* out) const;

  size_t size() const { return encoded_.size(); }
  uint32_t commands() const { return commands_; }

 private:
  enum class Kind { kKey, kOtherKey, kItem, kValue };
  struct Slot {
    Kind kind;
    size_t offset;
    size_t width;
  };

  static Slot ParsePlaceholder(std::string_view placeholder, const DataShape& shape);
  void AppendWord(std::string_view word, const DataShape& shape);

  std::string encoded_;  // Slots hold '0's.
  std::vector<Slot> slots_;
  uint32_t commands_ = 0;
  bool has_item_ = false;
};

}  // namespace cairn::bench
