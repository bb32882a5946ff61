#include "core/migration/rdb_export.h"

#include <fmt/core.h>

#include "core/scripting/scripting.h"
#include "core/store/apply.h"
#include "core/store/catalog.h"

namespace cairn {
namespace {

constexpr size_t kMaxShownBytes = 256;

std::string OriginOf(const Engine& engine) { return fmt::format("cairn store {:016x}", engine.store_id()); }

}  // namespace

RdbExport::RdbExport(Engine& engine, std::shared_ptr<Snapshot> snapshot, io::File& file,
                     const Options& options)
    : options_(options),
      reader_(engine, std::move(snapshot), SnapshotReader::Leaves::kByAddress,
              [options](KeyspaceId id) {
                return id == Catalog::kKeyspace ||
                       (!options.only_functions && (id / kDatabases & ~kAnnexBit) == options.space);
              }),
      writer_(file, options.file),
      scratch_(/*workers=*/1, /*seed=*/0, engine.clock().UnixMillis()),
      transaction_(scratch_, /*worker=*/0, engine.storage(), /*shared=*/false) {
  // So that a walk lets go of each leaf that it has read.
  scratch_.set_memory_is_short(true);
  transaction_.SetTime(engine.clock().UnixMillis());
  transaction_.set_mirrors(true);
  transaction_.pager().set_fetched(&reader_.pages());
  writer_.AddNote("origin", OriginOf(engine));
  writer_.AddNote("redis-ver", kRedisVersion);
  writer_.AddNote("ctime", std::to_string(engine.clock().UnixMillis() / 1000));
}

bool RdbExport::IsFrom(const Engine& engine, std::string_view start) {
  return start.find(OriginOf(engine)) != std::string_view::npos;
}

absl::StatusOr<bool> RdbExport::Step() try {
  records_.Truncate(0);
  if (TRY(reader_.Fill(records_))) {
    TRY(WriteKeys(records_.view()));
    TRY(writer_.status());
    return true;
  }
  size_ = TRY(writer_.Finish());
  return false;
} catch (const PageDamage& damage) {
  return damage.status;
}

absl::Status RdbExport::WriteKeys(std::string_view records) {
  KeyspaceId keyspace = 0;
  std::optional<HashedName> name;
  const auto end_key = [&] {
    if (name) Write(keyspace, transaction_.Locate(0, *name));
  };
  for (persistence::RecordReader reader(records); reader.Next();) {
    Record record = reader.record();
    if (record.spans_keys()) continue;
    if (record.op != Op::kAddLeaf) {
      end_key();
      keyspace = record.keyspace;
      name = scratch_.Hash(record.key);
    }
    record.keyspace = 0;
    if (!name || !Apply(transaction_, record, name->hash))
      return absl::DataLossError("the snapshot holds a record that does not fit");
  }
  end_key();
  while (scratch_.graveyard().Step()) {
  }
  scratch_.reclaimer().Collect();
  return transaction_.Commit().ok() ? absl::OkStatus()
                                    : absl::InternalError("a scratch store refused a change");
}

void RdbExport::Write(KeyspaceId keyspace, Key key) {
  if (keyspace == Catalog::kKeyspace) {
    if (Scripting::IsLibraryOf(options_.space, key.name())) writer_.AddLibrary(key.Bytes());
  } else if (!writer_.AddKey(keyspace % kDatabases, key) && !key.name().starts_with(kUnattachedPrefix)) {
    if (Omitted& omitted = omitted_[key.type()]; omitted.count++ == 0)
      omitted.first_key = key.name().substr(0, kMaxShownBytes);
  }
  key.Replace(nullptr);
}

std::vector<std::string> RdbExport::Omissions() const {
  std::vector<std::string> lines;
  lines.reserve(omitted_.size());
  for (const auto& [type, omitted] : omitted_) {
    lines.push_back(fmt::format("an RDB file cannot hold {}: {} left out, such as {}",
                                type == Type::kAnnexed ? "the vectors and texts of search indexes"
                                                       : fmt::format("a {}", TypeName(type)),
                                omitted.count, resp::Quote(omitted.first_key)));
  }
  return lines;
}

}  // namespace cairn
