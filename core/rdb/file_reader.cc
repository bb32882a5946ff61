#include "core/rdb/file_reader.h"

#include <fmt/core.h>
#include <glog/logging.h>

#include "absl/strings/numbers.h"
#include "resp/text.h"

namespace cairn::rdb {
namespace {

constexpr size_t kHeaderBytes = 9;
constexpr FormatVersion kFirstWithChecksum = 5;
constexpr size_t kMaxShownBytes = 256;
constexpr size_t kPrefetchedKeys = 16;
// So that a wrong count reserves no more than the file could fill.
constexpr uint64_t kLeastKeyBytes = 8;

FormatVersion ReadHeader(Input& in) {
  const std::string header(in.Bytes(kHeaderBytes));
  unsigned version = 0;
  if (!IsFile(header) || !absl::SimpleAtoi(header.substr(header.starts_with("REDIS") ? 5 : 6), &version)) {
    in.Fail("it is not an RDB file");
  } else if (!IsReadable(version)) {
    in.Fail(fmt::format("its format, {}, is newer than those of Redis 8.8 and Valkey 9.1", header));
  }
  return version;
}

Database ToDatabase(uint64_t number, Input& in) {
  if (number >= kDatabases) in.Fail(fmt::format("it uses database {}, and Cairn has {}", number, kDatabases));
  return number % kDatabases;
}

}  // namespace

bool IsFile(std::string_view start) { return start.starts_with("REDIS") || start.starts_with("VALKEY"); }

FileReader::FileReader(Input& in, Deadline earliest)
    : in_(in), earliest_(earliest), version_(ReadHeader(in)) {}

bool FileReader::ReadSome(uint64_t bytes, Transaction& store, LibrarySink load_library) {
  for (const uint64_t end = in_.offset() + bytes;
       in_.offset() < end && in_.ok() && stage_ != Stage::kEnded;) {
    if (stage_ == Stage::kBetweenKeys && in_.offset() >= prefetched_) PrefetchBuckets(store);
    stage_ == Stage::kBetweenKeys ? ReadHeading(store, load_library) : ReadPart(store);
  }
  return in_.ok() && stage_ != Stage::kEnded;
}

// Each key would otherwise wait for its own cache miss.
void FileReader::PrefetchBuckets(Transaction& store) {
  const Keyspace* const keyspace = store.space().keyspace(db_);
  if (keyspace == nullptr) return;
  Input ahead(in_.buffered());
  for (size_t seen = 0; seen < kPrefetchedKeys && ahead.ok(); ++seen) {
    auto tag = ahead.Fixed<Tag>();
    if (tag == Tag::kDeadlineMillis) {
      ahead.Fixed<int64_t>();
      tag = ahead.Fixed<Tag>();
    }
    if (tag >= Tag::kSlotInfo) break;
    const uint64_t hash = store.Hash(ahead.String()).hash;
    keyspace->TableFor(hash).PrefetchBucket(hash);
    if (!SkipSmallValue(tag, ahead)) break;
  }
  prefetched_ = in_.offset() + ahead.offset();
}

void FileReader::ReadHeading(Transaction& store, LibrarySink load_library) {
  switch (const auto tag = in_.Fixed<Tag>()) {
    case Tag::kDeadlineMillis: deadline_ = std::clamp<Deadline>(in_.Fixed<int64_t>(), 0, kNever - 1); break;
    case Tag::kDeadlineSeconds: deadline_ = Deadline{in_.Fixed<uint32_t>()} * 1000; break;
    case Tag::kFrequency: in_.Fixed<uint8_t>(); break;
    case Tag::kSlotInfo: in_.Length(), in_.Length(); [[fallthrough]];
    case Tag::kIdleTime: in_.Length(); break;
    case Tag::kSizeHint: {
      const uint64_t keys = in_.Length();
      in_.Length();
      store.store().EnsureKeyspace(store.space(), db_).Reserve(std::min(keys, in_.left() / kLeastKeyBytes));
      break;
    }
    case Tag::kAuxiliary: {
      const bool is_stream_db = in_.String() == "repl-stream-db";
      const int64_t number = resp::ParseInteger(in_.String()).value_or(0);
      if (is_stream_db) stream_db_ = ToDatabase(std::max<int64_t>(number, 0), in_);
      break;
    }
    case Tag::kModuleData:
      LOG(WARNING) << "Passing over the settings of the module " << ModuleTypeName(in_.Length())
                   << ", which hold no keys";
      SkipModuleData(in_);
      break;
    case Tag::kSelectDatabase: db_ = ToDatabase(in_.Length(), in_); break;
    case Tag::kLibrary: {
      const std::string_view source = in_.String();
      if (const Status loaded = in_.ok() ? load_library(source) : Status(); !loaded.ok())
        in_.Fail(loaded.error().text());
      break;
    }
    case Tag::kEnd: {
      const uint64_t computed = in_.checksum();
      const auto stored = version_ >= kFirstWithChecksum ? in_.Fixed<uint64_t>() : 0;
      if (stored != 0 && stored != computed) in_.Fail("its checksum is wrong");
      stage_ = Stage::kEnded;
      break;
    }
    default:
      name_ = in_.String();
      if (!in_.ok()) break;
      stage_ = Stage::kFirstPart;
      value_.Begin(tag, deadline_);
      ReadPart(store);
  }
}

void FileReader::ReadPart(Transaction& store) {
  bool more = false;
  if (deadline_ < earliest_) {
    more = value_.ReadPart(nullptr);
  } else {
    Key key = store.OpenIn(db_, name_);
    if (stage_ == Stage::kFirstPart && key.exists()) in_.Fail("the key comes twice");
    more = value_.ReadPart(&key);
  }
  if (!in_.ok()) return;
  stage_ = more ? Stage::kLaterPart : Stage::kBetweenKeys;
  if (!more) deadline_ = kNever;
}

std::string FileReader::Failure() const {
  const std::string place = fmt::format("{}, at byte {}", in_.error(), in_.offset());
  if (stage_ != Stage::kFirstPart && stage_ != Stage::kLaterPart) return place;
  return fmt::format("{}, in the key {} of database {}", place, resp::Quote(name_.substr(0, kMaxShownBytes)),
                     db_);
}

}  // namespace cairn::rdb
