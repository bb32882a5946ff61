#include "core/store/image.h"

#include "persistence/blob.h"

namespace cairn {
namespace {

using persistence::Op;
using persistence::PutVarint;
using persistence::Record;

std::string_view Encode(const LeafSummary& leaf, io::ByteBuffer& buffer) {
  buffer.Truncate(0);
  char* at = buffer.Reserve(4 * persistence::kMaxVarintSize + leaf.lower_bound.key.size());
  at = PutVarint(PutVarint(at, leaf.count), leaf.bytes);
  at = PutVarint(PutVarint(at, leaf.earliest == kNever ? 0 : leaf.earliest + 1), leaf.lower_bound.rank);
  buffer.Commit(io::Copy(at, leaf.lower_bound.key));
  return buffer.view();
}

}  // namespace

std::optional<LeafSummary> DecodeLeafSummary(std::string_view bytes) {
  persistence::Decoder decoder(bytes);
  LeafSummary leaf;
  leaf.count = decoder.Varint();
  leaf.bytes = decoder.Varint();
  if (const uint64_t earliest = decoder.Varint(); earliest != 0)
    leaf.earliest = static_cast<Deadline>(earliest - 1);
  leaf.lower_bound.rank = decoder.Varint();
  leaf.lower_bound.key = decoder.rest();
  return decoder.ok() ? std::optional(leaf) : std::nullopt;
}

void ImageBatch::Add(persistence::KeyspaceId keyspace, const Entry& entry) {
  Record record{.version = entry.version(),
                .keyspace = keyspace,
                .key = entry.name(),
                .type = static_cast<uint8_t>(entry.type()),
                .deadline = entry.deadline()};
  if (entry.form() == Entry::Form::kInline) {
    record.op = Op::kPutValue;
    record.value = entry.inline_bytes();
    return AppendRecord(records, record, /*same_key=*/false);
  }
  if (entry.may_have_expiring_items()) record.type |= kExpiringItemsFlag;
  if (entry.paged()) {
    record.op = Op::kPutStored;
    record.count = entry.data_bytes();
    return AddPage(record, entry.SharePage(), /*same_key=*/false);
  }
  record.op = Op::kPutTree;
  AppendRecord(records, record, /*same_key=*/false);
  io::ByteBuffer summary;
  const auto add_leaves = [&](Tree& tree, uint8_t number) {
    tree.VisitLeaves(0, [&](const LeafSummary& leaf, const PageRef& page) {
      AddPage({.op = Op::kAddLeaf, .type = number, .value = Encode(leaf, summary)}, page, /*same_key=*/true);
      return true;
    });
  };
  add_leaves(entry.trees().items, 0);
  if (entry.trees().by_name) add_leaves(*entry.trees().by_name, 1);
}

void ImageBatch::AddPage(Record record, const PageRef& page, bool same_key) {
  record.address = page.address();
  AppendRecord(records, record, same_key);
  if (record.address) return placed.push_back(record.address);
  const size_t after_address =
      record.op == Op::kAddLeaf ? persistence::PlainBlobSize(record.value.size()) : 0;
  unplaced.push_back({records.size() - after_address - sizeof(Address), page});
  unplaced_bytes += page.page()->bytes().size();
}

}  // namespace cairn
