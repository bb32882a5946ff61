#include "core/store/undo_log.h"

#include <glog/logging.h>

#include "core/store/apply.h"
#include "core/store/key.h"

namespace cairn {

void UndoLog::Restore(KeyspaceId keyspace, const HashedName& name, OwnedEntry old) {
  steps_.push_back({Step::Kind::kEntry, keyspace, bytes_.size(), std::move(old)});
  bytes_.Commit(io::Copy(bytes_.Reserve(name.name.size() + 1), name.name));
}

bool UndoLog::JustRestores(KeyspaceId keyspace, const HashedName& name) const {
  return !steps_.empty() && steps_.back().kind == Step::Kind::kEntry && steps_.back().keyspace == keyspace &&
         bytes_.view().substr(steps_.back().offset) == name.name;
}

void UndoLog::Reverse(const Record& record) {
  steps_.push_back({Step::Kind::kRecord, record.keyspace, bytes_.size(), nullptr});
  AppendRecord(bytes_, record, /*same_key=*/false);
}

void UndoLog::RestoreKeyspace(KeyspaceId id, std::shared_ptr<Keyspace> old) {
  steps_.push_back({Step::Kind::kKeyspace, id, bytes_.size(), nullptr});
  keyspaces_.push_back(std::move(old));
}

void UndoLog::RollBack(Transaction& transaction) {
  enabled_ = for_one_value_ = false;
  for (; !steps_.empty(); steps_.pop_back()) {
    Step& step = steps_.back();
    const std::string_view bytes = bytes_.view().substr(step.offset);
    if (step.kind == Step::Kind::kEntry) {
      transaction.Locate(step.keyspace, transaction.Hash(bytes)).Replace(std::move(step.entry));
    } else if (step.kind == Step::Kind::kKeyspace) {
      transaction.ReplaceKeyspace(step.keyspace, std::move(keyspaces_.back()));
      keyspaces_.pop_back();
    } else {
      persistence::RecordReader reader(bytes);
      CHECK(reader.Next() && Apply(transaction, reader.record(), transaction.Hash(reader.record().key).hash));
    }
    bytes_.Truncate(step.offset);
  }
  Clear(transaction.store());
}

void UndoLog::Clear(Store& store) {
  for (Step& step : steps_) {
    if (step.entry) store.graveyard().Bury(std::move(step.entry));
  }
  for (std::shared_ptr<Keyspace>& keyspace : keyspaces_) store.Discard(std::move(keyspace));
  steps_.clear();
  keyspaces_.clear();
  bytes_.Clear(/*keep=*/1 << 20);
}

}  // namespace cairn
