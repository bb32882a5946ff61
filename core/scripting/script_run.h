// One run of a script or function, inside the transaction of the command that called it.
#pragma once

#include <span>
#include <string_view>

#include "core/scripting/sandbox.h"
#include "core/scripting/script_flags.h"
#include "core/server/session.h"

namespace cairn {

struct ScriptCall {
  lua::Sandbox& sandbox;
  lua::Reference function;
  std::string_view name;  // A digest or a function's name.
  ScriptFlags flags;
  bool is_function = false;  // Which gets its keys and arguments as parameters, not as globals.
  bool read_only = false;    // Called by a command that ends in _RO.
  std::span<const std::string_view> keys;
  std::span<const std::string_view> arguments;
  std::string_view source;  // Of a script.
};

Status RunScript(Session& session, const ScriptCall& call, Reply& reply);

struct KeysAndArguments {
  std::span<const std::string_view> keys;
  std::span<const std::string_view> arguments;
};
// Reads "numkeys key... arg...".
Result<KeysAndArguments> SplitKeys(Args args, Error bad_count);

}  // namespace cairn
