#include "core/tenancy/denial_log.h"

#include <algorithm>

#include "core/commands/reply_fields.h"
#include "core/server/info_writer.h"
#include "core/server/worker.h"

namespace cairn {
namespace {

constexpr std::array<std::string_view, 4> kReasons = {"command", "key", "channel", "auth"};
constexpr std::array<std::string_view, 4> kTotalNames = {"cmd", "key", "channel", "auth"};
constexpr std::array<std::string_view, 3> kContexts = {"toplevel", "multi", "lua"};
constexpr size_t kEntriesCompared = 10;
constexpr int64_t kRepeatMillis = 60'000;
// Anyone who can connect chooses these bytes.
constexpr size_t kMaxNameBytes = 1024;

}  // namespace

void DenialLog::Add(Session& session, std::string_view command, std::string_view user, const Denial& denial,
                    Origin origin) {
  const int64_t now = session.store().now();
  const ClientLabels labels = session.client().labels.Get();
  Entry entry{.count = 1,
              .reason = denial.reason,
              .origin = origin == Origin::kClient && session.In(Mode::kInMulti) ? Origin::kMulti : origin,
              .object = std::string(denial.object.substr(0, kMaxNameBytes)),
              .user = std::string(user.substr(0, kMaxNameBytes)),
              .client = fmt::format("id={} addr={} laddr={} name={:.{}} db={} cmd={} user={}", session.id(),
                                    session.client().peer.text, session.client().local.text, labels.name,
                                    kMaxNameBytes, session.db(), command, labels.user),
              .created = now,
              .updated = now};

  const std::lock_guard lock(mutex_);
  ++totals_[static_cast<size_t>(denial.reason)];
  const auto end = entries_.begin() + static_cast<ptrdiff_t>(std::min(entries_.size(), kEntriesCompared));
  const auto same = std::find_if(entries_.begin(), end, [&](const Entry& old) {
    return old.reason == entry.reason && old.origin == entry.origin && old.object == entry.object &&
           old.user == entry.user && now - old.updated <= kRepeatMillis;
  });
  if (same == end) {
    entry.id = next_id_++;
  } else {
    entry.id = same->id;
    entry.count += same->count;
    entry.created = same->created;
    entries_.erase(same);
  }
  entries_.push_front(std::move(entry));
  entries_.resize(std::min<size_t>(entries_.size(), session.worker().config().acl_log_length));
}

void DenialLog::Clear() {
  const std::lock_guard lock(mutex_);
  entries_.clear();
}

void DenialLog::Write(size_t count, int64_t now, Reply& reply) const {
  const std::lock_guard lock(mutex_);
  reply.Array(count = std::min(count, entries_.size()));
  for (size_t i = 0; i < count; ++i) {
    const Entry& entry = entries_[i];
    reply.Map(10);
    WriteField("count", entry.count, reply);
    WriteField("reason", kReasons[static_cast<size_t>(entry.reason)], reply);
    WriteField("context", kContexts[static_cast<size_t>(entry.origin)], reply);
    WriteField("object", entry.object, reply);
    WriteField("username", entry.user, reply);
    reply.Bulk("age-seconds");
    reply.Double(static_cast<double>(now - entry.updated) / 1000);
    WriteField("client-info", entry.client, reply);
    WriteField("entry-id", entry.id, reply);
    WriteField("timestamp-created", entry.created, reply);
    WriteField("timestamp-last-updated", entry.updated, reply);
  }
}

void DenialLog::AddInfo(InfoWriter& info) const {
  const std::lock_guard lock(mutex_);
  for (size_t reason = 0; reason < totals_.size(); ++reason) {
    info.Add(fmt::format("acl_access_denied_{}", kTotalNames[reason]), totals_[reason]);
  }
}

}  // namespace cairn
