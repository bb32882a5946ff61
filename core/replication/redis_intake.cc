// Follows a Redis or Valkey primary: its RDB file, by way of the disk, and then its commands.
#include <sstream>

#include "core/migration/redis_replayer.h"
#include "core/replication/intake.h"
#include "core/server/worker.h"
#include "io/whole_file.h"

namespace cairn {
namespace {

constexpr std::string_view kKind = "redis-primary";
constexpr std::string_view kMarkedEnd = "$EOF:";

class RedisIntake final : public Intake {
 public:
  RedisIntake(Worker& worker, RedisPlace place, bool whole)
      : worker_(worker), replayer_(worker), place_(std::move(place)) {
    if (!whole) BeginCommands();
  }

  absl::StatusOr<bool> Take(std::string_view& input, Transaction& transaction) override {
    if (synced_) return RunCommands(input, transaction);
    return reader_ ? Load(transaction) : Receive(input);
  }
  // Redis takes the first one to mean that its file has been loaded.
  std::vector<std::string> Acknowledgement(const Progress& applied, const Progress& durable) const override {
    if (!synced_) return {};
    return {"REPLCONF", "ACK", std::to_string(applied.offset), "FACK", std::to_string(durable.offset)};
  }
  bool TakeAcknowledgementRequest() override { return replayer_.TakeAcknowledgementRequest(); }

 private:
  absl::StatusOr<bool> Receive(std::string_view& input);
  absl::StatusOr<bool> Load(Transaction& transaction);
  void BeginCommands();
  absl::StatusOr<bool> RunCommands(std::string_view& input, Transaction& transaction);

  Worker& worker_;
  RedisReplayer replayer_;
  RedisPlace place_;

  // The file's size is told before it, or else a mark follows it.
  std::unique_ptr<io::File> file_;
  uint64_t size_ = UINT64_MAX;
  std::string end_mark_;
  uint64_t received_ = 0;
  std::optional<rdb::Input> in_;
  std::optional<rdb::FileReader> reader_;
};

absl::StatusOr<bool> RedisIntake::Receive(std::string_view& input) {
  if (!file_) {
    const std::optional<std::string_view> header = TakeLine(input);
    if (!header) return false;
    const int64_t size = header->starts_with('$') ? resp::ParseInteger(header->substr(1)).value_or(-1) : -1;
    if (header->starts_with(kMarkedEnd)) end_mark_ = header->substr(kMarkedEnd.size());
    if (end_mark_.empty() && size < 0)
      return absl::UnavailableError("the primary says " + resp::Quote(*header));
    if (size >= 0) size_ = size;
    LOG(INFO) << "Receiving the primary's RDB file; the old data is served until it has been loaded";
    file_ =
        TRY(io::OpenUnnamed(worker_.server().engine().files(), worker_.config().Locate("primary.rdb.new")));
  }
  // Nothing follows the mark until the file has been acknowledged.
  std::string_view piece = input.substr(
      0, std::min<uint64_t>(size_ - received_, input.size() - std::min(input.size(), end_mark_.size())));
  TRY(file_->Write(received_, piece));
  received_ += piece.size();
  input.remove_prefix(piece.size());
  if (end_mark_.empty() ? received_ < size_ : input != end_mark_) return false;
  input.remove_prefix(end_mark_.size());
  reader_.emplace(in_.emplace(*file_, received_), /*earliest=*/0);
  replayer_.Stage();
  return true;
}

absl::StatusOr<bool> RedisIntake::Load(Transaction& transaction) {
  if (TRY(replayer_.ReadSome(*reader_, *in_))) return true;
  TRY(replayer_.Adopt());
  place_.db = reader_->stream_db();
  place_.Save(transaction);
  reader_.reset();
  in_.reset();
  file_.reset();
  BeginCommands();
  LOG(INFO) << "The primary's RDB file is loaded, and is now served";
  return true;
}

void RedisIntake::BeginCommands() {
  replayer_.Select(place_.db);
  progress_.offset = place_.offset;
  synced_ = true;
}

absl::StatusOr<bool> RedisIntake::RunCommands(std::string_view& input, Transaction& transaction) {
  const size_t before = input.size();
  absl::StatusOr<bool> ran = true;
  while (ran.ok() && *ran && before - input.size() < kMirroredBytesPerStep) ran = replayer_.RunNext(input);
  progress_.offset = place_.offset += before - input.size();
  place_.db = replayer_.db();
  // Part of a transaction may have been applied, so only a whole new file can follow a failure.
  if (!ran.ok()) {
    RedisPlace::Forget(transaction);
  } else if (input.size() != before) {
    place_.Save(transaction);
  }
  return ran;
}

}  // namespace

std::optional<RedisPlace> RedisPlace::Load(Transaction& transaction) {
  auto stored = Catalog(transaction, kKind).ReadAll();
  RedisPlace place;
  unsigned db = 0;
  if (!stored.ok() || !(std::istringstream((*stored)[""]) >> place.history_id >> place.offset >> db))
    return std::nullopt;
  place.db = db;
  return place;
}

void RedisPlace::Forget(Transaction& transaction) { Catalog(transaction, kKind).Erase(""); }

void RedisPlace::Save(Transaction& transaction) const {
  Catalog(transaction, kKind).Put("", fmt::format("{} {} {}", history_id, offset, db));
}

std::unique_ptr<Intake> MakeRedisIntake(Worker& worker, RedisPlace place, bool whole) {
  return std::make_unique<RedisIntake>(worker, std::move(place), whole);
}

}  // namespace cairn
