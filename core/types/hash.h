// An open hash, in which no expired field can be seen. It lasts no longer than its transaction.
//
// Opening reclaims a bounded number of expired fields, and the rest are filtered out. A hash that
// exists once it is open has a live field. One without deadlines pays one test of a bit.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "core/store/collection.h"

namespace cairn {

class Hash {
 public:
  // kWrongType if the key holds something else.
  static Result<Hash> Open(Transaction& store, std::string_view name) {
    const Key key = store.Open(name);
    if (key.IsOtherThan(Type::kHash)) return kWrongType;
    return Hash(key);
  }
  // The key is missing or is a hash.
  explicit Hash(const Key& key) : fields_(key, Type::kHash) {
    if (key.exists() && key.entry()->may_have_expiring_items()) [[unlikely]]
      ReclaimSome();
  }

  const Key& key() const { return fields_.key(); }
  bool exists() const { return fields_.exists(); }

  bool IsLive(const Item& field) const {
    return !has_expired_ || field.deadline >= key().transaction().expiry_now();
  }
  // With the expired fields that are left, for walks that ask IsLive().
  const Collection& stored() const { return fields_; }
  // Sizes and positions cannot be filtered, so this reclaims every expired field. That costs no more
  // than counting them would, and is paid once.
  const Collection& Settled();

  std::optional<Item> Find(std::string_view name) const {
    const std::optional<Item> field = fields_.Find(name);
    return field && IsLive(*field) ? field : std::nullopt;
  }
  // Returns whether the field is new.
  bool Put(const Item& field) {
    const bool was_hidden = has_expired_ && !Find(field.key);
    const bool added = fields_.Put(field);
    key().Mention(field.key);
    return added || was_hidden;
  }
  // `words` are names and their values in turn. Returns how many fields are new.
  size_t PutPairs(std::span<const std::string_view> words) {
    if (!exists()) return Create(words);
    size_t added = 0;
    for (size_t i = 0; i < words.size(); i += 2) added += Put({words[i], words[i + 1]}) ? 1 : 0;
    return added;
  }

  bool Erase(std::string_view name) {
    const bool erased = (!has_expired_ || Find(name)) && fields_.Erase(name);
    if (erased) key().Mention(name);
    return erased;
  }
  // Returns how many live fields went.
  size_t EraseRange(const ByteRange& range);
  // `field` is as Find() gave it, and is invalid afterwards.
  void SetDeadline(const Item& field, Deadline deadline);

  void Notify(std::string_view event) const { fields_.Notify(event); }

 private:
  // Packs the fields in one step, rather than growing the hash for each.
  size_t Create(std::span<const std::string_view> words);
  void ReclaimSome();

  Collection fields_;
  bool has_expired_ = false;
};

}  // namespace cairn
