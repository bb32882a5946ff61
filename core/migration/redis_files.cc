#include "core/migration/redis_files.h"

#include <fmt/core.h>
#include <glog/logging.h>

#include <map>

#include "absl/strings/str_split.h"
#include "core/migration/rdb_export.h"
#include "core/rdb/input.h"
#include "io/whole_file.h"
#include "resp/text.h"

namespace cairn {
namespace {

constexpr size_t kSampledBytes = 4096;
// Files that were copied together may differ by this much in their times.
constexpr int64_t kSecondsOfSlack = 60;

absl::StatusOr<std::string> Sample(io::File& file, uint64_t offset) {
  std::string bytes(kSampledBytes, '\0');
  bytes.resize(TRY(file.Read(offset, bytes)));
  return bytes;
}

// Whether an RDB file that begins so has anything but its notes.
bool HoldsData(std::string_view start) {
  rdb::Input in(start);
  in.Bytes(std::string_view("REDIS0011").size());
  auto tag = in.Fixed<rdb::Tag>();
  for (; tag == rdb::Tag::kAuxiliary; tag = in.Fixed<rdb::Tag>()) {
    in.String();
    in.String();
  }
  return tag != rdb::Tag::kEnd;
}

absl::StatusOr<RedisData> Describe(io::FileSystem& files, std::vector<std::string> paths,
                                   bool is_append_only) {
  RedisData data{std::move(paths), is_append_only};
  uint64_t hash = 0;
  for (const std::string& path : data.paths) {
    const std::unique_ptr<io::File> file =
        TRY(files.Open(path, io::OpenMode::kReadOnly, io::Caching::kBuffered));
    const uint64_t size = TRY(file->Size());
    data.bytes += size;
    data.modified_seconds = std::max(data.modified_seconds, TRY(file->ModifiedSeconds()));
    for (const uint64_t offset : {uint64_t{0}, size - std::min(size, kSampledBytes)})
      hash = HashName(TRY(Sample(*file, offset)), hash);
  }
  data.fingerprint = fmt::format("{}-{:016x}", data.bytes, hash);
  return data;
}

// A line is "file NAME seq N type T", in any order. The base comes first, then the increments.
absl::StatusOr<std::vector<std::string>> ParseManifest(const std::string& path, const std::string& text,
                                                       const std::string& directory) {
  std::vector<std::string> paths;
  size_t number = 0;
  for (const absl::string_view line : absl::StrSplit(text, '\n')) {
    ++number;
    const auto words =
        line.substr(0, 1) == "#" ? std::vector<std::string>() : resp::SplitWords({line.data(), line.size()});
    if (words && words->empty()) continue;
    std::map<std::string, std::string> fields;
    for (size_t i = 0; words && i + 1 < words->size(); i += 2) fields[(*words)[i]] = (*words)[i + 1];
    const std::string& type = fields["type"];
    if (fields["file"].empty() || fields["file"].find('/') != std::string::npos ||
        (type != "b" && type != "i" && type != "h")) {
      return absl::FailedPreconditionError(
          fmt::format("{}:{}: this is not a line of Redis's manifest", path, number));
    }
    if (type != "h")
      paths.insert(type == "b" ? paths.begin() : paths.end(),
                   fmt::format("{}/{}", directory, fields["file"]));
  }
  if (paths.empty()) return absl::FailedPreconditionError(path + " names no files");
  return paths;
}

absl::StatusOr<std::optional<RedisData>> FindAppendOnly(const Config& config, io::FileSystem& files) {
  const std::string directory = config.Locate(config.aof_directory);
  const std::string manifest = fmt::format("{}/{}.manifest", directory, config.aof_file);
  if (const std::optional<std::string> text = TRY(io::ReadIfPresent(files, manifest))) {
    return TRY(Describe(files, TRY(ParseManifest(manifest, *text, directory)), /*is_append_only=*/true));
  }
  if (const auto names = files.List(directory); names.ok() && !names->empty()) {
    return absl::FailedPreconditionError(
        fmt::format("{} has files, but {} is missing; is appendfilename right?", directory, manifest));
  }
  // Before Redis 7 there was one file.
  absl::StatusOr<RedisData> single =
      Describe(files, {config.Locate(config.aof_file)}, /*is_append_only=*/true);
  if (absl::IsNotFound(single.status())) return std::nullopt;
  return TRY(single);
}

}  // namespace

absl::StatusOr<RedisFiles> RedisFiles::Find(const Config& config, Engine& engine, bool has_data) {
  RedisFiles found;
  if (auto append_only = FindAppendOnly(config, engine.files()); append_only.ok() || !has_data) {
    found.append_only = TRY(append_only);
  } else {
    LOG(WARNING) << "Not importing, because this store has data of its own: "
                 << append_only.status().message();
  }
  const std::string path = config.Locate(config.rdb_file);
  auto file = engine.files().Open(path, io::OpenMode::kReadOnly, io::Caching::kBuffered);
  if (absl::IsNotFound(file.status())) return found;
  const std::string start = TRY(Sample(*TRY(file), 0));
  found.dump_holds_data = HoldsData(start);
  found.has_own_dump = RdbExport::IsFrom(engine, start) && engine.storage() != nullptr;
  if (!found.has_own_dump) found.dump = TRY(Describe(engine.files(), {path}, /*is_append_only=*/false));
  return found;
}

// Where appendonly is not set, Redis may have had it either way. Then the append-only files are the more
// recent, unless they were given up or the dump was written at shutdown.
const RedisData* RedisFiles::Choose(const Config& config) const {
  if (!dump || !append_only) return dump ? &*dump : append_only ? &*append_only : nullptr;
  const bool dump_is_later = dump->modified_seconds > append_only->modified_seconds + kSecondsOfSlack;
  return config.append_only.value_or(config.keeps_files() && !dump_is_later) ? &*append_only : &*dump;
}

}  // namespace cairn
