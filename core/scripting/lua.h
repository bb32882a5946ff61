// The Lua C API, in string views. LuaJIT raises errors by unwinding, so destructors run.
#pragma once

#include <lua.hpp>
#include <string_view>

namespace cairn::lua {

inline void Push(lua_State* lua, std::string_view text) { lua_pushlstring(lua, text.data(), text.size()); }

// Empty unless it is a string or a number.
inline std::string_view TextAt(lua_State* lua, int index) {
  size_t size = 0;
  const char* const data = lua_tolstring(lua, index, &size);
  return {data, size};
}

inline std::string_view CheckText(lua_State* lua, int index) {
  luaL_checkstring(lua, index);
  return TextAt(lua, index);
}

// Pushes the table's field without asking its metatable, and returns the field's type.
inline int PushField(lua_State* lua, int table, const char* name) {
  lua_pushstring(lua, name);
  lua_rawget(lua, table < 0 ? table - 1 : table);
  return lua_type(lua, -1);
}

// Replaces the top value by a table that has it as its one field.
inline void WrapIn(lua_State* lua, const char* name) {
  lua_createtable(lua, 0, 1);
  lua_insert(lua, -2);
  lua_setfield(lua, -2, name);
}

// Both leave their library on the stack.
int OpenMessagePack(lua_State* lua);
int OpenStruct(lua_State* lua);

}  // namespace cairn::lua
