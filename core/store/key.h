// An open key, which may be missing. It lasts no longer than its transaction or its name's bytes.
//
// Two Keys may name the same key, and each sees the other's changes. Bytes that a Key returns are
// valid until that key changes, and must not be passed to a call that changes it.
#pragma once

#include <optional>
#include <string_view>

#include "core/store/entry.h"
#include "core/store/transaction.h"

namespace cairn {

class Key {
 public:
  std::string_view name() const { return name_.name; }
  const HashedName& hashed_name() const { return name_; }
  KeyspaceId keyspace_id() const { return space_->KeyspaceIdOf(db_); }
  // Of a key that exists, or did.
  Keyspace& keyspace() const { return *space_->keyspace(db_); }
  Transaction& transaction() const { return *transaction_; }

  // Null if the key is missing.
  Entry* entry() const {
    const Slot* const found = slot();
    return found == nullptr ? nullptr : found->entry();
  }
  bool exists() const { return slot() != nullptr; }
  bool IsOtherThan(Type wanted) const { return exists() && type() != wanted; }

  // Of a key that exists.
  Type type() const { return slot()->entry()->type(); }
  UsageMark mark() const { return slot()->mark(); }
  void set_mark(UsageMark mark) { slot()->set_mark(mark); }

  // As clients see it: 0 for a missing key. Any later change to the key gives it a higher one.
  Version ShowVersion() const;

  Deadline deadline() const { return exists() ? entry()->deadline() : kNever; }

  // A flat value's bytes, read from disk if need be. Empty for a missing key.
  std::string_view Bytes() const {
    const Entry* const found = entry();
    if (found == nullptr) return {};
    return found->form() == Entry::Form::kInline ? found->inline_bytes() : PagedBytes();
  }

  // Replaces whatever was there. `bytes` are a string, or a collection's packed items.
  void SetValue(Type type, std::string_view bytes, Deadline deadline);
  // The same, with a large collection that has no leaves yet.
  void SetEmptyTree(Type type, Deadline deadline, bool may_have_expiring_items);
  // Makes the string `size` bytes long, filling with zeros, and writes `bytes` at `offset`. A missing
  // key is an empty string.
  void Patch(size_t size, size_t offset, std::string_view bytes);
  // Of a key that exists.
  void SetDeadline(Deadline deadline);
  // Returns whether it existed.
  bool Delete();
  // Both replace `target`, which is another key of the same namespace, deadline included. What is
  // attached to this key follows it within its database.
  void MoveTo(Key& target);
  void CopyTo(Key& target);

  void Notify(EventClass kind, std::string_view event) const {
    if ((transaction_->event_mask_ & static_cast<EventMask>(kind)) != 0) [[unlikely]] {
      transaction_->NoteEvent(kind, event, keyspace_id(), name_);
    }
  }
  // Says that the hash's next event is about this field too.
  void Mention(std::string_view field) const {
    if (tells_fields()) [[unlikely]]
      transaction_->NoteField(field);
  }
  bool tells_fields() const {
    return (transaction_->event_mask_ & static_cast<EventMask>(EventClass::kFields)) != 0;
  }

  void ExpireIfDue() {
    if (exists() && entry()->ExpiredAt(transaction_->expiry_now_)) [[unlikely]]
      Expire();
  }

  // For recovery and undoing, and not logged: makes `replacement`, or nothing, the key's entry.
  void Replace(OwnedEntry replacement);

 private:
  friend class Transaction;
  friend class Collection;

  Key(Transaction& transaction, Namespace& space, Database db, const HashedName& name)
      : transaction_(&transaction), space_(&space), name_(name), db_(db) {
    transaction.Require(PartitionOf(name.hash));
    Find();
    transaction.journal_.DependOn(
        partition().GroupOf(slot_ != nullptr ? slot_->entry()->version() : partition().last_delete));
  }

  Partition& partition() const { return transaction_->store_.partition(PartitionOf(name_.hash)); }
  UndoLog& undo() const { return transaction_->undo_; }

  [[gnu::always_inline]] void Find() const {
    const Keyspace* const present = space_->keyspace(db_);
    slot_ = present == nullptr ? nullptr : present->Find(name_);
    layout_ = transaction_->layout_;
  }
  [[gnu::noinline]] void FindAgain() const { Find(); }
  Slot* slot() const {
    if (layout_ != transaction_->layout_) [[unlikely]]
      FindAgain();
    return slot_;
  }

  std::string_view PagedBytes() const;
  void Expire();

  // A change is BeforeChange(), the change itself, then AfterChange() with its record.
  void BeforeChange() const {
    if (NeedsImage()) [[unlikely]]
      SaveImage();
  }
  [[gnu::always_inline]] void AfterChange(Record record) {
    record.version = Stamp();
    record.keyspace = keyspace_id();
    record.key = name_.name;
    transaction_->journal_.Log(record, name_.hash);
  }
  [[gnu::always_inline]] Version Stamp() {
    const Version version = transaction_->journal_.Change(partition());
    exists() ? entry()->set_version(version) : void(partition().last_delete = version);
    if (version <= transaction_->store_.snapshot_cut()) [[unlikely]]
      MarkIfLate();
    if (partition().has_interests.load(std::memory_order_relaxed) || space_->lists_all_changes())
        [[unlikely]] {
      transaction_->NoteChange(keyspace_id(), name_);
    }
    return version;
  }
  bool NeedsImage() const {
    return exists() && entry()->version() <= transaction_->store_.snapshot_cut() && IsAheadOfSnapshot() &&
           !entry()->is_late() && !transaction_->rolling_back_;
  }
  bool IsAheadOfSnapshot() const {
    return ScanPositionOf(name_.hash) >= keyspace().snapshot().next.load(std::memory_order_relaxed);
  }
  void MarkIfLate() const;
  void SaveImage() const;
  void Count(const Usage& change) const {
    keyspace().Count(transaction_->worker_, change);
    if (space_->quota() != nullptr) [[unlikely]]
      transaction_->NoteGrowth(*space_, change);
  }
  // Says how to undo the change that is about to be made to the entry.
  void Reverse(Record record) const;

  // Puts an entry, or nothing, in the index, and returns the one that was there.
  OwnedEntry Exchange(OwnedEntry replacement);
  void Install(OwnedEntry replacement);
  // Resizes a resident flat value, keeping its first bytes, and returns them to be written.
  char* Resize(size_t size);
  void LogTransfer(Op op, Key& target);

  // Nothing if no attachment can be there, or during replay, where each has its own records.
  std::optional<Key> Attachments() const;
  void DeleteAttachments() const {
    if (space_->annex() == nullptr) [[likely]]
      return;
    if (std::optional<Key> attached = Attachments()) attached->Delete();
  }
  void TransferAttachments(Op op, const Key& target, bool replaced) const;
  Follower* follower() const { return transaction_->store_.follower(); }

  Transaction* transaction_;
  Namespace* space_;
  HashedName name_;
  mutable Slot* slot_ = nullptr;
  mutable uint64_t layout_ = 0;
  Database db_;
};

inline Key Transaction::Peek(std::string_view name) {
  Key key(*this, *space_, db_, Hash(name));
  key.ExpireIfDue();
  if (counts_lookups_) {
    (key.exists() ? stats_.hits : stats_.misses).Add();
    if (!key.exists()) key.Notify(EventClass::kKeyMiss, "keymiss");
  }
  return key;
}

inline Key Transaction::Open(std::string_view name) {
  Key key = Peek(name);
  if (key.exists() && marks_use_) {
    const UsageMark mark = key.mark().Used(now_mark_);
    if (mark.bits() != key.mark().bits()) key.set_mark(mark);
  }
  return key;
}

}  // namespace cairn
