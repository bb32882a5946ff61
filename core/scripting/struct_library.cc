// The struct library: numbers and strings to and from the bytes of a C structure.
#include <algorithm>
#include <bit>
#include <climits>
#include <string>

#include "core/scripting/lua.h"

namespace cairn::lua {
namespace {

constexpr size_t kMaxIntegerBytes = 32;

// Walks a format's fields, keeping track of byte order and alignment.
class Format {
 public:
  Format(lua_State* lua, std::string_view text) : lua_(lua), rest_(text) {}

  bool Next() {
    while (!rest_.empty()) {
      letter = rest_.front();
      rest_.remove_prefix(1);
      switch (letter) {
        case ' ': continue;
        case '<':
        case '>':
        case '=': big_endian_ = letter == '>'; continue;
        case '!':
          alignment_ = Count(8);
          if (!std::has_single_bit(alignment_))
            luaL_error(lua_, "alignment %d is not a power of 2", static_cast<int>(alignment_));
          continue;
        default: size = SizeOfField(); return true;
      }
    }
    return false;
  }

  size_t PaddingAt(size_t offset) const {
    const size_t unit = std::min(size, alignment_);
    return unit == 0 || letter == 'c' ? 0 : (unit - (offset & (unit - 1))) & (unit - 1);
  }
  // Of the field's bytes, the one that holds bits `8 * significance` and up.
  size_t PlaceOf(size_t significance) const { return big_endian_ ? size - 1 - significance : significance; }

  char letter = 0;
  size_t size = 0;

 private:
  size_t Count(size_t otherwise) {
    if (rest_.empty() || rest_.front() < '0' || rest_.front() > '9') return otherwise;
    size_t count = 0;
    for (; !rest_.empty() && rest_.front() >= '0' && rest_.front() <= '9'; rest_.remove_prefix(1)) {
      count = count * 10 + (rest_.front() - '0');
      if (count > INT_MAX) luaL_error(lua_, "integral size overflow");
    }
    return count;
  }

  size_t SizeOfField() {
    switch (letter) {
      case 'b':
      case 'B':
      case 'x': return 1;
      case 'h':
      case 'H': return 2;
      case 'f': return 4;
      case 'l':
      case 'L':
      case 'T':
      case 'd': return 8;
      case 's': return 0;
      case 'c': return Count(1);
      case 'i':
      case 'I':
        if (const size_t bytes = Count(4); bytes <= kMaxIntegerBytes) return bytes;
        return luaL_error(lua_, "integral size is larger than limit of %d",
                          static_cast<int>(kMaxIntegerBytes));
      default: return luaL_argerror(lua_, 1, lua_pushfstring(lua_, "invalid format option '%c'", letter));
    }
  }

  lua_State* lua_;
  std::string_view rest_;
  bool big_endian_ = false;
  size_t alignment_ = 1;
};

uint64_t BitsOf(char letter, double number) {
  if (letter == 'f') return std::bit_cast<uint32_t>(static_cast<float>(number));
  if (letter == 'd') return std::bit_cast<uint64_t>(number);
  if (!(number >= -0x1p63 && number < 0x1p64)) return 0;
  return number < 0 ? static_cast<uint64_t>(static_cast<int64_t>(number)) : static_cast<uint64_t>(number);
}

int Pack(lua_State* lua) {
  std::string bytes;
  int argument = 2;
  for (Format format(lua, CheckText(lua, 1)); format.Next();) {
    bytes.append(format.PaddingAt(bytes.size()), '\0');
    if (format.letter == 'c' || format.letter == 's') {
      const std::string_view text = CheckText(lua, argument++);
      luaL_argcheck(lua, text.size() >= format.size, argument, "string too short");
      bytes.append(format.size == 0 ? text : text.substr(0, format.size))
          .append(format.letter == 's' ? 1 : 0, '\0');
      continue;
    }
    const uint64_t bits = format.letter == 'x' ? 0 : BitsOf(format.letter, luaL_checknumber(lua, argument++));
    const size_t start = bytes.size();
    bytes.resize(start + format.size);
    for (size_t i = 0; i < std::min<size_t>(format.size, 8); ++i)
      bytes[start + format.PlaceOf(i)] = static_cast<char>(bits >> (8 * i));
  }
  Push(lua, bytes);
  return 1;
}

double NumberIn(const Format& format, std::string_view field) {
  const size_t width = std::min<size_t>(format.size, 8);
  uint64_t bits = 0;
  for (size_t i = 0; i < width; ++i)
    bits |= uint64_t{static_cast<uint8_t>(field[format.PlaceOf(i)])} << (8 * i);
  if (format.letter == 'f') return std::bit_cast<float>(static_cast<uint32_t>(bits));
  if (format.letter == 'd') return std::bit_cast<double>(bits);
  if (format.letter < 'a' || width == 0) return static_cast<double>(bits);
  return static_cast<double>(static_cast<int64_t>(bits << (64 - 8 * width)) >> (64 - 8 * width));
}

int Unpack(lua_State* lua) {
  Format format(lua, CheckText(lua, 1));
  const std::string_view bytes = CheckText(lua, 2);
  const lua_Integer first = luaL_optinteger(lua, 3, 1);
  luaL_argcheck(lua, first > 0, 3, "offset must be 1 or greater");
  lua_settop(lua, 2);
  size_t at = first - 1;
  while (format.Next()) {
    luaL_checkstack(lua, 2, "too many results");
    at += format.PaddingAt(at);
    size_t size = format.size;
    if (format.letter == 'c' && size == 0) {
      if (lua_gettop(lua) == 2 || lua_isnumber(lua, -1) == 0)
        luaL_error(lua, "format 'c0' needs a previous size");
      size = lua_tointeger(lua, -1);
      lua_pop(lua, 1);
    }
    luaL_argcheck(lua, at <= bytes.size() && size <= bytes.size() - at, 2, "data string too short");
    if (format.letter == 's') {
      const size_t end = bytes.find('\0', at);
      if (end == std::string_view::npos) luaL_error(lua, "unfinished string in data");
      Push(lua, bytes.substr(at, end - at));
      size = end - at + 1;
    } else if (format.letter == 'c') {
      Push(lua, bytes.substr(at, size));
    } else if (format.letter != 'x') {
      lua_pushnumber(lua, NumberIn(format, bytes.substr(at, size)));
    }
    at += size;
  }
  lua_pushinteger(lua, static_cast<lua_Integer>(at + 1));
  return lua_gettop(lua) - 2;
}

int Size(lua_State* lua) {
  size_t size = 0;
  for (Format format(lua, CheckText(lua, 1)); format.Next(); size += format.PaddingAt(size) + format.size) {
    luaL_argcheck(lua, format.letter != 's', 1, "option 's' has no fixed size");
    luaL_argcheck(lua, format.letter != 'c' || format.size > 0, 1, "option 'c0' has no fixed size");
  }
  lua_pushinteger(lua, static_cast<lua_Integer>(size));
  return 1;
}

}  // namespace

int OpenStruct(lua_State* lua) {
  static constexpr luaL_Reg kFunctions[] = {
      {"pack", Pack}, {"unpack", Unpack}, {"size", Size}, {nullptr, nullptr}};
  lua_newtable(lua);
  luaL_register(lua, nullptr, kFunctions);
  return 1;
}

}  // namespace cairn::lua
