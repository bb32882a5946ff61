// The cmsgpack library: MessagePack without its binary and extension types.
#include <algorithm>
#include <bit>
#include <cmath>
#include <string>
#include <utility>

#include "core/scripting/lua.h"

namespace cairn::lua {
namespace {

// Deeper tables, such as those that hold themselves, are packed as nil.
constexpr int kMaxPackedDepth = 16;
constexpr int kMaxUnpackedDepth = 1000;

enum Tag : uint8_t {
  kFixMap = 0x80,
  kFixArray = 0x90,
  kFixString = 0xa0,
  kNil = 0xc0,
  kFalse = 0xc2,
  kTrue = 0xc3,
  kFloat = 0xca,
  kDouble = 0xcb,
  kUnsigned8 = 0xcc,  // The wider forms of each kind follow it.
  kSigned8 = 0xd0,
  kString8 = 0xd9,
  kArray16 = 0xdc,
  kMap16 = 0xde,
  kNegativeFixed = 0xe0,
};

class Packer {
 public:
  explicit Packer(lua_State* lua) : lua_(lua) {}

  // Packs and pops the top value.
  void Pack(int depth) {
    luaL_checkstack(lua_, 4, "in function mp_encode_lua_type");
    const int type = lua_type(lua_, -1);
    if (type == LUA_TSTRING) {
      const std::string_view text = TextAt(lua_, -1);
      text.size() < 32 ? Put(kFixString | text.size(), 0, 0) : PutSmallest(kString8, 1, text.size());
      bytes += text;
    } else if (type == LUA_TNUMBER) {
      PackNumber(lua_tonumber(lua_, -1));
    } else if (type == LUA_TTABLE && depth < kMaxPackedDepth) {
      PackTable(depth);
    } else {
      Put(type != LUA_TBOOLEAN ? kNil : lua_toboolean(lua_, -1) != 0 ? kTrue : kFalse, 0, 0);
    }
    lua_pop(lua_, 1);
    // Shared tables can make the result far larger than what the script itself holds.
    if (bytes.size() > kMaxBytes) luaL_error(lua_, "the packed value is too large");
  }

  std::string bytes;

 private:
  static constexpr size_t kMaxBytes = 512 << 20;

  void Put(uint8_t tag, size_t width, uint64_t value) {
    bytes += static_cast<char>(tag);
    while (width-- > 0) bytes += static_cast<char>(value >> (8 * width));
  }
  // `tag` is that of the form with `width` bytes, and each later tag doubles it.
  void PutSmallest(uint8_t tag, size_t width, uint64_t magnitude, uint64_t flip = 0) {
    for (const unsigned sign_bit = flip == 0 ? 0 : 1; width < 8 && magnitude >> (8 * width - sign_bit) != 0;
         width *= 2)
      ++tag;
    Put(tag, width, magnitude ^ flip);
  }

  void PackNumber(double number) {
    if (number >= -0x1p63 && number < 0x1p63 && number == std::trunc(number)) {
      const auto integer = static_cast<int64_t>(number);
      if (integer >= -32 && integer < 128) return Put(static_cast<uint8_t>(integer), 0, 0);
      return integer > 0 ? PutSmallest(kUnsigned8, 1, integer)
                         : PutSmallest(kSigned8, 1, ~integer, ~uint64_t{0});
    }
    const auto narrow = static_cast<float>(number);
    narrow == number ? Put(kFloat, 4, std::bit_cast<uint32_t>(narrow))
                     : Put(kDouble, 8, std::bit_cast<uint64_t>(number));
  }

  void PackTable(int depth) {
    size_t count = 0;
    double highest = 0;
    for (lua_pushnil(lua_); lua_next(lua_, -2) != 0; ++count) {
      lua_pop(lua_, 1);
      const double key = lua_type(lua_, -1) == LUA_TNUMBER ? lua_tonumber(lua_, -1) : 0;
      highest = key >= 1 && key == std::trunc(key) ? std::max(highest, key) : HUGE_VAL;
    }
    const bool is_array = highest == static_cast<double>(count);
    count < 16 ? Put((is_array ? kFixArray : kFixMap) | count, 0, 0)
               : PutSmallest(is_array ? kArray16 : kMap16, 2, count);
    if (is_array) {
      for (size_t index = 1; index <= count; ++index) {
        lua_rawgeti(lua_, -1, static_cast<int>(index));
        Pack(depth + 1);
      }
      return;
    }
    for (lua_pushnil(lua_); lua_next(lua_, -2) != 0;) {
      lua_pushvalue(lua_, -2);
      Pack(depth + 1);
      Pack(depth + 1);
    }
  }

  lua_State* lua_;
};

class Unpacker {
 public:
  Unpacker(lua_State* lua, std::string_view bytes) : rest(bytes), lua_(lua) {}

  // Pushes the next value.
  void Unpack(int depth) {
    if (depth > kMaxUnpackedDepth) luaL_error(lua_, "Bad data format in input.");
    luaL_checkstack(lua_, 3, "too many return values at once; use unpack_one or unpack_limit instead.");
    const auto tag = static_cast<uint8_t>(Number(1));
    const auto is = [&](Tag first, int forms) { return tag >= first && tag < first + forms; };
    if (tag < kFixMap || tag >= kNegativeFixed) return lua_pushnumber(lua_, static_cast<int8_t>(tag));
    if (is(kFixMap, 16) || is(kMap16, 2))
      return Table(true, tag < kNil ? tag & 15 : Number(2 << (tag - kMap16)), depth);
    if (is(kFixArray, 16) || is(kArray16, 2))
      return Table(false, tag < kNil ? tag & 15 : Number(2 << (tag - kArray16)), depth);
    if (is(kFixString, 32) || is(kString8, 3))
      return Push(lua_, Take(tag < kNil ? tag & 31 : Number(1 << (tag - kString8))));
    if (is(kUnsigned8, 4)) return lua_pushnumber(lua_, static_cast<double>(Number(1 << (tag - kUnsigned8))));
    if (is(kSigned8, 4)) {
      const int width = 1 << (tag - kSigned8);
      return lua_pushnumber(
          lua_,
          static_cast<double>(static_cast<int64_t>(Number(width) << (64 - 8 * width)) >> (64 - 8 * width)));
    }
    if (tag == kNil) return lua_pushnil(lua_);
    if (is(kFalse, 2)) return lua_pushboolean(lua_, tag == kTrue ? 1 : 0);
    if (!is(kFloat, 2)) luaL_error(lua_, "Bad data format in input.");
    const double real = tag == kFloat ? std::bit_cast<float>(static_cast<uint32_t>(Number(4)))
                                      : std::bit_cast<double>(Number(8));
    lua_pushnumber(lua_, real);
  }

  std::string_view rest;

 private:
  std::string_view Take(uint64_t size) {
    if (size > rest.size()) luaL_error(lua_, "Missing bytes in input.");
    return std::exchange(rest, rest.substr(size)).substr(0, size);
  }
  uint64_t Number(size_t width) {
    uint64_t value = 0;
    for (const char byte : Take(width)) value = value << 8 | static_cast<uint8_t>(byte);
    return value;
  }
  void Table(bool is_map, uint64_t count, int depth) {
    lua_createtable(lua_, is_map ? 0 : static_cast<int>(std::min<uint64_t>(count, 64)), 0);
    for (uint64_t index = 1; index <= count; ++index) {
      is_map ? Unpack(depth + 1) : lua_pushnumber(lua_, static_cast<double>(index));
      Unpack(depth + 1);
      lua_rawset(lua_, -3);
    }
  }

  lua_State* lua_;
};

int Pack(lua_State* lua) {
  const int count = lua_gettop(lua);
  if (count == 0) return luaL_argerror(lua, 0, "MessagePack pack needs input.");
  Packer packer(lua);
  for (int index = 1; index <= count; ++index) {
    lua_pushvalue(lua, index);
    packer.Pack(0);
  }
  Push(lua, packer.bytes);
  return 1;
}

// With no limit and no offset it returns the values alone; otherwise the next offset comes first.
int UnpackFrom(lua_State* lua, lua_Integer limit, lua_Integer offset) {
  const std::string_view bytes = CheckText(lua, 1);
  const bool all = limit == 0 && offset == 0;
  if (offset < 0 || limit < 0) {
    return luaL_error(lua, "Invalid request to unpack with offset of %d and limit of %d.",
                      static_cast<int>(offset), static_cast<int>(limit));
  }
  if (static_cast<size_t>(offset) > bytes.size()) {
    return luaL_error(lua, "Start offset %d greater than input length %d.", static_cast<int>(offset),
                      static_cast<int>(bytes.size()));
  }
  lua_settop(lua, 1);
  Unpacker unpacker(lua, bytes.substr(offset));
  int count = 0;
  for (; !unpacker.rest.empty() && (all || count < limit); ++count) unpacker.Unpack(0);
  if (all) return count;
  lua_pushinteger(lua,
                  unpacker.rest.empty() ? -1 : static_cast<lua_Integer>(bytes.size() - unpacker.rest.size()));
  lua_insert(lua, 2);
  return count + 1;
}

}  // namespace

int OpenMessagePack(lua_State* lua) {
  static constexpr luaL_Reg kFunctions[] = {
      {"pack", Pack},
      {"unpack", [](lua_State* state) { return UnpackFrom(state, 0, 0); }},
      {"unpack_one", [](lua_State* state) { return UnpackFrom(state, 1, luaL_optinteger(state, 2, 0)); }},
      {"unpack_limit",
       [](lua_State* state) {
         return UnpackFrom(state, luaL_checkinteger(state, 2), luaL_optinteger(state, 3, 0));
       }},
      {nullptr, nullptr}};
  lua_newtable(lua);
  luaL_register(lua, nullptr, kFunctions);
  return 1;
}

}  // namespace cairn::lua
