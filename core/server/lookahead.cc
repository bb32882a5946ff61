#include "core/server/lookahead.h"

#include "core/pages/prefetch.h"

namespace cairn {
namespace {

using namespace category;

// Asking a page for its size would wait for the very line that is being fetched.
constexpr size_t kPageBytes = 1024;

// Inlined, because GCC drops a call to a function that only prefetches.
[[gnu::always_inline]] inline void PrefetchValue(const Entry& entry) {
  if (entry.form() == Entry::Form::kInline) {
    PrefetchBytes(entry.inline_bytes().data(), entry.inline_bytes().size() + kCacheLine - 1);
  } else if (entry.paged() && !entry.cold()) {
    PrefetchBytes(entry.resident_page(), kPageBytes);
  }
}

}  // namespace

Lookahead::Lookahead(const Session& session, LockSet& locks, bool may_touch_store)
    : session_(session), locks_(locks) {
  if (may_touch_store)
    wanted_ = kHash | kList | kSet | kSortedSet | kStream | (session.space()->ordered() ? kWrite : 0);
}

void Lookahead::Prefetch(const Request& request) const {
  const uint32_t held = locks_.held_count();
  if (!request.command->single_key || !locks_.TryLock(PartitionOf(request.key_hash))) return;
  const Keyspace* const keyspace = session_.space()->keyspace(session_.db());
  if (const Slot* const slot = keyspace == nullptr ? nullptr : keyspace->Find(request.first_key())) {
    PrefetchValue(*slot->entry());
  } else if (NameIndex* const names = keyspace == nullptr ? nullptr : keyspace->sorted_names();
             names != nullptr && request.command->Has(command_flag::kDenyOom)) {
    names->Prefetch(request.key_hash, request.first_key().name);
  }
  locks_.ReleaseTo(held);
}

}  // namespace cairn
