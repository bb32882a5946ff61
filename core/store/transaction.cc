#include "core/store/transaction.h"

#include <glog/logging.h>

#include "core/store/key.h"

namespace cairn {

Transaction::Transaction(Store& store, size_t worker, persistence::Storage* storage, bool shared)
    : store_(store),
      worker_(worker),
      locks_(store, worker, shared),
      pager_(store, journal_, storage),
      random_(HashName(io::BytesOf(worker), store.context().seed)) {
  space_ = store.NamespaceById(kDefaultNamespace).get();
}

void Transaction::SetTime(Deadline now) {
  now_ = now;
  expiry_now_ = mirrors_ ? 0 : now;
  now_mark_ = UsageMark::At(now / 1000);
}

Key Transaction::OpenIn(Database db, std::string_view name) {
  Key key(*this, *space_, db, Hash(name));
  key.ExpireIfDue();
  return key;
}

Key Transaction::OpenCatalog(std::string_view name) {
  return Locate(kCatalogNamespace * kDatabases, Hash(name));
}

Key Transaction::Locate(KeyspaceId keyspace, const HashedName& name) {
  return {*this, NamespaceOf(keyspace), static_cast<Database>(keyspace % kDatabases), name};
}

Namespace& Transaction::NamespaceOf(KeyspaceId id) {
  if (space_->id() == id / kDatabases) return *space_;
  if (space_->annex() != nullptr && space_->annex()->id() == id / kDatabases) return *space_->annex();
  if (!other_space_ || other_space_->id() != id / kDatabases)
    other_space_ = store_.NamespaceById(id / kDatabases);
  return *other_space_;
}

void Transaction::LockUndeclared(size_t partition) {
  if (locks_.has_token()) return locks_.Lock(partition);
  CHECK(!journal_.changed()) << "a command opened a key that it did not declare, after a change";
  throw NeedsToken();
}

void Transaction::LockAll() {
  LockAllWithoutReading();
  for (size_t partition = 0; partition < kPartitions; ++partition) {
    journal_.DependOn(store_.partition(partition).latest_group);
  }
}

void Transaction::LockAllWithoutReading() {
  for (size_t partition = 0; partition < kPartitions; ++partition) Require(partition);
}

ScanPosition Transaction::Scan(ScanPosition from, size_t buckets, KeyVisitor visit) {
  Require(PartitionAt(from));
  journal_.DependOn(store_.partition(PartitionAt(from)).latest_group);
  Keyspace* const keyspace = space_->keyspace(db_);
  if (keyspace == nullptr) return PartitionStart(PartitionAt(from) + 1);
  return keyspace->Visit(from, buckets, [&](const Slot& slot, uint64_t) {
    if (!slot.entry()->ExpiredAt(expiry_now_)) visit(*slot.entry());
  });
}

bool Transaction::WalkInOrder(const ByteRange& range, Direction direction,
                              absl::FunctionRef<bool(const Entry&)> visit) {
  Require(0);
  if (!space_->ordered()) return false;
  LockAll();
  const Keyspace* const keyspace = space_->keyspace(db_);
  if (keyspace == nullptr) return true;
  if (keyspace->sorted_names() == nullptr) return false;
  keyspace->sorted_names()->Walk(range, direction, [&](std::string_view name) {
    const Entry& entry = *keyspace->Find(store_.Hash(name))->entry();
    return entry.ExpiredAt(expiry_now_) || visit(entry);
  });
  return true;
}

Usage Transaction::UsageOf(Database db) {
  LockAll();
  const Keyspace* const keyspace = space_->keyspace(db);
  return keyspace == nullptr ? Usage() : keyspace->usage();
}

void Transaction::Clear(Namespace& space, Database db) {
  ClearKeyspace(space.KeyspaceIdOf(db));
  if (space.annex() != nullptr) ClearKeyspace(AnnexOf(space.KeyspaceIdOf(db)));
}

void Transaction::Swap(Database a, Database b) {
  SwapKeyspaces(space_->KeyspaceIdOf(a), space_->KeyspaceIdOf(b));
  if (const Namespace* annex = space_->annex()) SwapKeyspaces(annex->KeyspaceIdOf(a), annex->KeyspaceIdOf(b));
}

void Transaction::ClearKeyspace(KeyspaceId id) {
  LockAll();
  if (NamespaceOf(id).keyspace(id % kDatabases) == nullptr) {
    // Nothing is logged, but caches of missing keys are told all the same.
    if (!NamespaceOf(id).lists_all_changes()) return;
    news_.changed_keyspaces.push_back(id);
    has_news_ = true;
    return;
  }
  NoteKeysOf(id);
  ReplaceKeyspace(id, nullptr);
  ChangeKeyspaces({.op = Op::kClearKeyspace, .keyspace = id});
}

void Transaction::ReplaceKeyspace(KeyspaceId id, std::shared_ptr<Keyspace> replacement) {
  Namespace& space = NamespaceOf(id);
  if (space.quota() != nullptr && replacement) NoteGrowth(space, replacement->usage());
  std::shared_ptr<Keyspace> old = store_.ExchangeKeyspace(space, id % kDatabases, std::move(replacement));
  if (space.quota() != nullptr && old) NoteGrowth(space, -old->usage());
  ++layout_;
  undo_.enabled() ? undo_.RestoreKeyspace(id, std::move(old)) : store_.Discard(std::move(old));
}

void Transaction::SwapKeyspaces(KeyspaceId a, KeyspaceId b) {
  DCHECK_EQ(a / kDatabases, b / kDatabases);
  LockAll();
  if (a == b) return;
  const auto note_keys = [&] {
    NoteKeysOf(a);
    NoteKeysOf(b);
  };
  note_keys();
  Namespace& space = NamespaceOf(a);
  std::shared_ptr<Keyspace> first = store_.ExchangeKeyspace(space, a % kDatabases, nullptr);
  store_.ExchangeKeyspace(space, a % kDatabases,
                          store_.ExchangeKeyspace(space, b % kDatabases, std::move(first)));
  ++layout_;
  note_keys();
  const Record record{.op = Op::kSwapKeyspaces, .keyspace = a, .position = b};
  const Version version = ChangeKeyspaces(record);
  if (undo_.enabled()) undo_.Reverse(record);
  for (const KeyspaceId id : {a, b}) {
    Keyspace* const keyspace = space.keyspace(id % kDatabases);
    if (keyspace == nullptr || rolling_back_) continue;
    if (undo_.enabled())
      undo_.Reverse({.op = Op::kFloorVersions, .keyspace = id, .count = keyspace->version_floor()});
    keyspace->set_version_floor(version);
  }
}

void Transaction::AdoptKeyspace(KeyspaceId id, KeyspaceId source) {
  DCHECK(!undo_.enabled());
  LockAll();
  NoteKeysOf(id);
  ReplaceKeyspace(id, store_.ExchangeKeyspace(NamespaceOf(source), source % kDatabases, nullptr));
  NoteKeysOf(id);
  ChangeKeyspaces({.op = Op::kAdoptKeyspace, .keyspace = id, .position = source});
}

void Transaction::FloorVersions(KeyspaceId id, Version floor) {
  LockAll();
  store_.EnsureKeyspace(NamespaceOf(id), id % kDatabases).set_version_floor(floor);
  ChangeKeyspaces({.op = Op::kFloorVersions, .keyspace = id, .count = floor});
}

void Transaction::Mark(const persistence::LogPoint& position) {
  Require(0);
  journal_.Change(store_.partition(0));
  journal_.Mark(position);
}

Version Transaction::ChangeKeyspaces(Record record) {
  for (size_t partition = 0; partition < kPartitions; ++partition) {
    record.version = journal_.Change(store_.partition(partition));
  }
  for (size_t partition = 0; partition < kPartitions; ++partition) {
    store_.partition(partition).barrier = store_.partition(partition).last_delete = record.version;
  }
  journal_.Log(record, 0);
  news_.changed_keyspaces.push_back(record.keyspace);
  has_news_ = true;
  return record.version;
}

// A key that is watched or awaited has changed if it is there now, on one side of the change or the other.
void Transaction::NoteKeysOf(KeyspaceId id) {
  const Keyspace* const keyspace = NamespaceOf(id).keyspace(id % kDatabases);
  if (keyspace == nullptr) return;
  for (const KeyId& key : store_.interests().KeysIn(id)) {
    const HashedName name{key.name, key.hash};
    const Slot* const slot = keyspace->Find(name);
    if (slot != nullptr && !slot->entry()->ExpiredAt(expiry_now_)) NoteChange(id, name);
  }
}

void Transaction::NoteChange(KeyspaceId keyspace, const HashedName& name) {
  std::vector<KeyId>& keys = news_.changed_keys;
  if (!keys.empty() && keys.back().hash == name.hash && keys.back().keyspace == keyspace) {
    if (keys.back().name == name.name) return;
  }
  keys.push_back({keyspace, std::string(name.name), name.hash});
  has_news_ = true;
}

void Transaction::NoteEvent(EventClass kind, std::string_view event, KeyspaceId keyspace,
                            const HashedName& name) {
  if (IsAnnex(keyspace / kDatabases)) return;
  AddEvent({event, {keyspace, std::string(name.name), name.hash}});
  if (kind == EventClass::kHash) news_.events.back().details.swap(news_.fields);
}

void Transaction::NoteField(std::string_view field) {
  news_.fields.emplace_back(field);
  has_news_ = true;
}

void Transaction::AddEvent(Event event) {
  news_.events.push_back(std::move(event));
  has_news_ = true;
}

Transaction::News Transaction::TakeNews() {
  has_news_ = false;
  return std::exchange(news_, {});
}

void Transaction::Doom(std::string error) {
  DCHECK(undo_.enabled());
  doom_ = std::move(error);
  growing_ = space_;
}

Status Transaction::AdmitBytes() {
  if (!doom_.empty()) return Error::Format("{}", doom_);
  if (growing_ == nullptr || growing_->quota() == nullptr || !undo_.enabled()) return {};
  Quota& quota = *growing_->quota();
  if (!quota.bytes || (growth_.bytes <= admitted_bytes_ && !over_bytes_)) return {};
  over_bytes_ = over_bytes_ || !quota.bytes->Take(worker_, growth_.bytes - admitted_bytes_);
  if (over_bytes_) return Error::Format("QUOTA this namespace may hold {} bytes", quota.limits.max_bytes);
  admitted_bytes_ = growth_.bytes;
  return {};
}

bool Transaction::BeginIncidentalChange() {
  if (!store_.is_replica() || mirrors_) return true;
  undo_.Enable();
  tentative_ = true;
  growing_ = space_;
  return false;
}

// The messages that it published stay.
void Transaction::TakeBackIncidentalChanges() {
  std::vector<Event> events = std::move(news_.events);
  RollBack();
  for (Event& event : events) {
    if (event.name != "expired" && event.name != "hexpired" && event.name != "del")
      AddEvent(std::move(event));
  }
}

Status Transaction::Admit() {
  if (std::exchange(tentative_, false)) TakeBackIncidentalChanges();
  Status status = AdmitBytes();
  Quota* const quota = growing_->quota();
  int64_t admitted_keys = 0;
  if (!status.ok()) {
    refusal_ = doom_.empty() ? Refusal::kBytes : Refusal::kDoomed;
    doom_.clear();
  } else if (quota != nullptr && quota->keys && growth_.keys > 0 && undo_.enabled()) {
    if (quota->keys->Take(worker_, growth_.keys)) {
      admitted_keys = growth_.keys;
    } else {
      refusal_ = Refusal::kKeys;
      status = Error::Format("QUOTA this namespace may hold {} keys", quota->limits.max_keys);
    }
  }
  if (!status.ok()) RollBack();
  if (quota != nullptr) {
    if (quota->keys && admitted_keys != growth_.keys)
      quota->keys->Give(worker_, admitted_keys - growth_.keys);
    if (quota->bytes && admitted_bytes_ != growth_.bytes)
      quota->bytes->Give(worker_, admitted_bytes_ - growth_.bytes);
  }
  growing_ = nullptr;
  growth_ = {};
  admitted_bytes_ = 0;
  over_bytes_ = false;
  return status;
}

void Transaction::RollBack() {
  rolling_back_ = true;
  undo_.RollBack(*this);
  rolling_back_ = false;
  DCHECK(growth_.keys == 0 && growth_.bytes == 0);
  journal_.Discard();
  if (sequel_) EndSequel(/*committed=*/false);
  TakeNews();
}

void Transaction::EndSequel(bool committed) { std::exchange(sequel_, nullptr)->End(*this, committed); }

}  // namespace cairn
