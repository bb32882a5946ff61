#include "core/replication/source.h"
#include "persistence/log_history.h"

namespace cairn {
namespace {

using enum Frame::Kind;

constexpr size_t kPieceBytes = 256 << 10;
constexpr int64_t kLeastAnnouncedKeys = 10'000;

class LogSource final : public Source {
 public:
  LogSource(Engine& engine, LogRequest request, Snapshot::OnReady on_ready)
      : engine_(engine),
        log_(*engine.log()),
        request_(std::move(request)),
        on_ready_(std::move(on_ready)),
        history_(engine.files(), engine.storage()->segments(), log_) {}

  absl::StatusOr<State> Produce(resp::Reply& out) override {
    if (next_ == 0 && !snapshot_) return Begin(out);
    return snapshot_ ? SendSnapshot(out) : SendGroups(out, /*may_block=*/true);
  }
  State ProduceFromMemory(resp::Reply& out) override { return *SendGroups(out, /*may_block=*/false); }

 private:
  absl::StatusOr<State> Begin(resp::Reply& out);
  absl::StatusOr<State> SendSnapshot(resp::Reply& out);
  absl::StatusOr<State> SendGroups(resp::Reply& out, bool may_block);
  void SendSizes(resp::Reply& out);
  void SendGroupsAfter(GroupNumber group);

  Engine& engine_;
  persistence::LogWriter& log_;
  const LogRequest request_;
  const Snapshot::OnReady on_ready_;
  persistence::LogHistory history_;
  std::optional<SnapshotReader> snapshot_;
  bool announced_snapshot_ = false;
  io::ByteBuffer records_;
  GroupNumber next_ = 0;
  GroupNumber last_ = UINT64_MAX;
  std::shared_ptr<const void> interest_;
};

absl::StatusOr<Source::State> LogSource::Begin(resp::Reply& out) {
  absl::StatusOr<persistence::LogHistory::Place> place;
  if (request_.position.run != 0) place = history_.Find(request_.position);
  if (request_.on_begin) request_.on_begin(!place.ok());
  if (!place.ok()) {
    history_.Rest();
    snapshot_.emplace(engine_, engine_.TakeSnapshot(on_ready_), SnapshotReader::Leaves::kWhole);
    return State::kHasMore;
  }
  const bool has_rest = place->rest && place->rest->has_records();
  const Frame::Stamp stamp{
      {.group = place->group - (has_rest ? 1 : 0)}, request_.position, engine_.clock().UnixMillis()};
  Frame{kContinue, io::BytesOf(stamp)}.WriteTo(out);
  if (has_rest) Frame{kGroup, place->rest->bytes.view()}.WriteTo(out);
  SendGroupsAfter(place->group);
  return State::kHasMore;
}

absl::StatusOr<Source::State> LogSource::SendSnapshot(resp::Reply& out) {
  records_.Clear(/*keep=*/16 * kPieceBytes);
  const absl::StatusOr<bool> more = snapshot_->Fill(records_);
  if (absl::IsUnavailable(more.status())) return State::kNotReady;
  TRY(more.status());
  const persistence::Checkpoint& cut = snapshot_->cut();
  if (!std::exchange(announced_snapshot_, true)) {
    Frame{kSnapshot, io::BytesOf(Frame::Stamp{.group = cut.point, .unix_millis = cut.unix_millis})}.WriteTo(
        out);
    if (request_.follows) SendSizes(out);
  }
  if (*more) {
    Frame{kRecords, records_.view()}.WriteTo(out);
    Frame{kProgress, io::BytesOf(static_cast<uint8_t>(snapshot_->percent()))}.WriteTo(out);
    return State::kHasMore;
  }
  Frame{kWhole}.WriteTo(out);
  SendGroupsAfter(cut.point.group);
  snapshot_.reset();
  records_ = {};
  return State::kHasMore;
}

void LogSource::SendSizes(resp::Reply& out) {
  const KeyspaceList keyspaces = engine_.store().Keyspaces();
  for (const LiveKeyspace& live : *keyspaces) {
    const int64_t keys = live.keyspace->usage().keys;
    if (keys < kLeastAnnouncedKeys || IsStaging(live.space->id())) continue;
    Frame{kSize, io::BytesOf(Frame::Size{live.space->KeyspaceIdOf(live.db), static_cast<uint64_t>(keys)})}
        .WriteTo(out);
  }
}

void LogSource::SendGroupsAfter(GroupNumber group) {
  next_ = group + 1;
  request_.follows ? void(interest_ = log_.recent().Interest()) : void(last_ = log_.acknowledged());
}

absl::StatusOr<Source::State> LogSource::SendGroups(resp::Reply& out, bool may_block) {
  for (size_t bytes = 0; bytes < kPieceBytes; ++next_) {
    if (next_ > last_) {
      Frame{kDone}.WriteTo(out);
      return State::kEnded;
    }
    if (request_.bulletins) request_.bulletins->WriteThoseBefore(next_, out);
    const bool is_acknowledged = next_ <= log_.acknowledged();
    std::shared_ptr<const persistence::Group> group = is_acknowledged ? log_.recent().Find(next_) : nullptr;
    if (!is_acknowledged || (group && may_block && request_.follows)) {
      history_.Rest();
      return State::kCaughtUp;
    }
    if (!group && !may_block) break;
    if (!group) group = std::make_shared<persistence::Group>(TRY(history_.Read(next_)));
    if (group->has_records()) Frame{kGroup, group->bytes.view()}.WriteTo(out);
    bytes += may_block ? group->bytes.size() : 0;
  }
  return State::kHasMore;
}

}  // namespace

std::unique_ptr<Source> MakeLogSource(Engine& engine, LogRequest request, Snapshot::OnReady on_ready) {
  return std::make_unique<LogSource>(engine, std::move(request), std::move(on_ready));
}

}  // namespace cairn
