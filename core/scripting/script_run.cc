#include "core/scripting/script_run.h"

#include "absl/container/inlined_vector.h"
#include "core/scripting/conversion.h"
#include "core/scripting/scripting.h"
#include "core/server/worker.h"
#include "core/tenancy/users.h"

namespace cairn {
namespace {

using namespace command_flag;

constexpr std::chrono::milliseconds kTurnInterval(1);
constexpr unsigned kCommandsPerInterrupt = 64;

void PushArray(lua_State* lua, std::span<const std::string_view> texts) {
  lua_createtable(lua, static_cast<int>(texts.size()), 0);
  for (int index = 0; const std::string_view text : texts) {
    lua::Push(lua, text);
    lua_rawseti(lua, -2, ++index);
  }
}

class Run final : public lua::Activity {
 public:
  Run(Session& session, const ScriptCall& call)
      : session_(session),
        call_(call),
        worker_(session.worker()),
        dispatcher_(worker_.dispatcher()),
        store_(session.store()) {
    nested_.output() = worker_.outputs().Take();
    store_.set_in_script(true);
  }
  Run(const Run&) = delete;
  ~Run();

  Status Go(Reply& reply);

 private:
  using Arguments = absl::InlinedVector<std::string_view, 8>;

  void Interrupt(lua_State* lua) override;
  int Handle(Call call, lua_State* lua) override;

  static Status ReadArguments(lua_State* lua, Arguments& argv);
  Status Vet(const Request& request);
  int CallCommand(lua_State* lua, bool raises);
  int CheckPermission(lua_State* lua);
  // Returns whether the script has been killed.
  bool ShowProgress();
  void Stop(lua_State* lua, std::string_view error);

  Session& session_;
  const ScriptCall& call_;
  Worker& worker_;
  Dispatcher& dispatcher_;
  Transaction& store_;
  Reply nested_;

  bool wrote_ = false;
  unsigned commands_ = 0;
  std::optional<io::Duration> started_;  // The first interrupt, so that a short script reads no clock.
  io::Duration last_turn_{};
  bool shown_ = false;
  bool busy_ = false;
  std::optional<std::string> latest_error_;  // Of a command that it called.
  std::string stopped_;                      // The error that no pcall may swallow.
};

Run::~Run() {
  store_.set_in_script(false);
  worker_.outputs().Give(std::move(nested_.output()));
  if (shown_) Scripting::Of(session_).long_script().Update([](auto& script) { script.reset(); });
  if (busy_) session_.server().AddScreen(-1);
}

Status Run::Go(Reply& reply) {
  if (call_.flags.declared && !call_.flags.no_writes()) {
    if (call_.read_only) return Error("ERR Can not execute a script with write flag using *_ro command.");
    TRY(dispatcher_.CheckRoom(call_.flags.allows_oom() ? kWrite : kWrite | kDenyOom));
  }
  // So that a tenant's script can be stopped even after it has written.
  if (session_.In(Mode::kConfined) && !session_.In(Mode::kInMulti)) store_.undo().Enable();

  const Database db = session_.db();
  lua::Sandbox& sandbox = call_.sandbox;
  sandbox.set_limit(LuaMemoryLimit(session_));
  const auto before = [&](lua_State* lua) {
    PushArray(lua, call_.keys);
    PushArray(lua, call_.arguments);
    if (call_.is_function) return 2;
    sandbox.SetGlobal("ARGV");
    sandbox.SetGlobal("KEYS");
    return 0;
  };
  std::optional<lua::Sandbox::Failure> returned;
  const auto after = [&](lua_State* lua) {
    const std::optional<std::string_view> error = lua::ErrorOnTop(lua);
    error ? void(returned = {.text = std::string(*error)}) : lua::WriteReply(lua, nested_.protocol(), reply);
  };
  auto failure = sandbox.Run(call_.function, *this, lua::Sandbox::Globals::kAll, before, after);
  if (!failure) failure = std::move(returned);
  if (session_.db() != db) session_.Select(session_.space(), db);
  if (!stopped_.empty()) return Error::Format("{}", stopped_);
  if (!failure) return {};
  if (failure->text == latest_error_) worker_.PassOnError();
  if (failure->location.empty()) return Error::Format("{}", failure->text);
  std::string_view location = failure->location;
  if (location == "?") {
    const bool one_line = call_.source.find('\n') == std::string_view::npos;
    location = call_.is_function ? "@user_function:?" : one_line ? "@user_script:1" : "@user_script:?";
  }
  return Error::Format("{} script: {}, on {}.", failure->text, call_.name, location);
}

void Run::Stop(lua_State* lua, std::string_view error) {
  if (stopped_.empty()) stopped_ = error;
  call_.sandbox.InterruptAlways();
  lua::RaiseError(lua, '-' + stopped_);
}

void Run::Interrupt(lua_State* lua) {
  if (!stopped_.empty()) return Stop(lua, stopped_);
  const io::Duration now = worker_.clock().Steady();
  if (!started_) started_ = last_turn_ = now;
  if (now - last_turn_ < kTurnInterval) return;
  last_turn_ = now;

  const int64_t threshold = worker_.config().busy_threshold_millis;
  const bool overdue = threshold > 0 && now - *started_ >= std::chrono::milliseconds(threshold);
  if (overdue && !std::exchange(busy_, true)) {
    LOG(WARNING) << "The script " << call_.name << " has run for over " << threshold << " ms";
    session_.server().AddScreen(1);
  }
  const bool killed = ShowProgress();
  if (killed || (overdue && session_.In(Mode::kConfined))) {
    const std::string error = killed
                                  ? fmt::format("ERR Script killed by user with {} KILL...",
                                                call_.is_function ? "FUNCTION" : "SCRIPT")
                                  : "ERR the script ran for longer than busy-reply-threshold, and was undone";
    if (wrote_) store_.Doom(error);
    return Stop(lua, error);
  }
  worker_.TurnWhileBusy();
  if (busy_) session_.server().host().OnStuck();
}

bool Run::ShowProgress() {
  bool killed = false;
  Scripting::Of(session_).long_script().Update([&](std::optional<LongScript>& script) {
    if (!std::exchange(shown_, true)) {
      script = {.space = session_.space()->id(),
                .is_function = call_.is_function,
                .name = std::string(call_.name),
                .started = *started_};
      script->command = {call_.read_only ? "fcall_ro" : "fcall", script->name,
                         std::to_string(call_.keys.size())};
      for (const auto texts : {call_.keys, call_.arguments})
        script->command.insert(script->command.end(), texts.begin(), texts.end());
    }
    script->busy = busy_;
    script->killable = !wrote_ || store_.undo().enabled();
    killed = script->killed;
  });
  return killed;
}

int Run::Handle(Call call, lua_State* lua) {
  switch (call) {
    case Call::kCall: return CallCommand(lua, /*raises=*/true);
    case Call::kProtectedCall: return CallCommand(lua, /*raises=*/false);
    case Call::kCheckPermission: return CheckPermission(lua);
    case Call::kRegisterFunction:
      return lua::RaiseError(lua, "redis.register_function can only be called on FUNCTION LOAD command");
    case Call::kSetProtocol: break;
  }
  if (lua_gettop(lua) != 1) return lua::RaiseError(lua, "redis.setresp() requires one argument.");
  const lua_Integer version = lua_tointeger(lua, 1);
  if (version != 2 && version != 3) return lua::RaiseError(lua, "RESP version must be 2 or 3.");
  nested_.set_protocol(static_cast<resp::Protocol>(version));
  return 0;
}

Status Run::ReadArguments(lua_State* lua, Arguments& argv) {
  const int count = lua_gettop(lua);
  if (count == 0) return Error("ERR Please specify at least one argument for this redis lib call");
  for (int index = 1; index <= count; ++index) {
    if (const int type = lua_type(lua, index); type == LUA_TNUMBER) {
      // Lua's own conversion keeps only 14 digits.
      lua::Push(lua, resp::FormatDouble(lua_tonumber(lua, index) + 0.0));
      lua_replace(lua, index);
    } else if (type != LUA_TSTRING) {
      return Error("ERR Lua redis lib command arguments must be strings or integers");
    }
    argv.push_back(lua::TextAt(lua, index));
  }
  return {};
}

Status Run::Vet(const Request& request) {
  if (!request.valid) {
    const bool known =
        request.command != nullptr && (request.command->subcommands.empty() || request.argv.size() == 1);
    return known ? Error("ERR Wrong number of args calling Redis command from script")
                 : Error("ERR Unknown Redis command called from script");
  }
  const CommandInfo& command = *request.command;
  if (command.Has(kNoScript)) return Error("ERR This Redis command is not allowed from script");
  const bool writes = command.Has(kWrite);
  const bool has_effects = writes || command.publishes();
  if (has_effects && (call_.read_only || call_.flags.no_writes())) {
    return Error("ERR Write commands are not allowed from read-only scripts.");
  }
  // Once it has written, it is let finish.
  if (writes && !wrote_ && !call_.flags.declared) TRY(dispatcher_.CheckRoom(command.flags));
  // A script that cannot be undone must not begin to write after it has been told to die.
  if (writes && !wrote_ && shown_) {
    wrote_ = true;
    wrote_ = !ShowProgress();
    if (!wrote_) return Error("ERR Script killed by user");
  }
  wrote_ |= writes;
  return {};
}

int Run::CallCommand(lua_State* lua, bool raises) {
  if (++commands_ % kCommandsPerInterrupt == 0 || !stopped_.empty()) Interrupt(lua);
  nested_.Rewind({});
  Arguments argv;
  Status status = ReadArguments(lua, argv);
  const Request request = status.ok() ? dispatcher_.Prepare(argv) : Request();
  if (status.ok()) status = Vet(request);
  if (!status.ok()) {
    if (request.command != nullptr) worker_.stats().commands[request.command->id].rejected.Add();
    worker_.ReplyWithError(status.error().text(), nested_);
  } else if (const Status whole = dispatcher_.RunNested(session_, request, Origin::kScript, nested_);
             !whole.ok()) {
    Stop(lua, whole.error().text());
  }
  if (nested_.overflowed()) return lua::RaiseError(lua, "the reply would be larger than 1 GB");

  const resp::Output& output = nested_.output();
  const std::string joined = output.attachments().empty() ? std::string() : output.ToString();
  std::string_view encoded = joined.empty() ? output.copied() : joined;
  const bool failed = encoded.starts_with('-');
  if (failed) latest_error_ = encoded.substr(1, encoded.find('\r') - 1);
  lua_settop(lua, 0);
  lua::PushReply(lua, encoded);
  return failed && raises ? lua_error(lua) : 1;
}

int Run::CheckPermission(lua_State* lua) {
  Arguments argv;
  if (const Status status = ReadArguments(lua, argv); !status.ok())
    return lua::RaiseError(lua, '-' + std::string(status.error().text()));
  const Request request = dispatcher_.Prepare(argv);
  if (request.command == nullptr)
    return lua::RaiseError(lua, "Invalid command passed to redis.acl_check_cmd()");
  if (!request.valid) return lua::RaiseError(lua, "Wrong number of args for redis.acl_check_cmd()");
  lua_pushboolean(lua, UserOf(session_).Check(request) ? 0 : 1);
  return 1;
}

}  // namespace

Status RunScript(Session& session, const ScriptCall& call, Reply& reply) {
  return Run(session, call).Go(reply);
}

Result<KeysAndArguments> SplitKeys(Args args, Error bad_count) {
  const int64_t count = TRY(args.Int64(bad_count));
  if (count > static_cast<int64_t>(args.size()))
    return Error("ERR Number of keys can't be greater than number of args");
  if (count < 0) return Error("ERR Number of keys can't be negative");
  const std::span<const std::string_view> keys = args.Next(count);
  return KeysAndArguments{keys, args.rest()};
}

}  // namespace cairn
