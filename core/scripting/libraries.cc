#include "core/scripting/libraries.h"

#include "absl/strings/ascii.h"
#include "core/commands/args.h"
#include "core/commands/text.h"
#include "core/scripting/conversion.h"

namespace cairn {
namespace {

constexpr std::chrono::milliseconds kLongestLoad(500);
constexpr std::string_view kBadName =
    "Library names can only contain letters, numbers, or underscores(_) and must be at least one character "
    "long";

bool IsName(std::string_view name) {
  return !name.empty() && std::all_of(name.begin(), name.end(),
                                      [](char byte) { return byte == '_' || absl::ascii_isalnum(byte); });
}

// Takes the first line off `body`, leaving its line break so that line numbers hold.
Result<std::string> TakeName(std::string_view& body) {
  if (!body.starts_with("#!")) return Error("ERR Missing library metadata");
  const size_t end = body.find('\n');
  const auto words = end == std::string_view::npos ? std::nullopt : resp::SplitWords(body.substr(0, end));
  if (!words) return Error("ERR Invalid library metadata");
  body.remove_prefix(end);
  std::optional<std::string> name;
  for (const std::string& option : std::span(*words).subspan(1)) {
    if (!IsWord(option.substr(0, 5), "NAME="))
      return Error::Format("ERR Invalid metadata value given: {}", option);
    if (name) return Error("ERR Invalid metadata value, name argument was given multiple times");
    name = option.substr(5);
  }
  if (!name) return Error("ERR Library name was not given");
  if (!IsName(*name)) return Error::Format("ERR {}", kBadName);
  if (!IsWord(words->front(), "#!LUA"))
    return Error::Format("ERR Engine '{}' not found", words->front().substr(2));
  return *name;
}

// The run of a library's top level.
class Registration final : public lua::Activity {
 public:
  Registration(lua::Sandbox& sandbox, Library& library, const io::Clock* clock)
      : sandbox_(sandbox),
        library_(library),
        clock_(clock),
        started_(clock == nullptr ? io::Duration() : clock->Steady()) {}

  void Interrupt(lua_State* lua) override {
    if (clock_ == nullptr || clock_->Steady() - started_ < kLongestLoad) return;
    sandbox_.InterruptAlways();
    lua::RaiseError(lua, "FUNCTION LOAD timeout");
  }

  int Handle(Call call, lua_State* lua) override {
    if (call != Call::kRegisterFunction)
      return lua::RaiseError(lua, "attempt to call a command while a library loads");
    Function function;
    function.flags.declared = true;
    const char* const problem = lua_gettop(lua) == 1 ? ReadNamed(lua, function)
                                : lua_gettop(lua) == 2
                                    ? ReadPositional(lua, function)
                                    : "wrong number of arguments to redis.register_function";
    if (problem != nullptr) return lua::RaiseError(lua, problem);
    if (!IsName(function.name)) return lua::RaiseError(lua, kBadName);
    const std::string key = LowerCase(function.name);
    if (library_.functions.contains(key))
      return lua::RaiseError(lua, "Function already exists in the library");
    function.callback = lua::Reference{luaL_ref(lua, LUA_REGISTRYINDEX)};
    library_.functions.emplace(key, std::move(function));
    return 0;
  }

 private:
  // Both return null and leave the callback on top of the stack, or say what is wrong.
  static const char* ReadPositional(lua_State* lua, Function& function) {
    if (lua_isstring(lua, 1) == 0) return "first argument to redis.register_function must be a string";
    if (!lua_isfunction(lua, 2)) return "second argument to redis.register_function must be a function";
    function.name = lua::TextAt(lua, 1);
    return nullptr;
  }

  static const char* ReadNamed(lua_State* lua, Function& function) {
    if (!lua_istable(lua, 1)) {
      return "calling redis.register_function with a single argument is only applicable to Lua table "
             "(representing named arguments).";
    }
    bool has_name = false;
    lua_pushnil(lua);  // The callback's place.
    for (lua_pushnil(lua); lua_next(lua, 1) != 0; lua_pop(lua, 1)) {
      if (lua_type(lua, -2) != LUA_TSTRING)
        return "named argument key given to redis.register_function is not a string";
      const std::string_view key = lua::TextAt(lua, -2);
      if (IsWord(key, "FUNCTION_NAME")) {
        if (lua_isstring(lua, -1) == 0)
          return "function_name argument given to redis.register_function must be a string";
        function.name = lua::TextAt(lua, -1);
        has_name = true;
      } else if (IsWord(key, "DESCRIPTION")) {
        if (lua_isstring(lua, -1) == 0)
          return "description argument given to redis.register_function must be a string";
        function.description = lua::TextAt(lua, -1);
      } else if (IsWord(key, "CALLBACK")) {
        if (!lua_isfunction(lua, -1))
          return "callback argument given to redis.register_function must be a function";
        lua_pushvalue(lua, -1);
        lua_replace(lua, 2);
      } else if (IsWord(key, "FLAGS")) {
        if (const char* const problem = ReadFlags(lua, function.flags)) return problem;
      } else {
        return "unknown argument given to redis.register_function";
      }
    }
    if (!has_name) return "redis.register_function must get a function name argument";
    return lua_isnil(lua, 2) ? "redis.register_function must get a callback argument" : nullptr;
  }

  static const char* ReadFlags(lua_State* lua, ScriptFlags& flags) {
    if (!lua_istable(lua, -1))
      return "flags argument to redis.register_function must be a table representing function flags";
    for (int index = 1; index <= static_cast<int>(lua_objlen(lua, -1)); ++index) {
      lua_rawgeti(lua, -1, index);
      if (!flags.Add(LowerCase(lua::TextAt(lua, -1)))) return "unknown flag given";
      lua_pop(lua, 1);
    }
    return nullptr;
  }

  lua::Sandbox& sandbox_;
  Library& library_;
  const io::Clock* const clock_;
  const io::Duration started_;
};

}  // namespace

Result<std::string> Libraries::Load(std::string_view source, bool replace, const io::Clock* clock) {
  std::string_view body = source;
  const std::string name = TRY(TakeName(body));
  if (!replace && libraries_.contains(name)) return Error::Format("ERR Library '{}' already exists", name);
  const Result<lua::Reference> top_level = sandbox_.Compile(body, "@user_function");
  if (!top_level.ok()) return Error::Format("ERR Error compiling function: {}", top_level.error().text());

  Library library{.source = std::string(source)};
  Registration registration(sandbox_, library, clock);
  const auto failure = sandbox_.Run(
      *top_level, registration, lua::Sandbox::Globals::kRegistration, [](lua_State*) { return 0; },
      [](lua_State*) {});
  sandbox_.Release(*top_level);
  const Status status = failure ? Error::Format("ERR Error registering functions: {}", failure->text)
                                : CheckNames(library, name);
  if (!status.ok()) {
    Release(library);
    return status.error();
  }
  Delete(name);
  source_bytes_ += source.size();
  for (const auto& [key, function] : (libraries_[name] = std::move(library)).functions)
    functions_[key] = &function;
  return name;
}

Status Libraries::CheckNames(const Library& library, const std::string& name) const {
  if (library.functions.empty()) return Error("ERR No functions registered");
  const auto replaced = libraries_.find(name);
  for (const auto& [key, function] : library.functions) {
    if (functions_.contains(key) &&
        (replaced == libraries_.end() || !replaced->second.functions.contains(key))) {
      return Error::Format("ERR Function {} already exists", function.name);
    }
  }
  return {};
}

void Libraries::Release(const Library& library) {
  for (const auto& [key, function] : library.functions) sandbox_.Release(function.callback);
}

bool Libraries::Delete(const std::string& name) {
  const auto removed = libraries_.extract(name);
  if (!removed) return false;
  for (const auto& [key, function] : removed.mapped().functions) functions_.erase(key);
  Release(removed.mapped());
  source_bytes_ -= removed.mapped().source.size();
  return true;
}

const Function* Libraries::Find(std::string_view name) const {
  const auto found = functions_.find(LowerCase(name));
  return found == functions_.end() ? nullptr : found->second;
}

}  // namespace cairn
