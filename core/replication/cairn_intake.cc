// Applies a Cairn primary's snapshot and groups, through the function that recovery uses.
#include <set>

#include "core/pubsub/pubsub.h"
#include "core/replication/downlinks.h"
#include "core/replication/intake.h"
#include "core/server/worker.h"
#include "core/store/apply.h"
#include "core/store/key.h"

namespace cairn {
namespace {

using enum Frame::Kind;

constexpr size_t kPrefetchDistance = 8;
// Replicas that have been told to follow each other would pass a message round for ever.
constexpr unsigned kMaxHops = 8;

absl::Status Unexpected() {
  return absl::UnavailableError("the primary sent something that is not part of the protocol");
}

absl::Status Reserve(const Frame::Size& size, Store& store) {
  const auto id = static_cast<KeyspaceId>(size.keyspace);
  if (IsStaging(id / kDatabases)) return Unexpected();
  store.EnsureKeyspace(*store.NamespaceById(TwinOf(id) / kDatabases), id % kDatabases).Reserve(size.keys);
  return absl::OkStatus();
}

class CairnIntake final : public Intake {
 public:
  CairnIntake(Server& server, LogPoint& position) : server_(server), position_(position) {}

  absl::StatusOr<bool> Take(std::string_view& input, Transaction& transaction) override;
  std::vector<std::string> Acknowledgement(const Progress& applied, const Progress& durable) const override {
    return {"REPLCONF",
            "ACK",
            std::to_string(applied.offset),
            "GROUPS",
            std::to_string(applied.group),
            std::to_string(durable.group)};
  }
  bool acknowledges_each_step() const override { return true; }

 private:
  absl::Status Handle(const Frame& frame, Transaction& transaction);
  absl::Status Stage(std::string_view records, Transaction& transaction);
  absl::Status Adopt(Transaction& transaction);
  absl::Status ApplyGroup(const persistence::Group& group, Transaction& transaction);
  // Applies `records_`, and brings the features up to date with the catalog.
  absl::Status ApplyRecords(Transaction& transaction);
  absl::Status FollowCatalog(Transaction& transaction);
  absl::Status Publish(const Frame& frame, Transaction& transaction);
  void Reach(const LogPoint& position, GroupNumber group);

  Server& server_;
  LogPoint& position_;
  std::optional<Frame::Stamp> snapshot_;
  std::vector<Record> records_;
  std::vector<uint64_t> hashes_;
  std::set<std::string> changed_definitions_;
};

// A frame is applied whole, so it is left alone until it is all there.
absl::StatusOr<bool> CairnIntake::Take(std::string_view& input, Transaction& transaction) try {
  for (const size_t before = input.size(); before - input.size() < kMirroredBytesPerStep;) {
    std::string_view rest = input;
    const std::optional<std::string_view> header = TakeLine(rest);
    if (!header) return false;
    if (header->starts_with('-'))
      return absl::UnavailableError("the primary says " + resp::Quote(header->substr(1)));
    const std::optional<int64_t> size =
        header->starts_with('$') ? resp::ParseInteger(header->substr(1)) : std::nullopt;
    if (!size || *size < 0) return Unexpected();
    if (rest.size() < static_cast<size_t>(*size) + 2) return false;
    const std::optional<Frame> frame = Frame::Parse(rest.substr(0, *size));
    if (!frame) return Unexpected();
    TRY(Handle(*frame, transaction));
    input = rest.substr(*size + 2);
    // Each of these is a transaction of its own, whose versions are of one kind.
    if (frame->kind == kSnapshot || frame->kind == kWhole) break;
  }
  return true;
} catch (const PageDamage& damage) {
  return damage.status;
}

absl::Status CairnIntake::Handle(const Frame& frame, Transaction& transaction) {
  switch (frame.kind) {
    case kPulse: wants_syncs_ = frame.body[0] != 0; return absl::OkStatus();
    case kProgress: return absl::OkStatus();
    case kContinue:
      if (frame.stamp().position != position_) return Unexpected();
      Reach(position_, frame.stamp().group.group);
      return absl::OkStatus();
    case kSnapshot:
      LOG(INFO) << "Loading a snapshot of the primary; the old data is served until it is whole";
      snapshot_ = frame.stamp();
      position_ = {};
      ClearStaging(server_, transaction);
      return absl::OkStatus();
    case kSize:
      return snapshot_ ? Reserve(io::Load<Frame::Size>(frame.body.data()), transaction.store())
                       : Unexpected();
    case kRecords: return snapshot_ ? Stage(frame.body, transaction) : Unexpected();
    case kWhole: return snapshot_ ? Adopt(transaction) : Unexpected();
    case kGroup: return synced_ ? ApplyGroup(frame.group(), transaction) : Unexpected();
    case kMessage: return synced_ ? Publish(frame, transaction) : Unexpected();
    default: return Unexpected();
  }
}

absl::Status CairnIntake::Stage(std::string_view records, Transaction& transaction) {
  records_.clear();
  persistence::RecordReader reader(records);
  while (reader.Next()) {
    Record record = reader.record();
    if (IsStaging(record.keyspace / kDatabases))
      return absl::UnavailableError("the primary is loading a snapshot itself");
    record.keyspace = TwinOf(record.keyspace);
    record.op == Op::kMark ? void(snapshot_->position = LogPoint::OfMark(record))
                           : records_.push_back(record);
  }
  return reader.ok() ? ApplyRecords(transaction) : Unexpected();
}

absl::Status CairnIntake::Adopt(Transaction& transaction) {
  const Frame::Stamp stamp = *std::exchange(snapshot_, std::nullopt);
  records_.clear();
  for (const KeyspaceId id : KeyspacesToAdopt(transaction.store())) {
    records_.push_back(
        {.op = Op::kAdoptKeyspace, .version = stamp.group.version, .keyspace = id, .position = TwinOf(id)});
  }
  // A primary that has never changed has no position.
  records_.push_back((stamp.position.run != 0 ? stamp.position : stamp.group).AsMark());
  TRY(ApplyRecords(transaction));
  Reach(LogPoint::OfMark(records_.back()), stamp.group.group);
  LOG(INFO) << "The primary's snapshot is whole, and is now served";
  return absl::OkStatus();
}

absl::Status CairnIntake::ApplyGroup(const persistence::Group& group, Transaction& transaction) {
  records_.clear();
  if (!group.ForEachRecord([&](const Record& record) { records_.push_back(record); }) || records_.empty())
    return Unexpected();
  if (records_.back().op != Op::kMark) records_.push_back(group.header.point.AsMark());
  TRY(ApplyRecords(transaction));
  Reach(LogPoint::OfMark(records_.back()), group.header.point.group);
  return absl::OkStatus();
}

absl::Status CairnIntake::ApplyRecords(Transaction& transaction) {
  hashes_.clear();
  for (const Record& record : records_) {
    if (!IsSelfContained(record)) return Unexpected();
    hashes_.push_back(transaction.store().Hash(record.key).hash);
  }
  const Keyspace* keyspace = nullptr;
  for (size_t i = 0; i < records_.size(); ++i) {
    const Record& record = records_[i];
    if (i == 0 || record.keyspace != records_[i - 1].keyspace || records_[i - 1].spans_keys()) {
      const std::shared_ptr<Namespace> space =
          transaction.store().FindNamespace(record.keyspace / kDatabases);
      keyspace = space ? space->keyspace(record.keyspace % kDatabases) : nullptr;
    }
    if (keyspace != nullptr && i + 2 * kPrefetchDistance < records_.size()) {
      keyspace->Prefetch(hashes_[i + 2 * kPrefetchDistance], hashes_[i + kPrefetchDistance]);
    }
    const bool replaces_catalog = record.keyspace == Catalog::kKeyspace && record.op == Op::kAdoptKeyspace;
    if (replaces_catalog) changed_definitions_.merge(Catalog::Keys(transaction));
    if (record.keyspace == Catalog::kKeyspace && !record.spans_keys())
      changed_definitions_.emplace(record.key);
    if (!Apply(transaction, record, hashes_[i])) {
      position_ = {};
      return absl::UnavailableError(
          fmt::format("the change with version {} does not fit its key", record.version));
    }
    if (!replaces_catalog) continue;
    // Before the other keyspaces, so that a namespace that is gone cannot take a new one's data along.
    changed_definitions_.merge(Catalog::Keys(transaction));
    TRY(FollowCatalog(transaction));
  }
  return FollowCatalog(transaction);
}

absl::Status CairnIntake::FollowCatalog(Transaction& transaction) {
  if (changed_definitions_.empty()) return absl::OkStatus();
  const std::vector<CatalogChange> changes =
      TRY(Catalog::Read(transaction, std::exchange(changed_definitions_, {})));
  for (Feature* feature : server_.features()) TRY(feature->FollowCatalog(transaction, changes));
  return absl::OkStatus();
}

absl::Status CairnIntake::Publish(const Frame& frame, Transaction& transaction) {
  Frame::Envelope envelope = frame.envelope();
  const std::string_view channel = frame.body.substr(sizeof envelope, envelope.channel_bytes);
  const std::string_view message = frame.body.substr(sizeof envelope + channel.size());
  PubSub::PublishAtCommit(
      transaction, {envelope.space, envelope.is_sharded != 0 ? kShardChannel : kChannel, channel}, message);
  if (++envelope.hops >= kMaxHops) return absl::OkStatus();
  // After the commit, so that it follows the groups of this step.
  server_.worker(0).Defer(
      [&server = server_, envelope, channel = std::string(channel), message = std::string(message)] {
        server.feature<Downlinks>().Relay(server.worker(0), envelope, channel, message);
      });
  return absl::OkStatus();
}

void CairnIntake::Reach(const LogPoint& position, GroupNumber group) {
  synced_ = true;
  position_ = position;
  progress_ = {position.version, group};
}

}  // namespace

std::unique_ptr<Intake> MakeCairnIntake(Server& server, LogPoint& position) {
  return std::make_unique<CairnIntake>(server, position);
}

std::optional<std::string_view> TakeLine(std::string_view& input) {
  input.remove_prefix(std::min(input.find_first_not_of('\n'), input.size()));
  const size_t end = input.find("\r\n");
  if (end == std::string_view::npos) return std::nullopt;
  return std::exchange(input, input.substr(end + 2)).substr(0, end);
}

}  // namespace cairn
