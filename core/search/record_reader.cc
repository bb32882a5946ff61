#include "core/search/record_reader.h"

#include <algorithm>
#include <thread>

#include "absl/cleanup/cleanup.h"
#include "core/engine/page_fetcher.h"
#include "core/search/search.h"
#include "core/server/worker.h"
#include "core/tenancy/users.h"

namespace cairn::search {
namespace {

constexpr unsigned kTriesToLock = 16;
constexpr size_t kMaxFetches = 512;

}  // namespace

RecordReader::RecordReader(Session& session, std::string_view command, Filter* filter)
    : session_(session), transaction_(session.store()), filter_(filter) {
  if (session.In(Mode::kGuarded)) {
    user_ = &UserOf(session);
    request_.command = session.server().commands().Find(command);
  }
  const Keyspace* const records = transaction_.space().keyspace(transaction_.db());
  may_expire_ = records != nullptr && records->usage().keys_with_deadline != 0;
}

void RecordReader::Lock(size_t partition) {
  LockSet& locks = transaction_.locks();
  if (locks.has_token()) return locks.Lock(partition);
  for (unsigned tries = 1; !locks.TryLock(partition); ++tries) {
    if (tries == kTriesToLock) throw NeedsToken();
    std::this_thread::yield();
  }
}

void RecordReader::Fetch(Address address) {
  session_.worker().dispatcher().FetcherOf(session_).Fetch(address);
  if (++fetches_ == kMaxFetches) Finish();
}

bool RecordReader::Visit(KeyspaceId keyspace, std::string_view id, bool needs_value,
                         absl::FunctionRef<void(const Key&)> visit) {
  const HashedName name = transaction_.store().Hash(id);
  LockSet& locks = transaction_.locks();
  const absl::Cleanup unlock = [&, held = locks.held_count()] {
    if (!session_.worker().dispatcher().nested()) locks.ReleaseTo(held);
  };
  Lock(PartitionOf(name.hash));
  const Key key = transaction_.Locate(keyspace, name);
  // Throwing for each would cost more than reading it.
  if (needs_value && key.exists() && key.entry()->cold() && transaction_.pager().may_miss()) {
    const Address address = key.entry()->address();
    if (!session_.fetcher || !session_.fetcher->Has(address)) return Fetch(address), false;
  }
  try {
    visit(key);
    return true;
  } catch (const PageMiss& miss) {
    Fetch(miss.wanted.front());
  } catch (const PageDamage&) {
    // A page that is on its way looks the same.
    if (fetches_ == 0) throw;
  }
  return false;
}

bool RecordReader::Passes(const Key& key) {
  if (key.exists() && key.entry()->ExpiredAt(transaction_.now())) return false;
  if (filter_ == nullptr) return true;
  if (!key.exists()) return false;
  if (key.type() == Type::kString) return filter_->PassesJson(key.Bytes());
  const Collection fields(key, key.type());
  return key.type() == Type::kHash && filter_->PassesFields([&](std::string_view name) {
    const std::optional<Item> field = fields.Find(name);
    return field && field->deadline >= transaction_.now() ? std::optional(field->value) : std::nullopt;
  });
}

bool RecordReader::Admits(std::string_view id) {
  if (user_ != nullptr &&
      std::none_of(user_->selectors().begin(), user_->selectors().end(),
                   [&](const Selector& selector) { return selector.MayRead(request_, id); })) {
    return false;
  }
  if (filter_ == nullptr && !may_expire_) return true;
  // The first guess is that what is on disk passes, which reads the least. After that it is that
  // nothing does, which reads many at a time.
  bool passes = !session_.fetcher || !session_.fetcher->has_missed();
  Visit(transaction_.space().KeyspaceIdOf(transaction_.db()), id, /*needs_value=*/filter_ != nullptr,
        [&](const Key& key) { passes = Passes(key); });
  return passes;
}

std::optional<std::vector<float>> RecordReader::VectorOf(std::string_view id, std::string_view index) {
  std::optional<std::vector<float>> vector;
  Visit(AnnexOf(transaction_), id, /*needs_value=*/true, [&](const Key& key) {
    const std::optional<Item> item = Collection(key, Type::kAnnexed).Find(ItemNameOf(Part::kVector, index));
    if (item) vector = FloatsOf(item->value);
    Search::Of(session_).indexer().MoveToDisk(key);
  });
  return vector;
}

void RecordReader::Finish() const {
  if (fetches_ > 0) throw PageMiss();
}

}  // namespace cairn::search
