// The Lua that closes a sandbox. It runs once, with the full standard library and its arguments: the
// `redis` library's native part, and the other libraries. It returns the real globals, the table that
// scripts see in their place, a function that switches that to a library's top level and back, and
// the handler of errors.
#pragma once

#include <string_view>

namespace cairn::lua {

inline constexpr std::string_view kPrelude = R"lua(
local native, cjson, cmsgpack, struct = ...
local error, type, tostring, pcall, rawget, rawset, setmetatable, getinfo, load =
      error, type, tostring, pcall, rawget, rawset, setmetatable, debug.getinfo, load

local next, pairs = next, pairs

local function refuse() error('Attempt to modify a readonly table', 2) end
local behind = {}
local sealed = setmetatable({}, {__newindex = refuse, __metatable = false})
behind[sealed] = {}

local function read_only(real)
  local meta = {__index = real, __newindex = refuse, __metatable = sealed}
  local view = setmetatable({}, meta)
  behind[view] = real
  return view, meta
end

local function strict(real)
  return setmetatable(real, {__index = function(_, name)
    error("Script attempted to access nonexistent global variable '" .. tostring(name) .. "'", 2)
  end})
end

local function pick(from, names, into)
  into = into or {}
  for name in names:gmatch('%S+') do into[name] = from[name] end
  return into
end

local function guarded(change)
  return function(target, ...)
    if behind[target] then error('Attempt to modify a readonly table', 2) end
    return change(target, ...)
  end
end

local constants = {LOG_DEBUG = 0, LOG_VERBOSE = 1, LOG_NOTICE = 2, LOG_WARNING = 3}
pick(native, 'log REDIS_VERSION REDIS_VERSION_NUM', constants)
local registration = {register_function = native.register_function}
local redis = {REPL_NONE = 0, REPL_AOF = 1, REPL_SLAVE = 2, REPL_REPLICA = 2, REPL_ALL = 3}
for name, value in pairs(constants) do registration[name], redis[name] = value, value end
pick(native, 'call pcall setresp sha1hex error_reply status_reply acl_check_cmd set_repl', redis)
function redis.replicate_commands() return true end
function redis.breakpoint() return false end
function redis.debug() end

local globals = pick(_G, [[_VERSION assert collectgarbage error gcinfo getmetatable ipairs next rawequal
                           select tonumber tostring type unpack xpcall]])
globals.rawset, globals.setmetatable = guarded(rawset), guarded(setmetatable)
function globals.pairs(subject)
  local real = behind[subject]
  if real then return function(_, key) return next(real, key) end, subject, nil end
  return pairs(subject)
end
function globals.rawget(from, key) return rawget(behind[from] or from, key) end

-- Scripts expect the text of a failed redis.call, not its table.
local function unwrap(ok, ...)
  local problem = ...
  if not ok and type(problem) == 'table' and type(rawget(problem, 'err')) == 'string' then
    return false, rawget(problem, 'err')
  end
  return ok, ...
end
function globals.pcall(...) return unwrap(pcall(...)) end

local view, view_meta = read_only(strict(globals))
rawset(globals, '_G', view)
function globals.load(source, name) return load(source, name, 't', view) end
globals.loadstring = globals.load

local strings = pick(string, 'byte char dump find format gmatch gsub len lower match rep reverse sub upper')
strings.gfind = string.gmatch
local string_meta = getmetatable('')
local numbers = pick(math, [[abs acos asin atan atan2 ceil cos cosh deg exp floor fmod frexp huge ldexp log log10 max
                             min modf pi pow rad random randomseed sin sinh sqrt tan tanh]])
numbers.mod = math.fmod
local bits, tohex, min, max = pick(bit, 'arshift band bnot bor bswap bxor lshift rol ror rshift tobit'), bit.tohex, math.min, math.max
function bits.tohex(value, digits) return tohex(value, max(-8, min(8, digits or 8))) end
for name, library in pairs {
  redis = redis, cjson = cjson, cmsgpack = cmsgpack, struct = struct, string = strings, math = numbers,
  bit = bits,
  coroutine = pick(coroutine, 'create resume running status wrap yield'),
  table = pick(table, 'concat foreach foreachi getn insert maxn remove sort'),
  os = {clock = os.clock},
} do
  globals[name] = read_only(library)
end
string_meta.__index, string_meta.__metatable = strings, sealed

local top_level = strict {redis = (read_only(strict(registration)))}
local function show(all) view_meta.__index = all and globals or top_level end

local function describe_error(problem)
  local level, frame = 2, getinfo(2, 'Sl')
  while frame and frame.source:sub(1, 6) ~= '@user_' do
    level = level + 1
    frame = getinfo(level, 'Sl')
  end
  local text
  if type(problem) ~= 'table' then
    text = 'ERR ' .. tostring(problem)
  else
    text = type(rawget(problem, 'err')) == 'string' and rawget(problem, 'err') or 'ERR unknown error'
  end
  return {text, frame and frame.source .. ':' .. frame.currentline or '?'}
end

return globals, view, show, describe_error
)lua";

}  // namespace cairn::lua
