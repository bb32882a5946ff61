// The dispatcher's look at what a command will need from the disk, before it runs.
#include "core/engine/page_fetcher.h"
#include "core/server/connection.h"
#include "core/server/dispatcher.h"
#include "core/server/server.h"
#include "core/server/worker.h"

namespace cairn {
namespace {

// Null if the value, or the leaf of the item, is in memory or cannot be told.
Address ColdPartOf(const Entry& entry, std::optional<std::string_view> item) {
  if (entry.cold()) return entry.address();
  if (!item || entry.form() != Entry::Form::kTree || entry.type() == Type::kList) return {};
  const Tree& tree = entry.trees().named();
  const PageRef& leaf = tree.LeafFor(SortKeyOf(tree.order(), {.key = *item}));
  return leaf.cold() ? leaf.address() : Address();
}

}  // namespace

PageFetcher& Dispatcher::FetcherOf(Session& session) {
  if (!session.fetcher) {
    session.fetcher = std::make_shared<PageFetcher>(*server_.engine().storage(), worker_.loop(),
                                                    [&worker = worker_, id = session.id()] {
                                                      if (Connection* found = worker.Find(id))
                                                        found->Resume();
                                                    });
    transaction_.pager().set_fetched(&session.fetcher->pages());
  }
  return *session.fetcher;
}

bool Dispatcher::Foresee(Session& session, const Request& request) {
  const CommandInfo& command = *request.command;
  if (command.Has(command_flag::kNameOnly)) return false;
  bool misses = false;
  const auto look_at = [&](const HashedName& name, bool first) {
    const Keyspace* const keyspace = transaction_.locks().Holds(PartitionOf(name.hash))
                                         ? session.space()->keyspace(session.db())
                                         : nullptr;
    const Slot* const slot = keyspace == nullptr ? nullptr : keyspace->Find(name);
    if (slot == nullptr) return;
    const Address address = ColdPartOf(*slot->entry(), first ? command.ItemOf(request.argv) : std::nullopt);
    if (!address || FetcherOf(session).Has(address)) return;
    session.fetcher->Fetch(address);
    misses = true;
  };
  if (command.single_key) {
    look_at(request.first_key(), true);
  } else {
    command.ForEachKey(request.argv, [&](size_t index, KeyFlags flags) {
      if ((flags & key_flag::kOW) == 0)
        look_at(transaction_.store().Hash(request.argv[index]), index == command.first_key);
    });
  }
  return misses;
}

void Dispatcher::FetchAhead(Session& session, std::span<const Request> requests) {
  for (const Request& request : requests) {
    if (!request.valid || request.command->first_key == 0) continue;
    if (transaction_.locks().TryLock(PartitionOf(request.key_hash))) Foresee(session, request);
    transaction_.locks().Release();
  }
}

}  // namespace cairn
