#include "core/repair/inspection.h"

#include <glog/logging.h>

#include <set>

#include "core/engine/recovery.h"
#include "core/store/page_reader.h"
#include "resp/text.h"

namespace cairn {
namespace {

std::string Describe(KeyspaceId keyspace, std::string_view key) {
  constexpr size_t kMaxShownBytes = 1024;
  return fmt::format("namespace {} database {} key {}", keyspace / kDatabases, keyspace % kDatabases,
                     resp::Quote(key.substr(0, kMaxShownBytes)));
}

// Nothing is written, so there is nothing to hear.
class Deaf final : public persistence::LogListener {
  void OnLogProgress() override {}
  void OnValuePlaced(const persistence::PlacedValue&) override {}
  void OnDiskFailure(const absl::Status&) override {}
};

class Inspector final : private DamageTolerance {
 public:
  Inspector(const persistence::Environment& environment, const Findings& findings, Survivors* survivors)
      : environment_(environment),
        findings_(findings),
        survivors_(survivors),
        store_(/*workers=*/1, environment.seed, environment.clock.UnixMillis()) {}

  absl::StatusOr<InspectionTotals> Run(const std::vector<std::string>& directories);

 private:
  void Report(const std::string& finding) {
    ++totals_.findings;
    findings_(finding);
  }
  void OnDamage(const absl::Status& what) override { Report(std::string(what.message())); }
  void OnDoubtfulKey(KeyspaceId keyspace, std::string_view key) override { doubtful_.emplace(keyspace, key); }

  absl::StatusOr<PageRef> Read(const PageRef& page);
  absl::Status ReadKey(KeyspaceId keyspace, const Entry& entry);
  absl::Status ReadTree(KeyspaceId keyspace, const Entry& entry, Tree& tree, bool& whole);

  const persistence::Environment& environment_;
  const Findings& findings_;
  Survivors* const survivors_;
  Deaf deaf_;
  Store store_;
  std::unique_ptr<persistence::Storage> storage_;
  std::set<std::pair<KeyspaceId, std::string>> doubtful_;
  InspectionTotals totals_;
};

absl::StatusOr<InspectionTotals> Inspector::Run(const std::vector<std::string>& directories) {
  const persistence::StorageOptions options{
      .directories = directories, .read_only_despite = [this](const absl::Status& what) { OnDamage(what); }};
  storage_ = TRY(persistence::Storage::Open(environment_, options, deaf_));
  TRY(ReplayDespiteDamage(store_, *storage_, environment_, *this));
  for (const auto& [keyspace, key] : doubtful_) {
    Report(Describe(keyspace, key) +
           ": it was changed after something that was lost, so it may be wrong or missing");
  }
  const KeyspaceList keyspaces = store_.Keyspaces();
  for (const LiveKeyspace& live : *keyspaces) {
    absl::Status status;
    for (ScanPosition at = 0; at < kScanEnd && status.ok();) {
      at = live.keyspace->Visit(at, Table::kMaxBuckets, [&](const Slot& slot, uint64_t) {
        status.Update(ReadKey(live.space->KeyspaceIdOf(live.db), *slot.entry()));
      });
    }
    TRY(status);
  }
  return totals_;
}

absl::StatusOr<PageRef> Inspector::Read(const PageRef& page) {
  if (page.resident()) return page;
  CHECK(page.cold());
  return ReadPage(*storage_, page.address());
}

absl::Status Inspector::ReadKey(KeyspaceId keyspace, const Entry& entry) {
  bool whole = true;
  if (entry.form() == Entry::Form::kTree) {
    TRY(ReadTree(keyspace, entry, entry.trees().items, whole));
    if (entry.trees().by_name) TRY(ReadTree(keyspace, entry, *entry.trees().by_name, whole));
  } else {
    const absl::StatusOr<PageRef> page =
        entry.paged() ? Read(entry.SharePage()) : PageRef::Make(entry.inline_bytes());
    whole = page.ok();
    if (!whole)
      Report(fmt::format("{}: the value is lost: {}", Describe(keyspace, entry.name()),
                         std::string(page.status().message())));
    if (whole && survivors_ != nullptr) TRY(survivors_->PutValue(keyspace, entry, page->page()->bytes()));
  }
  ++(whole ? totals_.whole_keys : totals_.damaged_keys);
  return absl::OkStatus();
}

absl::Status Inspector::ReadTree(KeyspaceId keyspace, const Entry& entry, Tree& tree, bool& whole) {
  absl::Status status;
  tree.VisitLeaves(0, [&](const LeafSummary& leaf, const PageRef& held) {
    const absl::StatusOr<PageRef> page = Read(held);
    if (!page.ok()) {
      whole = false;
      Report(fmt::format("{}: a page of {} items is lost: {}", Describe(keyspace, entry.name()), leaf.count,
                         std::string(page.status().message())));
    } else if (survivors_ != nullptr) {
      status = survivors_->PutItems(keyspace, entry, PackedItems(page->page()->bytes()));
    }
    return status.ok();
  });
  return status;
}

}  // namespace

absl::StatusOr<InspectionTotals> Inspect(const persistence::Environment& environment,
                                         const std::vector<std::string>& directories,
                                         const Findings& findings, Survivors* survivors) {
  return std::make_unique<Inspector>(environment, findings, survivors)->Run(directories);
}

}  // namespace cairn
