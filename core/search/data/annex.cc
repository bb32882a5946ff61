#include "core/search/data/annex.h"

#include "core/search/data/packing.h"

namespace cairn::search {
namespace {

constexpr std::string_view kSettingsItem = "s";

}  // namespace

std::optional<std::string_view> IndexNameOf(std::string_view key_name) {
  if (!key_name.starts_with(kUnattachedPrefix)) return std::nullopt;
  return key_name.substr(kUnattachedPrefix.size());
}

KeyspaceId AnnexOf(const Transaction& transaction) {
  return cairn::AnnexOf(transaction.space().KeyspaceIdOf(transaction.db()));
}

Collection OpenAttachments(Transaction& transaction, std::string_view id) {
  return {transaction.Locate(AnnexOf(transaction), transaction.Hash(id)), Type::kAnnexed};
}

SettingsKey::SettingsKey(Transaction& transaction, std::string_view index)
    : transaction_(transaction), name_(std::string(kUnattachedPrefix).append(index)) {
  const HashedName name = transaction.Hash(name_);
  LockSet& locks = transaction.locks();
  if (!locks.TryLock(PartitionOf(name.hash)))
    locks.has_token() ? locks.Lock(PartitionOf(name.hash)) : throw NeedsToken();
  if (transaction.space().annex() == nullptr) return;
  key_ = transaction.Locate(AnnexOf(transaction), name);
  settings_ = Read(*key_);
}

std::optional<IndexSettings> SettingsKey::Read(const Key& key) {
  const std::optional<Item> item = Collection(key, Type::kAnnexed).Find(kSettingsItem);
  if (!item) return std::nullopt;
  IndexSettings settings;
  settings.language =
      Unpack(item->value, settings.layout, settings.dimension, settings.degree, settings.effort);
  return settings;
}

void SettingsKey::Write(const IndexSettings& settings) {
  Collection items = OpenAttachments(transaction_, name_);
  items.Put({kSettingsItem, Pack(settings.layout, settings.dimension, settings.degree, settings.effort) +
                                settings.language});
  key_ = items.key();
  settings_ = settings;
}

}  // namespace cairn::search
