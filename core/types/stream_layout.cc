#include "core/types/stream_layout.h"

namespace cairn {

ItemSpan StreamKey::SpanIn(const Collection& items) const {
  StreamKey end = *this;
  while (end.bytes_.back() == '\xff') end.bytes_.pop_back();
  end.bytes_.back() = static_cast<char>(end.bytes_.back() + 1);
  const size_t first = items.LowerBound({.key = view()});
  return {first, items.LowerBound({.key = end.view()}) - first};
}

ItemSpan StreamKey::SpanIn(const Collection& items, StreamRange range) const {
  if (range.first > range.last) return {};
  StreamKey begin = *this;
  begin.Append(range.first);
  StreamKey end = *this;
  end.Append(range.last);
  end.bytes_.push_back('\0');
  const size_t first = items.LowerBound({.key = begin.view()});
  return {first, items.LowerBound({.key = end.view()}) - first};
}

void StreamEntry::Encode(uint8_t batch, std::span<const std::string_view> words, std::string& value) {
  size_t size = sizeof batch + persistence::VarintSize(words.size());
  for (const std::string_view word : words) size += persistence::VarintSize(word.size()) + word.size();
  value.resize(size);
  char* at = persistence::PutVarint(io::Store(value.data(), batch), words.size());
  for (const std::string_view word : words) at = io::Copy(persistence::PutVarint(at, word.size()), word);
}

}  // namespace cairn
