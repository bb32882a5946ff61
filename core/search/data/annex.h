// What search keeps in a database's annex. docs/format.md gives the bytes.
//
// The key with a record's name has an item for each of its vectors and texts. A key that belongs to
// no record holds each index's settings.
//
// Invariant: an index has settings as long as any record has an item in it, and each vector has the
// dimension that they give.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/search/vectors/vector_index.h"
#include "core/store/collection.h"

namespace cairn::search {

// The numbers and letters of both are part of the data format.
enum class Layout : uint8_t { kFloat32 = 0, kInt8 = 1, kProduct = 2 };
enum class Part : char { kVector = 'v', kText = 't' };

struct IndexSettings {
  Layout layout = Layout::kFloat32;
  uint32_t dimension = 0;  // Until the first vector.
  uint32_t degree = kDefaultDegree;
  uint32_t effort = kDefaultBuildEffort;
  std::string language = "english";

  bool operator==(const IndexSettings&) const = default;
};

inline std::string ItemNameOf(Part part, std::string_view index) {
  return std::string(1, static_cast<char>(part)).append(index);
}
// The index whose settings a key of the annex holds, if it is not a record's.
std::optional<std::string_view> IndexNameOf(std::string_view key_name);

// Of the transaction's database.
KeyspaceId AnnexOf(const Transaction& transaction);
// Makes the namespace's annex if there is none, so it is for writers.
Collection OpenAttachments(Transaction& transaction, std::string_view id);

class SettingsKey {
 public:
  // Locks it, as a key that the command did not declare. So it comes before any change.
  SettingsKey(Transaction& transaction, std::string_view index);
  SettingsKey(const SettingsKey&) = delete;

  static std::optional<IndexSettings> Read(const Key& key);
  const std::optional<IndexSettings>& settings() const { return settings_; }
  // Once there are settings.
  const Key& key() const { return *key_; }

  void Write(const IndexSettings& settings);
  void Delete() { key_->Delete(); }

 private:
  Transaction& transaction_;
  const std::string name_;
  std::optional<Key> key_;
  std::optional<IndexSettings> settings_;
};

}  // namespace cairn::search
