#include "core/store/apply.h"

#include "core/store/collection.h"
#include "core/store/image.h"
#include "core/store/key.h"

namespace cairn {
namespace {

bool Put(Key& key, const Record& record) {
  const auto type = static_cast<Type>(record.type & ~kExpiringItemsFlag);
  if (type > Type::kAnnexed) return false;
  if (record.op == Op::kPutValue) {
    key.SetValue(type, record.value, record.deadline);
    if (key.entry()->paged()) key.entry()->resident_page()->set_address(record.address);
    return true;
  }
  if (record.op == Op::kPutTree) {
    key.SetEmptyTree(type, record.deadline, (record.type & kExpiringItemsFlag) != 0);
    return true;
  }
  Entry* const entry =
      Entry::PutCold(Entry::Create(key.name(), {type, Entry::Form::kPaged, 0, record.deadline}),
                     record.address, record.count);
  entry->set_version(record.version);
  entry->set_may_have_expiring_items((record.type & kExpiringItemsFlag) != 0);
  key.transaction().store().NoteColdValue();
  key.Replace(OwnedEntry(entry));
  return true;
}

bool ChangeItems(Collection items, const Record& record) {
  const bool is_list = items.key().type() == Type::kList;
  switch (record.op) {
    case Op::kPutItem:
      if (!is_list) items.Put({record.name, record.value, record.deadline});
      return !is_list;
    case Op::kEraseItem: return !is_list && items.Erase(record.name);
    case Op::kInsertAt:
      if (!is_list || record.position > items.size()) return false;
      items.InsertAt(record.position, record.value);
      return true;
    case Op::kReplaceAt:
      if (!is_list || record.position >= items.size()) return false;
      items.ReplaceAt(record.position, record.value);
      return true;
    case Op::kEraseRange:
      if (record.position + record.count > items.size()) return false;
      items.EraseRange(record.position, record.count);
      return true;
    default: return items.AppendLeaf(record);
  }
}

}  // namespace

bool Apply(Transaction& transaction, const Record& record, uint64_t hash) {
  transaction.journal().ForceVersion(record.version);
  switch (record.op) {
    case Op::kClearKeyspace: transaction.ClearKeyspace(record.keyspace); return true;
    case Op::kSwapKeyspaces: transaction.SwapKeyspaces(record.keyspace, record.position); return true;
    case Op::kAdoptKeyspace: transaction.AdoptKeyspace(record.keyspace, record.position); return true;
    case Op::kFloorVersions: transaction.FloorVersions(record.keyspace, record.count); return true;
    case Op::kMark: transaction.Mark(persistence::LogPoint::OfMark(record)); return true;
    default: break;
  }
  Key key = transaction.Locate(record.keyspace, {record.key, hash});
  if (record.op == Op::kPutValue || record.op == Op::kPutStored || record.op == Op::kPutTree)
    return Put(key, record);
  if (!key.exists()) return false;

  switch (record.op) {
    case Op::kDelete: return key.Delete();
    case Op::kSetDeadline: key.SetDeadline(record.deadline); return true;
    case Op::kPatch:
      if (key.type() != Type::kString || record.position + record.value.size() > record.count) return false;
      key.Patch(record.count, record.position, record.value);
      return true;
    case Op::kRename:
    case Op::kCopy: {
      Key target = transaction.Locate(record.position, transaction.Hash(record.name));
      record.op == Op::kRename ? key.MoveTo(target) : key.CopyTo(target);
      return true;
    }
    default: return key.type() != Type::kString && ChangeItems(Collection(key, key.type()), record);
  }
}

}  // namespace cairn
