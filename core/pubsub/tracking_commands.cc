// CLIENT TRACKING and its companions.
#include <algorithm>

#include "core/pubsub/tracking.h"
#include "core/server/server.h"

namespace cairn {
namespace {

using namespace command_flag;

bool CanReach(Session& session, ClientId id) {
  const std::shared_ptr<Client> client = session.server().clients().Find(id);
  return client && (id == session.id() || client->activity.Get().space == session.space()->id());
}

// A prefix that is one of `others`, or begins or continues one. They are in order and none overlap.
std::optional<std::string_view> Overlap(const std::set<std::string>& others, const std::string& prefix) {
  const auto next = others.lower_bound(prefix);
  if (next != others.end() && next->starts_with(prefix)) return *next;
  if (next != others.begin() && prefix.starts_with(*std::prev(next))) return *std::prev(next);
  return std::nullopt;
}

Status AddPrefixes(const std::vector<std::string>& prefixes, const TrackingOptions& old,
                   TrackingOptions& options) {
  for (const std::string& prefix : prefixes) {
    if (const auto other = Overlap(old.prefixes, prefix)) {
      return Error::Format(
          "ERR Prefix '{}' overlaps with an existing prefix '{}'. Prefixes for a single client must not "
          "overlap.",
          prefix, *other);
    }
    if (const auto other = Overlap(options.prefixes, prefix)) {
      return Error::Format(
          "ERR Prefix '{}' overlaps with another provided prefix '{}'. Prefixes for a single client must not "
          "overlap.",
          *other, prefix);
    }
    options.prefixes.insert(prefix);
  }
  return {};
}

Status CheckModes(const TrackingOptions& options, const TrackingOptions& old, bool is_tracking) {
  if (is_tracking && options.broadcast != old.broadcast) {
    return Error(
        "ERR You can't switch BCAST mode on/off before disabling tracking for this client, and then "
        "re-enabling it with a different mode.");
  }
  if (options.broadcast && (options.opt_in || options.opt_out))
    return Error("ERR OPTIN and OPTOUT are not compatible with BCAST");
  if (options.opt_in && options.opt_out)
    return Error("ERR You can't specify both OPTIN mode and OPTOUT mode");
  if ((options.opt_in && old.opt_out) || (options.opt_out && old.opt_in)) {
    return Error(
        "ERR You can't switch OPTIN/OPTOUT mode before disabling tracking for this client, and then "
        "re-enabling it with a different mode.");
  }
  return {};
}

Status Track(Args args, Session& session, Reply& reply) {
  const std::string_view state = args.Next();
  TrackingOptions options;
  std::vector<std::string> prefixes;
  while (!args.empty()) {
    if (args.Take("REDIRECT", 1)) {
      if (options.redirect != 0) return Error("ERR A client can only redirect to a single other client");
      options.redirect = TRY(args.Int64());
      if (!CanReach(session, options.redirect))
        return Error("ERR The client ID you want redirect to does not exist");
    } else if (args.Take("PREFIX", 1)) {
      prefixes.emplace_back(args.Next());
    } else if (args.Take("BCAST")) {
      options.broadcast = true;
    } else if (args.Take("OPTIN")) {
      options.opt_in = true;
    } else if (args.Take("OPTOUT")) {
      options.opt_out = true;
    } else if (args.Take("NOLOOP")) {
      options.no_loop = true;
    } else {
      return kSyntaxError;
    }
  }
  Tracking& tracking = session.server().feature<Tracking>();
  if (IsWord(state, "ON")) {
    const TrackingOptions& old = session.state<Tracking::Tracked>().options;
    if (!options.broadcast && !prefixes.empty())
      return Error("ERR PREFIX option requires BCAST mode to be enabled");
    TRY(CheckModes(options, old, session.In(Mode::kTracking)));
    TRY(AddPrefixes(prefixes, old, options));
    tracking.Start(session, std::move(options));
  } else if (IsWord(state, "OFF")) {
    tracking.End(session);
  } else {
    return kSyntaxError;
  }
  reply.Ok();
  return {};
}

Status Caching(Args args, Session& session, Reply& reply) {
  if (!session.In(Mode::kTracking)) {
    return Error(
        "ERR CLIENT CACHING can be called only when the client is in tracking mode with OPTIN or OPTOUT mode "
        "enabled");
  }
  Tracking::Tracked& tracked = session.state<Tracking::Tracked>();
  if (IsWord(args[0], "YES")) {
    if (!tracked.options.opt_in)
      return Error("ERR CLIENT CACHING YES is only valid when tracking is enabled in OPTIN mode.");
  } else if (IsWord(args[0], "NO")) {
    if (!tracked.options.opt_out)
      return Error("ERR CLIENT CACHING NO is only valid when tracking is enabled in OPTOUT mode.");
  } else {
    return kSyntaxError;
  }
  tracked.opted = true;
  reply.Ok();
  return {};
}

Status GetRedirect(Args, Session& session, Reply& reply) {
  reply.Integer(session.client().labels.Get().redirect);
  return {};
}

Status Describe(Args args, Session& session, Reply& reply) {
  const Tracking::Tracked& tracked = session.state<Tracking::Tracked>();
  const TrackingOptions& options = tracked.options;
  const std::pair<bool, std::string_view> flags[] = {
      {true, session.In(Mode::kTracking) ? "on" : "off"},
      {options.broadcast, "bcast"},
      {options.opt_in, "optin"},
      {options.opt_in && tracked.opted, "caching-yes"},
      {options.opt_out, "optout"},
      {options.opt_out && tracked.opted, "caching-no"},
      {options.no_loop, "noloop"},
      {options.redirect != 0 && !CanReach(session, options.redirect), "broken_redirect"}};
  reply.Map(3);
  reply.Bulk("flags");
  reply.Set(std::count_if(std::begin(flags), std::end(flags), [](const auto& flag) { return flag.first; }));
  for (const auto& [is_set, name] : flags) {
    if (is_set) reply.Bulk(name);
  }
  reply.Bulk("redirect");
  TRY(GetRedirect(args, session, reply));
  reply.Bulk("prefixes");
  reply.Array(options.prefixes.size());
  for (const std::string& prefix : options.prefixes) reply.Bulk(prefix);
  return {};
}

constexpr Command kCommands[] = {
    {.name = "client|tracking",
     .arity = -3,
     .flags = kHousekeeping,
     .run = Handler::InNamespace(Track),
     .syntax = "<ON | OFF> [REDIRECT client-id] [PREFIX prefix [PREFIX prefix ...]] [BCAST] [OPTIN] [OPTOUT] "
               "[NOLOOP]",
     .summary = "Asks to be told when cached keys change."},
    {.name = "client|caching",
     .arity = 3,
     .flags = kHousekeeping,
     .run = Handler::InNamespace(Caching),
     .syntax = "<YES | NO>",
     .summary = "Says whether the next command's keys are tracked."},
    {.name = "client|getredir",
     .arity = 2,
     .flags = kHousekeeping,
     .run = Handler::InNamespace(GetRedirect),
     .summary = "Gives the client that gets the connection's invalidations."},
    {.name = "client|trackinginfo",
     .arity = 2,
     .flags = kHousekeeping,
     .run = Handler::InNamespace(Describe),
     .summary = "Describes the connection's tracking."},
};

}  // namespace

Family TrackingCommands() { return {"connection", category::kConnection, kCommands}; }

}  // namespace cairn
