#include "core/scripting/conversion.h"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <string>

#include "core/commands/text.h"

namespace cairn::lua {
namespace {

constexpr int kMaxDepth = 1000;

int64_t NumberIn(std::string_view line) {
  int64_t number = 0;
  std::from_chars(line.begin(), line.end(), number);
  return number;
}

class ReplyWriter {
 public:
  ReplyWriter(lua_State* lua, resp::Protocol script_protocol, resp::Reply& reply)
      : lua_(lua), script_protocol_(script_protocol), reply_(reply) {}

  void Write(int depth) {
    if (depth > kMaxDepth || lua_checkstack(lua_, 4) == 0) {
      reply_.Error("ERR reached lua stack limit");
    } else if (const int type = lua_type(lua_, -1); type == LUA_TSTRING) {
      reply_.Bulk(TextAt(lua_, -1));
    } else if (type == LUA_TNUMBER) {
      const double number = lua_tonumber(lua_, -1);
      reply_.Integer(number >= -0x1p63 && number < 0x1p63 ? static_cast<int64_t>(number) : INT64_MIN);
    } else if (type == LUA_TTABLE) {
      WriteTable(depth);
    } else if (type == LUA_TBOOLEAN && script_protocol_ == resp::Protocol::kResp3) {
      reply_.Bool(lua_toboolean(lua_, -1) != 0);
    } else {
      type == LUA_TBOOLEAN&& lua_toboolean(lua_, -1) != 0 ? reply_.Integer(1) : reply_.Null();
    }
    lua_pop(lua_, 1);
  }

 private:
  // Leaves the field on the stack only if it has that type.
  bool Has(int table, const char* name, int type) {
    if (PushField(lua_, table, name) == type) return true;
    lua_pop(lua_, 1);
    return false;
  }

  void WriteTable(int depth) {
    const int table = lua_gettop(lua_);
    if (const std::optional<std::string_view> error = ErrorOnTop(lua_)) {
      reply_.Error(*error);
    } else if (Has(table, "ok", LUA_TSTRING)) {
      reply_.Simple(UpToNul(TextAt(lua_, -1)));
    } else if (Has(table, "double", LUA_TNUMBER)) {
      reply_.Double(lua_tonumber(lua_, -1));
    } else if (Has(table, "big_number", LUA_TSTRING)) {
      std::string digits(TextAt(lua_, -1));
      std::replace_if(
          digits.begin(), digits.end(), [](char byte) { return byte == '\r' || byte == '\n'; }, ' ');
      reply_.BigNumber(digits);
    } else if (Has(table, "verbatim_string", LUA_TTABLE) && Has(table + 1, "format", LUA_TSTRING) &&
               Has(table + 1, "string", LUA_TSTRING)) {
      std::string format(UpToNul(TextAt(lua_, -2)));
      format.resize(3, ' ');
      reply_.Verbatim(TextAt(lua_, -1), format);
    } else if (const bool is_map = Has(table, "map", LUA_TTABLE); is_map || Has(table, "set", LUA_TTABLE)) {
      WriteKeys(is_map, depth);
    } else {
      const resp::Reply::Mark start = reply_.mark();
      int count = 0;
      for (lua_rawgeti(lua_, table, 1); !lua_isnil(lua_, -1) && !reply_.overflowed();
           lua_rawgeti(lua_, table, ++count + 1)) {
        Write(depth + 1);
      }
      reply_.ArrayAt(start, count);
    }
    lua_settop(lua_, table);
  }

  void WriteKeys(bool with_values, int depth) {
    const resp::Reply::Mark start = reply_.mark();
    size_t count = 0;
    for (lua_pushnil(lua_); !reply_.overflowed() && lua_next(lua_, -2) != 0; ++count) {
      lua_pushvalue(lua_, -2);
      Write(depth + 1);
      with_values ? Write(depth + 1) : lua_pop(lua_, 1);
    }
    with_values ? reply_.MapAt(start, count) : reply_.SetAt(start, count);
  }

  lua_State* lua_;
  const resp::Protocol script_protocol_;
  resp::Reply& reply_;
};

}  // namespace

void PushReply(lua_State* lua, std::string_view& encoded) {
  luaL_checkstack(lua, 4, "the reply is nested too deeply");
  const char type = encoded.front();
  const std::string_view line = encoded.substr(1, encoded.find('\r') - 1);
  encoded.remove_prefix(line.size() + 3);
  const bool counted = type == '$' || type == '*' || type == '=' || type == '%' || type == '~';
  const int64_t count = counted ? NumberIn(line) : 0;
  if (count < 0) return lua_pushboolean(lua, 0);
  switch (type) {
    case '$': Push(lua, encoded.substr(0, count)); return encoded.remove_prefix(count + 2);
    case ':': return lua_pushnumber(lua, static_cast<double>(NumberIn(line)));
    case '+': Push(lua, line); return WrapIn(lua, "ok");
    case '-': Push(lua, line); return WrapIn(lua, "err");
    case '(': Push(lua, line); return WrapIn(lua, "big_number");
    case '#': return lua_pushboolean(lua, line == "t" ? 1 : 0);
    case ',': lua_pushnumber(lua, std::strtod(line.data(), nullptr)); return WrapIn(lua, "double");
    case '=':
      Push(lua, encoded.substr(4, count - 4));
      WrapIn(lua, "string");
      Push(lua, encoded.substr(0, 3));
      lua_setfield(lua, -2, "format");
      encoded.remove_prefix(count + 2);
      return WrapIn(lua, "verbatim_string");
    case '*':
      lua_createtable(lua, static_cast<int>(count), 0);
      for (int index = 1; index <= count; ++index) {
        PushReply(lua, encoded);
        lua_rawseti(lua, -2, index);
      }
      return;
    case '%':
    case '~':
      lua_createtable(lua, 0, static_cast<int>(count));
      for (int64_t left = count; left > 0; --left) {
        PushReply(lua, encoded);
        type == '%' ? PushReply(lua, encoded) : lua_pushboolean(lua, 1);
        lua_rawset(lua, -3);
      }
      return WrapIn(lua, type == '%' ? "map" : "set");
    default: return lua_pushnil(lua);
  }
}

std::optional<std::string_view> ErrorOnTop(lua_State* lua) {
  if (!lua_istable(lua, -1)) return std::nullopt;
  std::optional<std::string_view> error;
  if (PushField(lua, lua_gettop(lua), "err") == LUA_TSTRING) {
    const std::string_view text = UpToNul(TextAt(lua, -1));
    error = text.substr(0, text.find_last_not_of("\r\n") + 1);
  }
  lua_pop(lua, 1);
  return error;
}

void WriteReply(lua_State* lua, resp::Protocol script_protocol, resp::Reply& reply) {
  ReplyWriter(lua, script_protocol, reply).Write(0);
}

void PushError(lua_State* lua, std::string_view text) {
  const bool has_code = text.starts_with('-') && text.find(' ') != std::string_view::npos;
  if (text.starts_with('-')) text.remove_prefix(1);
  Push(lua, (has_code ? "" : "ERR ") + std::string(text.substr(0, text.find_last_not_of("\r\n") + 1)));
  WrapIn(lua, "err");
}

int RaiseError(lua_State* lua, std::string_view text) {
  PushError(lua, text);
  return lua_error(lua);
}

}  // namespace cairn::lua
