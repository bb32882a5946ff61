// Numbers side by side in an item's value, little-endian.
#pragma once

#include <string>
#include <string_view>

#include "io/bytes.h"

namespace cairn::search {

template <typename... Numbers>
std::string Pack(const Numbers&... numbers) {
  std::string bytes;
  (bytes.append(io::BytesOf(numbers)), ...);
  return bytes;
}

// Returns the bytes that follow them.
template <typename... Numbers>
std::string_view Unpack(std::string_view bytes, Numbers&... numbers) {
  ((numbers = io::Load<Numbers>(bytes.data()), bytes.remove_prefix(sizeof(Numbers))), ...);
  return bytes;
}

}  // namespace cairn::search
