#include "core/backup/restore.h"

#include <numeric>
#include <span>

#include "absl/strings/numbers.h"
#include "absl/time/time.h"
#include "core/repair/new_store.h"
#include "core/store/apply.h"

namespace cairn {
namespace {

using Chain = std::span<const BackupFile>;

absl::StatusOr<std::vector<BackupFile>> ListSome(io::FileSystem& files, const std::string& directory) {
  std::vector<BackupFile> all = TRY(BackupFile::List(files, directory));
  if (all.empty()) return absl::NotFoundError(directory + " holds no backup");
  return all;
}

absl::Status CheckFollows(const BackupFile& file, const BackupFile* before) {
  if (file.summary.is_full != 0 || (before != nullptr && before->summary.to == file.summary.from))
    return absl::OkStatus();
  return absl::DataLossError(fmt::format("the file that {} goes on from is missing", file.path));
}

// Reads the files in turn, while `visit` returns true.
absl::Status ReadChain(io::FileSystem& files, Chain chain, const Progress& progress,
                       absl::FunctionRef<absl::StatusOr<bool>(const BackupFile&, const Frame&)> visit) {
  const uint64_t total =
      std::accumulate(chain.begin(), chain.end(), uint64_t{0},
                      [](uint64_t sum, const BackupFile& file) { return sum + file.size; });
  uint64_t done = 0;
  bool goes_on = true;
  for (size_t i = 0; i < chain.size() && goes_on; done += chain[i++].size) {
    TRY(chain[i].damage);
    TRY(CheckFollows(chain[i], i == 0 ? nullptr : &chain[i - 1]));
    TRY(chain[i].Read(files, [&](const Frame& frame, uint64_t offset) -> absl::StatusOr<bool> {
      progress(100 * (done + offset) / total);
      return goes_on = TRY(visit(chain[i], frame));
    }));
  }
  return absl::OkStatus();
}

// The latest full backup that is early enough, and the incremental ones after it.
absl::StatusOr<Chain> ChainUpTo(const RestorePoint& until, Chain all) {
  const auto is_full = [](const BackupFile& file) { return file.summary.is_full != 0; };
  const auto base = std::find_if(all.rbegin(), all.rend(), [&](const BackupFile& file) {
    return is_full(file) && until.Covers(file.summary.first_millis, file.summary.first_version);
  });
  if (base == all.rend())
    return absl::OutOfRangeError("no full backup is that old; cairn-admin verify shows what there is");
  const auto next = std::find_if(base.base(), all.end(), is_full);
  const BackupSummary& end = (next - 1)->summary;
  if (next != all.end() && (next - 1)->damage.ok() && next->summary.to != end.to &&
      until.Covers(end.last_millis, end.last_version + 1)) {
    return absl::OutOfRangeError(fmt::format(
        "the backup lacks the log from {} to {}; see log-retention. The nearest earlier point is --until {}",
        TimeText(end.last_millis), TimeText(next->summary.first_millis), end.last_version));
  }
  return Chain(base.base() - 1, next);
}

absl::Status Unreadable(const BackupFile& file) {
  return absl::DataLossError(file.path + " holds a record that does not fit");
}

}  // namespace

absl::StatusOr<RestorePoint> RestorePoint::Parse(const std::string& text) {
  if (RestorePoint point; absl::SimpleAtoi(text, &point.version)) return point;
  for (const char* format : {"%Y-%m-%d%ET%H:%M:%E*S%Ez", "%Y-%m-%d %H:%M:%E*S%Ez", "%Y-%m-%d%ET%H:%M:%E*S",
                             "%Y-%m-%d %H:%M:%E*S", "%Y-%m-%d %H:%M"}) {
    if (absl::Time time; absl::ParseTime(format, text, absl::LocalTimeZone(), &time, nullptr)) {
      return RestorePoint{.unix_millis = absl::ToUnixMillis(time)};
    }
  }
  return absl::InvalidArgumentError("--until takes a version, or a time such as 2027-01-02T15:04:05Z");
}

std::string TimeText(int64_t unix_millis) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", absl::FromUnixMillis(unix_millis), absl::UTCTimeZone());
}

absl::Status VerifyBackup(io::FileSystem& files, const std::string& directory, const Findings& lines,
                          const Progress& progress) {
  const std::vector<BackupFile> all = TRY(ListSome(files, directory));
  const BackupFile* shown = nullptr;
  Version last_flush = 0;
  return ReadChain(
      files, all, progress, [&](const BackupFile& file, const Frame& frame) -> absl::StatusOr<bool> {
        if (const BackupSummary& summary = file.summary; std::exchange(shown, &file) != &file) {
          lines(fmt::format("{}: from {} (version {}) to {} (version {})", file.path,
                            TimeText(summary.first_millis), summary.first_version,
                            TimeText(summary.last_millis), summary.last_version));
        }
        const bool is_whole = ForEachRecordIn(frame, [&](const Record& record) {
          if (record.op != Op::kClearKeyspace || IsStaging(record.keyspace / kDatabases) ||
              std::exchange(last_flush, record.version) == record.version)
            return;
          lines(fmt::format("  a flush at {}; to restore what was there before it: --until {}",
                            TimeText(io::Load<persistence::GroupHeader>(frame.body.data()).unix_millis),
                            record.version - 1));
        });
        if (!is_whole) return Unreadable(file);
        return true;
      });
}

absl::StatusOr<RestorePoint> Restore(const persistence::Environment& environment,
                                     const RestoreOptions& options, const Progress& progress) {
  const std::vector<BackupFile> all = TRY(ListSome(environment.files, options.backup));
  const Chain chain = TRY(ChainUpTo(options.until, all));
  NewStore store(environment, options.target, options.max_memory);
  TRY(store.CheckEmpty());
  Transaction& transaction = *TRY(store.Open());
  RestorePoint reached{chain.front().summary.first_millis, chain.front().summary.first_version};
  TRY(ReadChain(environment.files, chain, progress,
                [&](const BackupFile& file, const Frame& frame) -> absl::StatusOr<bool> {
                  if (frame.kind == Frame::Kind::kGroup) {
                    RestorePoint next{io::Load<persistence::GroupHeader>(frame.body.data()).unix_millis,
                                      reached.version};
                    ForEachRecordIn(frame, [&](const Record& record) {
                      next.version = std::max(next.version, record.op == Op::kMark ? 0 : record.version);
                    });
                    if (!options.until.Covers(next.unix_millis, next.version)) return false;
                    reached = next;
                  }
                  // With no marks, the new store has a history of its own.
                  bool fits = true;
                  const bool is_whole = ForEachRecordIn(frame, [&](const Record& record) {
                    fits = fits && IsSelfContained(record) &&
                           (record.op == Op::kMark ||
                            Apply(transaction, record, transaction.Hash(record.key).hash));
                  });
                  if (!is_whole || !fits) return Unreadable(file);
                  TRY(store.Commit());
                  return true;
                }));
  // Clients may hold the versions of what is left out.
  Version latest = 0;
  for (const BackupFile& file : all) latest = std::max(latest, file.summary.last_version);
  TRY(store.Close(/*least_version=*/latest));
  return reached;
}

}  // namespace cairn
