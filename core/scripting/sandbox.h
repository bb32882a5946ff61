// A Lua 5.1 interpreter in which scripts reach no file, no foreign function and no bytecode, and can
// leave nothing behind: the globals and the libraries are seen only through read-only tables.
//
// It is LuaJIT with the compiler off, because compiled loops cannot be interrupted. Only the holder
// of the store's token uses one.
#pragma once

#include <atomic>
#include <optional>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "core/scripting/lua.h"
#include "core/store/result.h"

namespace cairn::lua {

// What the `redis` library and the interrupt work on, while there is one.
class Activity {
 public:
  // Called every so many instructions. It may raise an error.
  virtual void Interrupt(lua_State* lua) = 0;
  // redis.call and the rest of the library, by name. One that it does not offer raises an error.
  enum class Call : uint8_t { kCall, kProtectedCall, kCheckPermission, kSetProtocol, kRegisterFunction };
  virtual int Handle(Call call, lua_State* lua) = 0;

 protected:
  ~Activity() = default;
};

// A value that a sandbox keeps alive.
enum class Reference : int {};

class Sandbox {
 public:
  // A library's top level sees only what it needs to register its functions.
  enum class Globals : uint8_t { kAll, kRegistration };

  Sandbox();
  Sandbox(const Sandbox&) = delete;
  ~Sandbox();

  size_t bytes() const { return bytes_.load(std::memory_order_relaxed); }
  void set_limit(size_t bytes) { limit_ = bytes; }

  // The error is Lua's own message.
  Result<Reference> Compile(std::string_view source, const char* chunk_name);
  void Release(Reference reference) { luaL_unref(lua_, LUA_REGISTRYINDEX, static_cast<int>(reference)); }

  struct Failure {
    std::string text;      // With an error code.
    std::string location;  // Such as "@user_script:1", or "?" after a tail call, which leaves no frame.
  };
  // Calls `function`. `before` pushes its arguments and returns how many; `after` takes its result.
  std::optional<Failure> Run(Reference function, Activity& activity, Globals globals,
                             absl::FunctionRef<int(lua_State*)> before,
                             absl::FunctionRef<void(lua_State*)> after);

  // Inside `before`: pops a value into a global.
  void SetGlobal(const char* name);
  // Inside Interrupt(): has it called after every instruction, so that no pcall can outlast it.
  void InterruptAlways();

 private:
  struct Invocation;

  static Sandbox& Of(lua_State* lua);
  static void* Reallocate(void* self, void* block, size_t old_size, size_t new_size);
  static void Hook(lua_State* lua, lua_Debug*);
  static int Invoke(lua_State* lua);
  template <Activity::Call kCall>
  static int Forward(lua_State* lua);
  void Furnish();
  void Show(Globals globals);

  std::atomic<size_t> bytes_ = 0;
  size_t limit_ = SIZE_MAX;
  lua_State* lua_ = nullptr;
  size_t settled_bytes_ = 0;  // After the last full collection.
  Activity* activity_ = nullptr;
  const Invocation* invocation_ = nullptr;
  Globals shown_ = Globals::kAll;
  bool interrupts_always_ = false;
  // In the registry.
  int globals_ = 0;
  int show_ = 0;
  int describe_error_ = 0;
  int invoke_ = 0;
};

std::string Sha1Hex(std::string_view bytes);

}  // namespace cairn::lua
