// ACL's subcommands.
#include <fmt/format.h>
#include <openssl/rand.h>

#include "core/commands/reply_fields.h"
#include "core/server/worker.h"
#include "core/tenancy/users.h"

namespace cairn {
namespace {

using namespace command_flag;

Users& UsersOf(Session& session) { return session.server().feature<Users>(); }
Accounts& AccountsOf(Session& session) { return UsersOf(session).accounts(); }

template <typename Texts>
void ReplyWithTexts(const Texts& texts, Reply& reply) {
  reply.Array(texts.size());
  for (const auto& text : texts) reply.Bulk(text);
}

// The reply waits until every connection is under the new rules, unless that would hold up an EXEC.
void AnnounceAndReply(Session& session, Reply& reply, std::function<void(Reply&)> answer) {
  UsersOf(session).Announce(session);
  Server& server = session.server();
  if (session.worker().dispatcher().nested() || session.closing || session.In(Mode::kMuted) ||
      session.In(Mode::kSkipsReply))
    return answer(reply);
  session.Await([&server, epoch = server.session_epoch(), answer = std::move(answer)](Reply& late) {
    for (size_t index = 0; index < server.worker_count(); ++index) {
      if (server.worker(index).refreshed_epoch() < epoch) return false;
    }
    answer(late);
    return true;
  });
}

Status SetUser(Args args, Session& session, Reply& reply) {
  const std::string_view name = args.Next();
  if (!IsUserName(name)) return Error("ERR Usernames can't contain spaces or null characters");
  const std::shared_ptr<const User> old = AccountsOf(session).Find(name);
  User user = old ? *old : User(std::string(name));
  if (const std::optional<User::BadRule> bad = user.Apply(args.rest(), session.server().commands())) {
    if (bad->reason == User::kUnmatchedParenthesis)
      return Error::Format("ERR {} starting at '{}'.", bad->reason, bad->rule);
    return Error::Format("ERR Error in ACL SETUSER modifier '{}': {}", bad->rule, bad->reason);
  }
  TRY(AccountsOf(session).Define(session.store(), std::move(user)));
  AnnounceAndReply(session, reply, [](Reply& out) { out.Ok(); });
  return {};
}

void ReplyWithFields(const Selector& selector, Reply& reply) {
  WriteField("commands", selector.DescribeCommands(), reply);
  WriteField("keys", selector.DescribeKeys(), reply);
  WriteField("channels", selector.DescribeChannels(), reply);
}

Status GetUser(Args args, Session& session, Reply& reply) {
  const std::shared_ptr<const User> user = AccountsOf(session).Find(args[0]);
  if (!user) {
    reply.Null();
    return {};
  }
  const std::optional<std::string>& bound = user->bound_namespace();
  reply.Map(bound ? 7 : 6);
  reply.Bulk("flags");
  reply.Set(user->flags().size());
  for (const std::string_view flag : user->flags()) reply.Bulk(flag);
  reply.Bulk("passwords");
  ReplyWithTexts(user->password_hashes(), reply);
  ReplyWithFields(user->selectors().front(), reply);
  reply.Bulk("selectors");
  reply.Array(user->selectors().size() - 1);
  for (const Selector& selector : std::span(user->selectors()).subspan(1)) {
    reply.Map(3);
    ReplyWithFields(selector, reply);
  }
  if (bound) WriteField("namespace", *bound, reply);
  return {};
}

Status DeleteUsers(Args args, Session& session, Reply& reply) {
  std::vector<std::string> names;
  for (const std::string_view name : args.rest()) {
    if (name == Accounts::kDefaultName) return Error("ERR The 'default' user cannot be removed");
    if (AccountsOf(session).Find(name)) names.emplace_back(name);
  }
  std::sort(names.begin(), names.end());
  names.erase(std::unique(names.begin(), names.end()), names.end());
  AccountsOf(session).Delete(session.store(), names);
  AnnounceAndReply(session, reply,
                   [count = static_cast<int64_t>(names.size())](Reply& out) { out.Integer(count); });
  return {};
}

template <bool kWithRules>
Status ListUsers(Args, Session& session, Reply& reply) {
  const UserMap users = AccountsOf(session).All();
  reply.Array(users.size());
  for (const auto& [name, user] : users) reply.Bulk(kWithRules ? AclLine(*user) : name);
  return {};
}

Status WhoAmI(Args, Session& session, Reply& reply) {
  reply.Bulk(session.client().labels.Get().user);
  return {};
}

Status ListCategory(Args args, Session& session, Reply& reply) {
  if (args.size() > 1) return BadSubcommandSyntax("ACL", args);
  if (args.empty()) {
    ReplyWithTexts(category::kNames, reply);
    return {};
  }
  const std::optional<Categories> wanted = FindCategory(args[0]);
  if (!wanted) return Error::Format("ERR Unknown category '{}'", args[0].substr(0, 128));
  std::vector<std::string_view> names;
  for (const CommandInfo& command : session.server().commands().all()) {
    if ((command.categories & *wanted) != 0) names.push_back(command.name);
  }
  ReplyWithTexts(names, reply);
  return {};
}

Status ShowLog(Args args, Session& session, Reply& reply) {
  if (args.size() > 1) return BadSubcommandSyntax("ACL", args);
  if (args.Take("RESET")) {
    UsersOf(session).log().Clear();
    reply.Ok();
    return {};
  }
  const int64_t count = args.empty() ? 10 : TRY(args.Int64());
  UsersOf(session).log().Write(std::max<int64_t>(count, 0), session.store().now(), reply);
  return {};
}

Status DryRun(Args args, Session& session, Reply& reply) {
  const std::string_view name = args.Next();
  const std::shared_ptr<const User> user = AccountsOf(session).Find(name);
  if (!user) return Error::Format("ERR User '{}' not found", name);
  const Request request = session.worker().dispatcher().Prepare(args.rest());
  if (request.command == nullptr) return Error::Format("ERR Command '{}' not found", args[0]);
  if (!request.valid) return CommandTable::Misfit(request.command, request.argv);
  const std::optional<Denial> denial = user->Check(request);
  denial ? reply.Bulk(DenialText(*user, *denial, /*names_object=*/true)) : reply.Ok();
  return {};
}

Status GeneratePassword(Args args, Session&, Reply& reply) {
  constexpr int64_t kMostBits = 4096;
  if (args.size() > 1) return BadSubcommandSyntax("ACL", args);
  const int64_t bits = args.empty() ? 256 : TRY(args.Int64());
  if (bits <= 0 || bits > kMostBits) {
    return Error(
        "ERR ACL GENPASS argument must be the number of bits for the output password, a positive number up "
        "to 4096");
  }
  std::vector<unsigned char> random((bits + 7) / 8);
  if (RAND_bytes(random.data(), static_cast<int>(random.size())) != 1)
    return Error("ERR no random bytes could be had");
  reply.Bulk(fmt::format("{:02x}", fmt::join(random, "")).substr(0, (bits + 3) / 4));
  return {};
}

constexpr Error kNoFile(
    "ERR This Redis instance is not configured to use an ACL file. Start it with 'aclfile'.");

Status Save(Args, Session& session, Reply& reply) {
  // The log has every user already.
  if (session.worker().config().acl_file.empty() && session.server().engine().log() == nullptr)
    return kNoFile;
  if (!session.worker().config().acl_file.empty()) TRY(AccountsOf(session).SaveFile(session.store()));
  reply.Ok();
  return {};
}

Status LoadFile(Args, Session& session, Reply& reply) {
  if (session.worker().config().acl_file.empty()) return kNoFile;
  TRY(AccountsOf(session).LoadFile(session.store()));
  AnnounceAndReply(session, reply, [](Reply& out) { out.Ok(); });
  return {};
}

constexpr CommandFlags kReads = kAdmin | kNoScript | kStale;
constexpr CommandFlags kChanges = kReads | kWide | kChangesCatalog;

constexpr Command kCommands[] = {
    {.name = "acl|setuser",
     .arity = -3,
     .flags = kChanges,
     .run = Handler::WholeServer(NeverUndone<SetUser>),
     .syntax = "username [rule [rule ...]]",
     .summary = "Creates a user or changes its rules."},
    {.name = "acl|getuser",
     .arity = 3,
     .flags = kReads,
     .run = Handler::WholeServer(GetUser),
     .syntax = "username",
     .summary = "Shows a user's rules."},
    {.name = "acl|deluser",
     .arity = -3,
     .flags = kChanges,
     .run = Handler::WholeServer(NeverUndone<DeleteUsers>),
     .syntax = "username [username ...]",
     .summary = "Deletes users and closes their connections."},
    {.name = "acl|list",
     .arity = 2,
     .flags = kReads,
     .run = Handler::WholeServer(ListUsers<true>),
     .summary = "Lists the users with their rules."},
    {.name = "acl|users",
     .arity = 2,
     .flags = kReads,
     .run = Handler::WholeServer(ListUsers<false>),
     .summary = "Lists the users' names."},
    {.name = "acl|whoami",
     .arity = 2,
     .flags = kHousekeeping,
     .run = Handler::InNamespace(WhoAmI),
     .summary = "Gives the connection's user."},
    {.name = "acl|cat",
     .arity = -2,
     .flags = kHousekeeping,
     .run = Handler::InNamespace(ListCategory),
     .syntax = "[category]",
     .summary = "Lists the categories, or the commands in one."},
    {.name = "acl|log",
     .arity = -2,
     .flags = kReads,
     .run = Handler::WholeServer(ShowLog),
     .syntax = "[count | RESET]",
     .summary = "Shows or clears the latest refusals."},
    {.name = "acl|dryrun",
     .arity = -4,
     .flags = kReads,
     .run = Handler::WholeServer(DryRun),
     .syntax = "username command [arg [arg ...]]",
     .summary = "Says whether a user may run a command."},
    {.name = "acl|genpass",
     .arity = -2,
     .flags = kHousekeeping,
     .run = Handler::InNamespace(GeneratePassword),
     .syntax = "[bits]",
     .summary = "Makes a random password."},
    {.name = "acl|save",
     .arity = 2,
     .flags = kChanges,
     .run = Handler::WholeServer(NeverUndone<Save>),
     .summary = "Writes the users to the ACL file."},
    {.name = "acl|load",
     .arity = 2,
     .flags = kChanges,
     .run = Handler::WholeServer(NeverUndone<LoadFile>),
     .summary = "Replaces the users by those in the ACL file."},
};

}  // namespace

Family AclCommands() { return {"server", 0, kCommands}; }

}  // namespace cairn
