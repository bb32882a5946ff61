// An entry as a checkpoint holds it: records that rebuild it, with small values inline and pages
// as addresses.
#pragma once

#include <optional>
#include <vector>

#include "core/pages/tree.h"
#include "core/store/entry.h"
#include "io/byte_buffer.h"
#include "persistence/record.h"

namespace cairn {

// In a record's type: the collection may have items with deadlines.
inline constexpr uint8_t kExpiringItemsFlag = 0x80;

// The images of whole entries. Once made it depends on no lock, because the pages that it holds are
// shared and so never change.
struct ImageBatch {
  // A page that has no address yet, and the place in `records` that is left for one.
  struct Unplaced {
    size_t offset;
    PageRef page;
  };

  void Add(persistence::KeyspaceId keyspace, const Entry& entry);

  size_t weight() const { return records.size() + unplaced_bytes; }

  io::ByteBuffer records;
  std::vector<Address> placed;
  std::vector<Unplaced> unplaced;
  size_t unplaced_bytes = 0;

 private:
  void AddPage(persistence::Record record, const PageRef& page, bool same_key);
};

// The value of a kAddLeaf record. The result points into it.
std::optional<LeafSummary> DecodeLeafSummary(std::string_view bytes);

}  // namespace cairn
