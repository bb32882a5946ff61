// A worker's way into the store. One command, EXEC or script is one transaction.
//
// The dispatcher locks, a handler opens keys and changes them, and the dispatcher commits and
// unlocks. Every change is logged as it is made, so a handler cannot forget one. A worker has one
// of these and reuses it. Include key.h to use it.
#pragma once

#include <optional>
#include <random>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/store/counter.h"
#include "core/store/events.h"
#include "core/store/journal.h"
#include "core/store/lock_set.h"
#include "core/store/page_reader.h"
#include "core/store/result.h"
#include "core/store/store.h"
#include "core/store/undo_log.h"

namespace cairn {

class Key;

struct KeyStats {
  Counter hits;
  Counter misses;
  Counter expired_keys;
  Counter expired_items;
  Counter evicted_keys;
  Counter changes;
};

// Thrown at a key that the command did not declare, before any change. It runs again with the token.
struct NeedsToken {};
// Thrown by a command that has changed nothing and is not inside another. It runs again shortly.
struct NotYet {};

// A command's offer to wait for keys, in place of the reply that it has written.
struct BlockRequest {
  std::span<const std::string_view> keys;
  Type type = Type::kList;
  int64_t timeout_millis = 0;  // 0 is for ever.
  // Also run it again when a key goes or changes type.
  bool wake_on_loss = false;
  // Also run it again after this long, unless it is 0.
  int64_t retry_millis = 0;
  // The command to run then, if it is not the same.
  std::vector<std::string> rewritten;
};

class Transaction {
 public:
  // `shared` says whether other threads may use the same partitions.
  Transaction(Store& store, size_t worker, persistence::Storage* storage, bool shared);

  // For handlers.

  // An expired key is deleted first. Peek() does not count as a use of the key.
  Key Open(std::string_view name);
  Key Peek(std::string_view name);
  Key OpenIn(Database db, std::string_view name);
  Key OpenCatalog(std::string_view name);

  Deadline now() const { return now_; }
  // What deadlines are held against. It is now(), unless the transaction mirrors another server.
  Deadline expiry_now() const { return expiry_now_; }
  // Whether setting this deadline deletes the key or field at once.
  bool IsDue(Deadline deadline) const { return deadline <= expiry_now_; }
  // Comes before a change that a command makes on the side, such as an expiry. On a replica such changes
  // last only until the commit, and then it returns false.
  bool BeginIncidentalChange();
  Database db() const { return db_; }
  bool in_script() const { return in_script_; }
  std::mt19937_64& random() { return random_; }
  // Inside EXEC or a script the offer is ignored.
  void OfferToBlock(BlockRequest request) { block_request_ = std::move(request); }

  // For handlers of wide commands, which hold the token.

  using KeyVisitor = absl::FunctionRef<void(const Entry&)>;
  // Visits the database's live keys from `from`, in about `buckets` buckets. Returns where to go on.
  ScanPosition Scan(ScanPosition from, size_t buckets, KeyVisitor visit);
  // Visits the live keys of a range in order, while `visit` returns true. Returns false, having visited
  // none, unless the database's names are in order.
  bool WalkInOrder(const ByteRange& range, Direction direction, absl::FunctionRef<bool(const Entry&)> visit);
  Usage UsageOf(Database db);
  // The reply then waits for every change so far, as it may show any of them.
  void LockAll();
  // For a command that shows no data. Its reply does not wait for writes that may never be acknowledged.
  void LockAllWithoutReading();
  // Both take the annex along.
  void Clear(Database db) { Clear(*space_, db); }
  void Clear(Namespace& space, Database db);
  void Swap(Database a, Database b);

  // For the dispatcher and the engine.

  Store& store() const { return store_; }
  size_t worker() const { return worker_; }
  Namespace& space() const { return *space_; }
  LockSet& locks() { return locks_; }
  Journal& journal() { return journal_; }
  PageReader& pager() { return pager_; }
  UndoLog& undo() { return undo_; }
  KeyStats& stats() { return stats_; }
  // For the follower to fill, once the transaction has changed something.
  std::unique_ptr<Sequel>& sequel() { return sequel_; }

  void Select(Namespace& space, Database db) {
    space_ = &space;
    db_ = db;
  }
  void SetTime(Deadline now);
  // While it makes the changes that another server made, nothing is due and a replica may be changed.
  bool mirrors() const { return mirrors_; }
  void set_mirrors(bool mirrors) {
    mirrors_ = mirrors;
    SetTime(now_);
  }
  // Spares hashing this name again, until the next call. Its bytes must not change meanwhile.
  void Expect(const HashedName& name) { expected_ = name; }
  HashedName Hash(std::string_view name) const {
    return name.data() == expected_.name.data() && name.size() == expected_.name.size() ? expected_
                                                                                        : store_.Hash(name);
  }
  // Whether Open() counts hits and misses, and whether it marks keys as used.
  void set_counts_lookups(bool counts) { counts_lookups_ = counts; }
  void set_marks_use(bool marks) { marks_use_ = marks; }
  void set_in_script(bool in_script) { in_script_ = in_script; }
  void set_event_mask(EventMask mask) { event_mask_ = mask; }

  // The key as it is stored, expired or not.
  Key Locate(KeyspaceId keyspace, const HashedName& name);
  void ClearKeyspace(KeyspaceId id);
  void SwapKeyspaces(KeyspaceId a, KeyspaceId b);
  // As Store::Forget(). Its id may then be another namespace's.
  void Forget(Namespace& space) {
    store_.Forget(space);
    other_space_.reset();
  }
  void AdoptKeyspace(KeyspaceId id, KeyspaceId source);
  void FloorVersions(KeyspaceId id, Version floor);
  // Says that the data has reached this position in another server's log.
  void Mark(const persistence::LogPoint& position);
  void ReplaceKeyspace(KeyspaceId id, std::shared_ptr<Keyspace> replacement);

  std::optional<BlockRequest>& block_request() { return block_request_; }

  // With a lock held: whether the namespace has a quota.
  bool holds_quota() const { return space_->quota() != nullptr; }
  // Why the last Commit() that failed did.
  enum class Refusal : uint8_t { kKeys, kBytes, kDoomed };
  Refusal refusal() const { return refusal_; }
  // Claims the bytes that the transaction has added so far. If that fails, so will Commit().
  Status AdmitBytes();
  // Makes Commit() undo everything and fail with this error. The undo log must be on.
  void Doom(std::string error);
  // Publishes the changes, or undoes all of them if they pass a quota. The locks stay.
  Status Commit() {
    if (growing_ != nullptr) [[unlikely]]
      TRY(Admit());
    if (journal_.changed()) {
      stats_.changes.Add();
      journal_.Publish();
      if (sequel_) [[unlikely]]
        EndSequel(/*committed=*/true);
    }
    undo_.Forget(store_);
    return {};
  }

  // What committed transactions left to be told. Whoever tells it clears it.
  bool has_news() const { return has_news_; }
  struct News {
    std::vector<KeyId> changed_keys;
    std::vector<KeyspaceId> changed_keyspaces;
    std::vector<Event> events;
    std::vector<std::string> fields;  // For a hash's next event.
  };
  // It is told in order with the rest, and never if the transaction is undone.
  void AddEvent(Event event);
  News TakeNews();

 private:
  friend class Key;

  void Require(size_t partition) {
    if (!locks_.Holds(partition)) [[unlikely]]
      LockUndeclared(partition);
  }
  void LockUndeclared(size_t partition);
  Namespace& NamespaceOf(KeyspaceId id);
  Version ChangeKeyspaces(Record record);
  void NoteKeysOf(KeyspaceId id);
  void NoteChange(KeyspaceId keyspace, const HashedName& name);
  void NoteEvent(EventClass kind, std::string_view event, KeyspaceId keyspace, const HashedName& name);
  void NoteField(std::string_view field);
  void NoteGrowth(Namespace& space, const Usage& change) {
    if (mirrors_) return;  // The room that is left is counted again once the store is its own master.
    growing_ = &space;
    growth_ += IsAnnex(space.id()) ? Usage{.bytes = change.bytes} : change;
  }
  Status Admit();
  void RollBack();
  void TakeBackIncidentalChanges();
  void EndSequel(bool committed);

  Store& store_;
  const size_t worker_;
  Namespace* space_ = nullptr;
  Database db_ = 0;
  bool counts_lookups_ = false;
  bool marks_use_ = true;
  bool has_news_ = false;
  bool in_script_ = false;
  EventMask event_mask_ = 0;
  UsageMark now_mark_;
  Deadline now_ = 0;
  Deadline expiry_now_ = 0;
  HashedName expected_;
  std::unique_ptr<Sequel> sequel_;
  // Grows whenever slots move, which tells open keys to find theirs again.
  uint64_t layout_ = 0;
  KeyStats stats_;

  Namespace* growing_ = nullptr;  // The one with a quota that the transaction has changed.
  Usage growth_;
  int64_t admitted_bytes_ = 0;
  bool over_bytes_ = false;
  bool mirrors_ = false;
  bool tentative_ = false;  // Its changes are incidental ones on a replica.
  Refusal refusal_ = Refusal::kKeys;
  std::string doom_;
  bool rolling_back_ = false;  // The states that it passes through must not reach a checkpoint.

  std::optional<BlockRequest> block_request_;
  UndoLog undo_;
  Journal journal_;
  LockSet locks_;
  PageReader pager_;
  News news_;
  std::shared_ptr<Namespace> other_space_;
  std::mt19937_64 random_;
};

}  // namespace cairn
