// Replies as Lua values, and Lua values as replies, by Redis's rules. Both may raise a Lua error.
#pragma once

#include <optional>
#include <string_view>

#include "core/scripting/lua.h"
#include "resp/reply.h"

namespace cairn::lua {

// Pushes the first reply in `encoded`, which this server wrote, and removes it from there.
void PushReply(lua_State* lua, std::string_view& encoded);
// The text of the top value, if that is an error. It lasts as long as the value.
std::optional<std::string_view> ErrorOnTop(lua_State* lua);
// Writes and pops the top value. `script_protocol` decides what booleans become.
void WriteReply(lua_State* lua, resp::Protocol script_protocol, resp::Reply& reply);

// Pushes {err = text}. Text with no code of its own, which a leading "-" marks, gets "ERR".
void PushError(lua_State* lua, std::string_view text);
int RaiseError(lua_State* lua, std::string_view text);

}  // namespace cairn::lua
