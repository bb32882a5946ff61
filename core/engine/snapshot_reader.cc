#include "core/engine/snapshot_reader.h"

#include <vector>

#include "core/engine/page_fetcher.h"

namespace cairn {
namespace {

constexpr size_t kPageBytesPerFill = 1 << 20;

}  // namespace

bool SnapshotReader::NeedsPage(const Record& record) const {
  return (record.op == Op::kPutStored || (record.op == Op::kAddLeaf && leaves_ == Leaves::kWhole)) &&
         IsWanted(record);
}

size_t SnapshotReader::LookAhead(FetchedPages& fetched) {
  std::vector<Address> on_disk;
  size_t count = 0;
  size_t bytes = 0;
  for (persistence::RecordReader ahead = records_; ahead.Next(); ++count) {
    const Record& record = ahead.record();
    if (!NeedsPage(record)) continue;
    if (bytes >= kPageBytesPerFill) break;
    bytes += std::max<size_t>(record.count, persistence::kBlockSize);
    if (!chunk_.pages.contains(record.address.bits())) on_disk.push_back(record.address);
  }
  if (on_disk.size() < 2) return count;
  thread_local const std::unique_ptr<io::Loop> loop = engine_.MakeLoop();
  if (!loop) return count;
  const auto fetcher = std::make_shared<PageFetcher>(*engine_.storage(), *loop, [] {});
  for (const Address address : on_disk) fetcher->Fetch(address);
  while (fetcher->waiting()) loop->Turn(std::chrono::seconds(1));
  fetched = fetcher->pages();
  return count;
}

absl::StatusOr<PageRef> SnapshotReader::PageAt(Address address, const FetchedPages& fetched) const {
  for (const FetchedPages* pages : {&fetched, &chunk_.pages}) {
    if (const auto found = pages->find(address.bits()); found != pages->end()) return found->second.page;
  }
  return ReadPage(*engine_.storage(), address);
}

absl::StatusOr<bool> SnapshotReader::Fill(io::ByteBuffer& out) {
  FetchedPages fetched;
  size_t count = LookAhead(fetched);
  if (count == 0) {
    if (records_.Next() || !records_.ok())
      return absl::DataLossError("the checkpoint holds an unknown record");
    std::optional<SnapshotChunk> next = TRY(snapshot_->Next());
    if (!next) return false;
    chunk_ = *std::move(next);
    records_ = persistence::RecordReader(chunk_.records.view());
    ++chunks_read_;
    count = LookAhead(fetched);
  }
  for (bool is_first = true; count > 0 && records_.Next(); --count) {
    Record record = records_.record();
    if (!IsWanted(record)) continue;
    PageRef page;
    if (NeedsPage(record)) {
      page = TRY(PageAt(record.address, fetched));
      const bool is_leaf = record.op == Op::kAddLeaf;
      record.op = is_leaf ? Op::kAddWholeLeaf : Op::kPutValue;
      record.name = is_leaf ? record.value : std::string_view();
      record.value = page.page()->bytes();
      record.type &= ~kExpiringItemsFlag;
    }
    AppendRecord(out, record, !std::exchange(is_first, false) && records_.same_key());
  }
  return true;
}

}  // namespace cairn
