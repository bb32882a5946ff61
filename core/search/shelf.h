// The named indexes of one database, which hang on its annex.
//
// An index that is new to the shelf hears of every change from then on, and is loaded once one scan
// has gone all the way round the annex. All that are loading share that scan. Any worker may call
// it, with the locks that each call names.
#pragma once

#include <array>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "core/search/indexes.h"

namespace cairn::search {

struct NamedIndex {
  std::shared_ptr<AttachedVectors> vectors;
  std::shared_ptr<AttachedTexts> texts;

  bool loaded() const { return vectors->loaded() && texts->loaded(); }
};

class Shelf final : public Derived {
 public:
  using Owner = std::shared_ptr<AttachedIndex>;

  // With any lock, for a key of an annex. The first is null unless something has asked for the second.
  static std::shared_ptr<Shelf> Find(const Key& key);
  static std::shared_ptr<Shelf> Of(const Key& key);

  // With the lock of the index's settings. A part that does not suit them is made anew. One that
  // `is_empty` needs no loading.
  NamedIndex Open(std::string_view name, const IndexSettings& settings, bool is_empty = false);
  void Drop(std::string_view name);

  // With the record's lock. The first two return the index that an item belongs in, if it is on the
  // shelf, and the third all that the record was in.
  Owner Enter(const HashedName& id, std::string_view item_name);
  Owner Leave(const HashedName& id, std::string_view item_name);
  std::vector<Owner> LeaveAll(const HashedName& id);

  // Goes a little further round the annex, which is `keyspace`, and holds no more locks afterwards
  // than before. `on_item` is told of each key that it loads from.
  using ItemVisitor = absl::FunctionRef<void(const Key&, const AttachedIndex&)>;
  void LoadSome(Transaction& transaction, KeyspaceId keyspace, ItemVisitor on_item);

 private:
  struct Loading {
    Owner index;
    uint64_t until;  // In travelled_.
  };
  using Memberships = absl::InlinedVector<std::weak_ptr<AttachedIndex>, 1>;
  struct IdHash {
    using is_transparent = void;
    size_t operator()(std::string_view id) const { return absl::Hash<std::string_view>()(id); }
  };
  using Members = absl::flat_hash_map<CountedString, Memberships, IdHash, std::equal_to<>,
                                      CountedAllocator<std::pair<const CountedString, Memberships>>>;
  using Batches = absl::flat_hash_map<Owner, std::vector<Change>>;

  template <typename Index>
  std::shared_ptr<Index> OpenPart(std::string_view name, const IndexSettings& settings, bool is_empty);
  Owner OwnerOf(std::string_view item_name);
  void Load(const Key& key, Batches& batches, ItemVisitor on_item);

  std::mutex mutex_;
  absl::flat_hash_map<std::string, Owner> indexes_;  // By their items' name.
  std::vector<Owner> newcomers_;                     // Which have yet to join the scan.

  std::mutex scan_mutex_;
  std::vector<Loading> loading_;
  uint64_t travelled_ = 0;  // Over all rounds.

  // The indexes that each record is in, so that deleting it need not read its attachments from disk.
  std::array<Members, kPartitions> members_;
};

}  // namespace cairn::search
