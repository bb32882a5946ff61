#include "core/engine/recovery.h"

#include <fmt/core.h>
#include <glog/logging.h>

#include <deque>

#include "core/store/apply.h"
#include "core/store/key.h"
#include "io/try.h"

namespace cairn {
namespace {

using persistence::Group;

constexpr size_t kBatchBytesPerThread = 512 << 10;
constexpr size_t kPrefetchDistance = 8;
constexpr std::chrono::seconds kProgressInterval(2);

struct HashedRecord {
  Record record;
  uint64_t hash;
  // For a tree: where its leaves follow. They are decoded as they are applied, since they may be millions.
  std::unique_ptr<persistence::RecordReader> leaves;
};

// A checkpoint's chunk or a group.
struct Part {
  Address chunk;
  Group group;
};

class Replayer {
 public:
  Replayer(Store& store, persistence::Storage& storage, const persistence::Environment& environment,
           DamageTolerance* tolerance);

  // From here on, a change to a key that is older than the next group may build on a lost one.
  void NoteLostGroups(Version before) { doubtful_until_ = before; }

  void Add(Part part, size_t bytes) {
    parts_.push_back(std::move(part));
    batch_bytes_ += bytes;
  }
  bool full() const { return batch_bytes_ >= kBatchBytesPerThread * threads_.size(); }
  absl::Status Replay();

  Transaction& transaction() { return threads_.front().transaction; }
  const std::optional<persistence::LogPoint>& checkpoint_position() const { return checkpoint_position_; }
  uint64_t chunk_bytes() const { return chunk_bytes_; }

 private:
  struct Thread {
    Thread(Store& store, size_t index, persistence::Storage& storage)
        : transaction(store, index, &storage, false) {}

    Transaction transaction;
    std::unique_ptr<io::Executor> executor;  // Null for the calling thread.
    // What it decoded, in order, by the thread that is to apply it.
    std::vector<std::vector<HashedRecord>> decoded;
    bool spans_keys = false;
    absl::Status status;
  };

  absl::Status OnEveryThread(const std::function<absl::Status(size_t index)>& work);
  absl::Status DecodeShare(size_t index, bool for_one_thread);
  absl::Status ReadChunk(Part& part);
  absl::Status ApplyOne(Transaction& transaction, const HashedRecord& change);
  absl::Status ApplyAll(Transaction& transaction, const std::vector<HashedRecord>& records);

  Store& store_;
  persistence::Storage& storage_;
  DamageTolerance* const tolerance_;
  Version doubtful_until_ = 0;
  std::deque<Thread> threads_;
  std::vector<Part> parts_;
  size_t batch_bytes_ = 0;
  std::atomic<uint64_t> chunk_bytes_ = 0;
  std::optional<persistence::LogPoint> checkpoint_position_;  // One chunk has it.
};

Replayer::Replayer(Store& store, persistence::Storage& storage, const persistence::Environment& environment,
                   DamageTolerance* tolerance)
    : store_(store), storage_(storage), tolerance_(tolerance) {
  for (size_t index = 0; index < store.workers(); ++index) {
    Thread& thread = threads_.emplace_back(store, index, storage);
    thread.transaction.SetTime(environment.clock.UnixMillis());
    thread.decoded.resize(store.workers());
    if (index > 0) thread.executor = environment.start_executor("cairn-recovery");
  }
}

absl::Status Replayer::OnEveryThread(const std::function<absl::Status(size_t)>& work) {
  for (size_t index = 1; index < threads_.size(); ++index) {
    threads_[index].executor->Post([&, index] { threads_[index].status = work(index); });
  }
  absl::Status status = work(0);
  for (size_t index = 1; index < threads_.size(); ++index) {
    threads_[index].executor->Drain();
    status.Update(threads_[index].status);
  }
  return status;
}

absl::Status Replayer::Replay() {
  TRY(OnEveryThread([&](size_t index) { return DecodeShare(index, /*for_one_thread=*/false); }));
  if (threads_.size() > 1 &&
      std::any_of(threads_.begin(), threads_.end(), [](const Thread& thread) { return thread.spans_keys; })) {
    TRY(OnEveryThread([&](size_t index) { return DecodeShare(index, /*for_one_thread=*/true); }));
  }
  TRY(OnEveryThread([&](size_t index) -> absl::Status {
    for (const Thread& decoder : threads_) TRY(ApplyAll(threads_[index].transaction, decoder.decoded[index]));
    return absl::OkStatus();
  }));
  parts_.clear();
  batch_bytes_ = 0;
  while (store_.graveyard().Step()) {
  }
  return absl::OkStatus();
}

absl::Status Replayer::DecodeShare(size_t index, bool for_one_thread) {
  Thread& thread = threads_[index];
  for (std::vector<HashedRecord>& records : thread.decoded) records.clear();
  thread.spans_keys = false;
  HashedName last;
  const auto add = [&](const Record& record) {
    if (record.key.data() != last.name.data() || last.name.data() == nullptr) last = store_.Hash(record.key);
    thread.spans_keys |= record.spans_keys();
    const size_t owner = for_one_thread ? 0 : store_.context().WorkerOf(PartitionOf(last.hash));
    return &thread.decoded[owner].emplace_back(HashedRecord{record, last.hash});
  };
  for (size_t i = parts_.size() * index / threads_.size(); i < parts_.size() * (index + 1) / threads_.size();
       ++i) {
    Part& part = parts_[i];
    if (!part.chunk) {
      if (part.group.ForEachRecord(add)) continue;
      return absl::DataLossError(
          fmt::format("group {} holds an unknown record", part.group.header.point.group));
    }
    if (const absl::Status read = part.group.bytes.empty() ? ReadChunk(part) : absl::OkStatus(); !read.ok()) {
      if (tolerance_ == nullptr) return read;
      tolerance_->OnDamage(absl::DataLossError(
          fmt::format("{}: the keys in one part of the checkpoint are lost, with their names",
                      std::string(read.message()))));
      continue;
    }
    persistence::RecordReader reader(part.group.bytes.view());
    while (reader.Next()) {
      if (reader.record().op == Op::kMark)
        checkpoint_position_ = persistence::LogPoint::OfMark(reader.record());
      if (reader.record().op == Op::kAddLeaf || reader.record().op == Op::kMark) continue;
      HashedRecord* const added = add(reader.record());
      if (reader.record().op == Op::kPutTree)
        added->leaves = std::make_unique<persistence::RecordReader>(reader);
    }
    if (!reader.ok()) return absl::DataLossError("the checkpoint holds an unknown record");
  }
  return absl::OkStatus();
}

absl::Status Replayer::ReadChunk(Part& part) {
  part.group.bytes = TRY(storage_.ReadBlob(part.chunk));
  chunk_bytes_ += part.group.bytes.size();
  return absl::OkStatus();
}

absl::Status Replayer::ApplyOne(Transaction& transaction, const HashedRecord& change) {
  const Record& record = change.record;
  if (doubtful_until_ != 0 && record.op != Op::kPutValue && record.op != Op::kDelete) {
    const Entry* const old = transaction.Locate(record.keyspace, {record.key, change.hash}).entry();
    if (old != nullptr && old->version() <= doubtful_until_)
      tolerance_->OnDoubtfulKey(record.keyspace, record.key);
  }
  try {
    bool fits = Apply(transaction, record, change.hash);
    while (fits && change.leaves && change.leaves->Next() && change.leaves->record().op == Op::kAddLeaf) {
      fits = Apply(transaction, change.leaves->record(), change.hash);
    }
    if (fits) return absl::OkStatus();
  } catch (const PageDamage& damage) {
    return damage.status;
  }
  return absl::DataLossError(fmt::format("the change with version {} does not fit its key", record.version));
}

absl::Status Replayer::ApplyAll(Transaction& transaction, const std::vector<HashedRecord>& records) {
  std::shared_ptr<Namespace> space;
  for (size_t i = 0; i < records.size(); ++i) {
    const Record& record = records[i].record;
    if (!space || space->id() != record.keyspace / kDatabases) {
      space = store_.NamespaceById(record.keyspace / kDatabases);
      transaction.Select(*space, 0);
    }
    const Keyspace* const keyspace = space->keyspace(record.keyspace % kDatabases);
    if (keyspace != nullptr && i + 2 * kPrefetchDistance < records.size()) {
      keyspace->Prefetch(records[i + 2 * kPrefetchDistance].hash, records[i + kPrefetchDistance].hash);
    }
    const absl::Status applied = ApplyOne(transaction, records[i]);
    if (!applied.ok() && tolerance_ == nullptr) return applied;
    if (!applied.ok()) tolerance_->OnDoubtfulKey(record.keyspace, record.key);
    CHECK(transaction.Commit().ok());
  }
  transaction.TakeNews();
  return absl::OkStatus();
}

absl::StatusOr<Recovered> ReplayAll(Store& store, persistence::Storage& storage,
                                    const persistence::Environment& environment, persistence::LogReader& log,
                                    RecoveryProgress& progress,
                                    const std::function<void(Transaction&)>& between_batches,
                                    DamageTolerance* tolerance) {
  const persistence::Checkpoint& checkpoint = storage.opened_checkpoint();
  Recovered recovered{
      .checkpoint = {.unix_millis = checkpoint.unix_millis, .dirtied_bytes = PageRef::DirtiedBytes()}};
  for (const Address chunk : checkpoint.chunks) recovered.checkpoint.index_bytes += chunk.size();
  for (const auto& use : checkpoint.uses) recovered.checkpoint.live_bytes += use.live_bytes;
  progress.total_bytes = recovered.checkpoint.index_bytes;
  for (const auto& segment : storage.segments().LogFrom(checkpoint.first_log))
    progress.total_bytes += segment->file_size();

  Replayer replayer(store, storage, environment, tolerance);
  io::Duration told = environment.clock.Steady();
  const auto replay = [&]() -> absl::Status {
    TRY(replayer.Replay());
    between_batches(replayer.transaction());
    if (const io::Duration now = environment.clock.Steady(); now - told >= kProgressInterval) {
      told = now;
      LOG(INFO) << "Recovering: " << progress.done_bytes * 100 / progress.total_bytes << "%";
    }
    return absl::OkStatus();
  };

  for (const Address chunk : checkpoint.chunks) {
    replayer.Add({.chunk = chunk}, kBatchBytesPerThread / 2);
    progress.done_bytes += chunk.size();
    if (replayer.full()) TRY(replay());
  }
  TRY(replay());
  recovered.checkpoint.record_bytes = replayer.chunk_bytes();
  recovered.checkpoint.usage = store.usage();
  recovered.position = replayer.checkpoint_position().value_or(checkpoint.point);

  for (persistence::LogPoint last = checkpoint.point;;) {
    std::optional<Group> group = TRY(log.Next());
    if (!group) break;
    if (group->header.point.group != last.group + 1) {
      TRY(replay());
      replayer.NoteLostGroups(last.version);
    }
    last = group->header.point;
    if (group->has_records()) recovered.position = group->position();
    const size_t bytes = group->bytes.size();
    recovered.log_bytes += bytes;
    replayer.Add({.group = *std::move(group)}, bytes);
    progress.done_bytes = recovered.checkpoint.index_bytes + log.bytes_read();
    if (replayer.full()) TRY(replay());
  }
  TRY(replay());
  return recovered;
}

}  // namespace

absl::Status ReplayDespiteDamage(Store& store, persistence::Storage& storage,
                                 const persistence::Environment& environment, DamageTolerance& tolerance) {
  persistence::LogReader log = storage.ReadLog([&](const absl::Status& what) {
    tolerance.OnDamage(
        absl::DataLossError(std::string(what.message()) + "; any key may lack a change from the lost part"));
  });
  RecoveryProgress progress;
  return ReplayAll(
             store, storage, environment, log, progress, [](Transaction&) {}, &tolerance)
      .status();
}

absl::StatusOr<Recovered> Recover(Store& store, persistence::Storage& storage,
                                  const persistence::Environment& environment, RecoveryProgress& progress,
                                  const std::function<void(Transaction&)>& between_batches) {
  persistence::LogReader log = storage.ReadLog();
  const Recovered recovered =
      TRY(ReplayAll(store, storage, environment, log, progress, between_batches, nullptr));
  TRY(storage.StartLog(log, recovered.position));
  store.RaiseClocks(storage.log().end().point.version);
  return recovered;
}

}  // namespace cairn
