#include "core/scripting/sandbox.h"

#include <fmt/format.h>
#include <glog/logging.h>
#include <openssl/sha.h>

#include <array>
#include <cstdlib>

#include "core/scripting/conversion.h"
#include "core/scripting/prelude.h"
#include "core/server/server.h"
#include "resp/text.h"

extern "C" int luaopen_cjson(lua_State* lua);

namespace cairn::lua {
namespace {

constexpr int kInstructionsPerInterrupt = 20'000;
constexpr int kRedisVersionNumber = 0x080800;
constexpr size_t kMaxLoggedBytes = 1024;
constexpr size_t kTolerableGarbage = 4 << 20;

int Log(lua_State* lua) {
  const int count = lua_gettop(lua);
  if (count < 2) return RaiseError(lua, "redis.log() requires two arguments or more.");
  if (lua_isnumber(lua, 1) == 0) return RaiseError(lua, "First argument must be a number (log level).");
  const lua_Integer level = lua_tointeger(lua, 1);
  if (level < 0 || level > 3) return RaiseError(lua, "Invalid log level.");
  std::string text;
  for (int index = 2; index <= count && text.size() < kMaxLoggedBytes; ++index) {
    text.append(index == 2 ? "" : " ").append(TextAt(lua, index).substr(0, kMaxLoggedBytes));
  }
  LOG_IF(INFO, level >= 2) << "A script says " << resp::Quote(text);
  return 0;
}

int HashText(lua_State* lua) {
  if (lua_gettop(lua) != 1) return RaiseError(lua, "wrong number of arguments");
  Push(lua, Sha1Hex(TextAt(lua, 1)));
  return 1;
}

template <bool kIsError>
int MakeReply(lua_State* lua) {
  if (lua_gettop(lua) != 1 || lua_type(lua, 1) != LUA_TSTRING) {
    PushError(lua, "wrong number or type of arguments");
  } else if (kIsError) {
    const std::string_view text = TextAt(lua, 1);
    PushError(lua, (text.starts_with('-') ? "" : "-") + std::string(text));
  } else {
    WrapIn(lua, "ok");
  }
  return 1;
}

int SetReplication(lua_State* lua) {
  if (lua_gettop(lua) != 1) return RaiseError(lua, "redis.set_repl() requires one argument.");
  if (lua_tointeger(lua, 1) == 3) return 0;
  if ((lua_tointeger(lua, 1) & ~3) == 0)
    return RaiseError(lua, "Cairn logs every change, so only REPL_ALL is supported");
  return RaiseError(lua, "Invalid replication flags. Use REPL_AOF, REPL_REPLICA, REPL_ALL or REPL_NONE.");
}

}  // namespace

std::string Sha1Hex(std::string_view bytes) {
  std::array<unsigned char, SHA_DIGEST_LENGTH> digest{};
  SHA1(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest.data());
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

struct Sandbox::Invocation {
  Reference function;
  absl::FunctionRef<int(lua_State*)> before;
  absl::FunctionRef<void(lua_State*)> after;
};

Sandbox::Sandbox() {
  lua_ = lua_newstate(Reallocate, this);
  CHECK(lua_ != nullptr) << "cannot start Lua";
  Furnish();
  lua_sethook(lua_, Hook, LUA_MASKCOUNT, kInstructionsPerInterrupt);
}

Sandbox::~Sandbox() { lua_close(lua_); }

void* Sandbox::Reallocate(void* self, void* block, size_t old_size, size_t new_size) {
  Sandbox& sandbox = *static_cast<Sandbox*>(self);
  const size_t bytes = sandbox.bytes() - old_size + new_size;
  if (new_size > old_size && bytes > sandbox.limit_) return nullptr;
  void* moved = nullptr;
  if (new_size == 0) {
    std::free(block);
  } else {
    moved = block == nullptr ? std::malloc(new_size) : std::realloc(block, new_size);
    if (moved == nullptr) return nullptr;
  }
  sandbox.bytes_.store(bytes, std::memory_order_relaxed);
  return moved;
}

Sandbox& Sandbox::Of(lua_State* lua) {
  void* self = nullptr;
  lua_getallocf(lua, &self);
  return *static_cast<Sandbox*>(self);
}

void Sandbox::Hook(lua_State* lua, lua_Debug*) {
  if (Activity* const activity = Of(lua).activity_) activity->Interrupt(lua);
}

void Sandbox::InterruptAlways() {
  interrupts_always_ = true;
  lua_sethook(lua_, Hook, LUA_MASKCOUNT, 1);
}

template <Activity::Call kCall>
int Sandbox::Forward(lua_State* lua) {
  Activity* const activity = Of(lua).activity_;
  return activity == nullptr ? RaiseError(lua, "no script is running") : activity->Handle(kCall, lua);
}

void Sandbox::Furnish() {
  using Call = Activity::Call;
  static constexpr luaL_Reg kNative[] = {{"call", Forward<Call::kCall>},
                                         {"pcall", Forward<Call::kProtectedCall>},
                                         {"acl_check_cmd", Forward<Call::kCheckPermission>},
                                         {"setresp", Forward<Call::kSetProtocol>},
                                         {"register_function", Forward<Call::kRegisterFunction>},
                                         {"log", Log},
                                         {"sha1hex", HashText},
                                         {"error_reply", MakeReply<true>},
                                         {"status_reply", MakeReply<false>},
                                         {"set_repl", SetReplication},
                                         {nullptr, nullptr}};
  // Without the jit library, the compiler never starts.
  for (const lua_CFunction open :
       {luaopen_base, luaopen_table, luaopen_string, luaopen_math, luaopen_os, luaopen_debug, luaopen_bit}) {
    lua_pushcfunction(lua_, open);
    lua_call(lua_, 0, 0);
  }
  CHECK_EQ(luaL_loadbuffer(lua_, kPrelude.data(), kPrelude.size(), "=prelude"), 0) << TextAt(lua_, -1);
  lua_newtable(lua_);
  luaL_register(lua_, nullptr, kNative);
  Push(lua_, kRedisVersion);
  lua_setfield(lua_, -2, "REDIS_VERSION");
  lua_pushinteger(lua_, kRedisVersionNumber);
  lua_setfield(lua_, -2, "REDIS_VERSION_NUM");
  for (const lua_CFunction open : {luaopen_cjson, OpenMessagePack, OpenStruct}) {
    lua_pushcfunction(lua_, open);
    lua_call(lua_, 0, 1);
  }
  CHECK_EQ(lua_pcall(lua_, 4, 4, 0), 0) << TextAt(lua_, -1);
  describe_error_ = luaL_ref(lua_, LUA_REGISTRYINDEX);
  show_ = luaL_ref(lua_, LUA_REGISTRYINDEX);
  lua_replace(lua_, LUA_GLOBALSINDEX);
  globals_ = luaL_ref(lua_, LUA_REGISTRYINDEX);
  lua_pushcfunction(lua_, Invoke);
  invoke_ = luaL_ref(lua_, LUA_REGISTRYINDEX);
}

Result<Reference> Sandbox::Compile(std::string_view source, const char* chunk_name) {
  const bool compiled = luaL_loadbufferx(lua_, source.data(), source.size(), chunk_name, "t") == 0;
  // Outside a protected call, running out of memory would end the process.
  const size_t limit = std::exchange(limit_, SIZE_MAX);
  Result<Reference> result = compiled ? Result<Reference>(Reference{luaL_ref(lua_, LUA_REGISTRYINDEX)})
                                      : Error::Format("{}", TextAt(lua_, -1));
  lua_settop(lua_, 0);
  limit_ = limit;
  return result;
}

void Sandbox::SetGlobal(const char* name) {
  lua_rawgeti(lua_, LUA_REGISTRYINDEX, globals_);
  lua_insert(lua_, -2);
  lua_setfield(lua_, -2, name);
  lua_pop(lua_, 1);
}

void Sandbox::Show(Globals globals) {
  if (std::exchange(shown_, globals) == globals) return;
  lua_rawgeti(lua_, LUA_REGISTRYINDEX, show_);
  lua_pushboolean(lua_, globals == Globals::kAll ? 1 : 0);
  lua_call(lua_, 1, 0);
}

int Sandbox::Invoke(lua_State* lua) {
  const Invocation& invocation = *Of(lua).invocation_;
  lua_rawgeti(lua, LUA_REGISTRYINDEX, static_cast<int>(invocation.function));
  lua_call(lua, invocation.before(lua), 1);
  invocation.after(lua);
  return 0;
}

std::optional<Sandbox::Failure> Sandbox::Run(Reference function, Activity& activity, Globals globals,
                                             absl::FunctionRef<int(lua_State*)> before,
                                             absl::FunctionRef<void(lua_State*)> after) {
  const Invocation invocation{function, before, after};
  Show(globals);
  invocation_ = &invocation;
  activity_ = &activity;
  lua_rawgeti(lua_, LUA_REGISTRYINDEX, describe_error_);
  lua_rawgeti(lua_, LUA_REGISTRYINDEX, invoke_);
  const int outcome = lua_pcall(lua_, 0, 0, 1);
  activity_ = nullptr;
  invocation_ = nullptr;
  if (std::exchange(interrupts_always_, false))
    lua_sethook(lua_, Hook, LUA_MASKCOUNT, kInstructionsPerInterrupt);

  std::optional<Failure> failure;
  if (outcome == LUA_ERRRUN && lua_istable(lua_, -1)) {
    lua_rawgeti(lua_, -1, 1);
    lua_rawgeti(lua_, -2, 2);
    failure = {std::string(TextAt(lua_, -2)), std::string(TextAt(lua_, -1))};
  } else if (outcome != 0) {
    failure = {outcome == LUA_ERRMEM ? fmt::format("OOM scripts may use {} MB of memory", limit_ >> 20)
                                     : "ERR the script failed while handling an error"};
  }
  lua_settop(lua_, 0);
  // Lua collects only as it allocates, so an idle sandbox would keep a large run's garbage.
  if (bytes() > 2 * settled_bytes_ + kTolerableGarbage || outcome == LUA_ERRMEM) {
    lua_gc(lua_, LUA_GCCOLLECT, 0);
    settled_bytes_ = bytes();
  }
  return failure;
}

}  // namespace cairn::lua
