#include "tests/sim/crash/state.h"

#include <fmt/core.h>

#include "core/server/server.h"
#include "core/store/collection.h"
#include "io/try.h"

namespace cairn::test {
namespace {

absl::StatusOr<std::optional<uint64_t>> Digest(const Key& key, Deadline now) try {
  const Type type = key.type();
  const uint64_t counted_bytes = key.entry()->data_bytes();
  uint64_t digest = HashName(TypeName(type), key.deadline());
  uint64_t bytes = 0;
  bool trees_agree = true;
  if (type == Type::kString) {
    digest += HashName(key.Bytes(), 0);
    bytes = key.Bytes().size();
  } else {
    const Collection items(key, type);
    items.ForEach([&](const Item& item) {
      bytes += item.bytes();
      if (item.deadline < now) return;
      if (type == Type::kList || type == Type::kSortedSet) digest *= 31;
      digest += HashName(item.key, HashName(item.value, item.deadline));
      if (type == Type::kSortedSet && items.is_tree())
        trees_agree &= items.Find(item.key).value_or(Item()).value == item.value;
    });
  }
  if (bytes == counted_bytes && trees_agree) return digest;
  return absl::InternalError(fmt::format("the {} {} disagrees with itself", TypeName(type), key.name()));
} catch (const PageDamage&) {
  return std::nullopt;
}

}  // namespace

std::string Difference(const State& found, const State& expected) {
  std::string text;
  const auto add = [&](std::string_view how, const State::key_type& key) {
    text += fmt::format(" {}:{} {};", key.first, key.second, how);
  };
  for (const auto& [key, digest] : expected) {
    const auto other = found.find(key);
    if (other == found.end()) add("is missing", key);
    if (other != found.end() && other->second && other->second != digest) add("is wrong", key);
  }
  for (const auto& [key, digest] : found) {
    if (!expected.contains(key)) add("is extra", key);
  }
  return text;
}

absl::StatusOr<State> StateReader::Read() {
  Store& store = server_.engine().store();
  Transaction transaction(store, 0, server_.engine().storage(), /*shared=*/false);
  State state;
  const KeyspaceList keyspaces = store.Keyspaces();
  for (const LiveKeyspace& live : *keyspaces) {
    const KeyspaceId id = live.space->KeyspaceIdOf(live.db);
    Usage uncounted = live.keyspace->usage();
    std::vector<HashedName> names;
    for (ScanPosition at = 0; at != kScanEnd;) {
      at = live.keyspace->Visit(at, Table::kMaxBuckets, [&](const Slot& slot, uint64_t hash) {
        uncounted += -Usage::Of(*slot.entry());
        if (!slot.entry()->ExpiredAt(now_)) names.push_back({slot.entry()->name(), hash});
      });
    }
    if (uncounted.keys != 0 || uncounted.keys_with_deadline != 0 || uncounted.bytes != 0) {
      return absl::InternalError(fmt::format("keyspace {} has the wrong counts", id));
    }
    for (const HashedName& name : names) {
      const Key key = transaction.Locate(id, name);
      const auto [known, is_new] =
          known_.try_emplace({live.keyspace.get(), std::string(name.name), key.entry()->version()});
      if (is_new) known->second = TRY(Digest(key, now_));
      if (is_new && known->second && versions_ == Versions::kCount) *known->second += key.ShowVersion();
      state[{id, std::string(name.name)}] = known->second;
    }
  }
  return state;
}

}  // namespace cairn::test
