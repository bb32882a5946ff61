// Which of a command's arguments are keys, and what it does with them, in the terms of Redis's key
// specifications. Locking, access control and COMMAND all read this one description.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "absl/functional/function_ref.h"

namespace cairn {

// A whole request, with the command's name first.
using Argv = std::span<const std::string_view>;

using KeyFlags = uint16_t;
namespace key_flag {
// Exactly one of these four...
inline constexpr KeyFlags kRO = 1 << 0;
inline constexpr KeyFlags kRW = 1 << 1;
inline constexpr KeyFlags kOW = 1 << 2;
inline constexpr KeyFlags kRM = 1 << 3;
// ...and any of these.
inline constexpr KeyFlags kAccess = 1 << 4;
inline constexpr KeyFlags kUpdate = 1 << 5;
inline constexpr KeyFlags kInsert = 1 << 6;
inline constexpr KeyFlags kDelete = 1 << 7;
inline constexpr KeyFlags kVariable = 1 << 8;  // Options may ask for less than these flags say.
inline constexpr KeyFlags kIncomplete = 1 << 9;
}  // namespace key_flag

using KeyVisitor = absl::FunctionRef<void(size_t index, KeyFlags flags)>;

struct Keys {
  enum class Kind : uint8_t { kNone, kRange, kCounted, kCustom };
  using Finder = void (*)(Argv argv, KeyVisitor visit);

  static constexpr Keys At(int16_t index, KeyFlags flags) { return Range(index, 0, 1, flags); }
  // `last` counts from `first`, or back from the end if it is negative.
  static constexpr Keys Range(int16_t first, int16_t last, int16_t step, KeyFlags flags) {
    return {.kind = Kind::kRange, .flags = flags, .first = first, .last = last, .step = step};
  }
  // The argument at `index` says how many keys follow it.
  static constexpr Keys Counted(int16_t index, int16_t step, KeyFlags flags) {
    return {.kind = Kind::kCounted, .flags = flags, .first = index, .step = step};
  }
  // After the first `keyword` at or past `from`: one key, or with `share` the first 1/share of the rest.
  static constexpr Keys After(std::string_view keyword, int16_t from, int16_t share, KeyFlags flags) {
    const int16_t last = share == 0 ? 0 : -1;
    return {.kind = Kind::kRange,
            .flags = flags,
            .first = from,
            .last = last,
            .share = share,
            .keyword = keyword};
  }
  static constexpr Keys Custom(Finder finder, KeyFlags flags) {
    return {.kind = Kind::kCustom, .flags = flags, .finder = finder};
  }

  // Returns false if the arguments do not fit. The handler then refuses them before it opens a key.
  bool ForEach(Argv argv, KeyVisitor visit) const;

  Kind kind = Kind::kNone;
  KeyFlags flags = 0;
  int16_t first = 0;
  int16_t last = 0;
  int16_t step = 1;
  int16_t share = 0;
  std::string_view keyword;
  Finder finder = nullptr;
};

}  // namespace cairn
