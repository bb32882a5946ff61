// Redis's compact containers, each of which an RDB file holds as one string. Plain values.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "persistence/coding.h"

namespace cairn::rdb {

enum class Container : uint8_t { kListpack, kZiplist, kIntset, kZipmap };

// Gives the elements in order. Any bytes are safe: at the first that do not fit, it ends and clears ok().
class CompactReader {
 public:
  CompactReader(Container container, std::string_view bytes);

  bool ok() const { return ok_ && rest_.ok(); }
  bool done() const { return !ok() || rest_.rest().empty(); }
  // The text of a number is valid until the next call.
  std::string_view Next();
  int64_t NextInteger();

 private:
  // An element is a number unless it has text.
  struct Element {
    int64_t number = 0;
    std::string_view text;
    bool is_text = false;
  };

  Element Read();
  Element ReadListpack();
  Element ReadZiplist();
  Element ReadZipmap();
  Element Text(uint64_t size) { return {.text = rest_.Bytes(size), .is_text = true}; }
  Element Number(size_t bytes);

  Container container_;
  persistence::Decoder rest_;
  bool ok_ = true;
  bool at_value_ = false;
  uint32_t integer_bytes_ = 0;
  std::array<char, 20> digits_{};
};

class ListpackWriter {
 public:
  void Add(std::string_view text);
  void Add(int64_t number);
  // Takes all of the other's elements.
  void Add(const ListpackWriter& other);
  std::string Finish() const;

 private:
  void End(size_t start);

  std::string elements_;
  size_t count_ = 0;
};

}  // namespace cairn::rdb
