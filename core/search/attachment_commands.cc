// Commands that attach vectors and texts to records, and that manage the named indexes.
#include <algorithm>
#include <array>

#include "core/commands/reply_fields.h"
#include "core/commands/text.h"
#include "core/search/search.h"
#include "core/search/syntax.h"
#include "core/search/text/analyzer.h"
#include "core/server/worker.h"

namespace cairn::search {
namespace {

using namespace command_flag;
using namespace key_flag;

constexpr std::array<std::string_view, 3> kLayoutNames = {"float32", "int8", "pq"};
constexpr size_t kBucketsPerScan = 1024;

NamedIndex Define(SettingsKey& key, std::string_view index, const IndexSettings& settings) {
  const bool is_new = !key.settings();
  if (key.settings() != settings) key.Write(settings);
  return Shelf::Of(key.key())->Open(index, settings, /*is_empty=*/is_new);
}

Status Attach(Session& session, std::string_view id, std::string_view index, Part part,
              std::string_view value, Reply& reply) {
  if (IndexNameOf(id)) return Error("ERR that id is reserved");
  Transaction& transaction = session.store();
  SettingsKey key(transaction, index);
  IndexSettings settings = key.settings().value_or(IndexSettings());
  if (const size_t dimension = value.size() / sizeof(float); part == Part::kVector) {
    if (settings.dimension == 0) settings.dimension = dimension;
    if (settings.dimension != dimension) return WrongDimension(dimension, settings.dimension);
  }
  // A record that has expired goes now, and not later with what is new.
  transaction.Peek(id);
  const NamedIndex named = Define(key, index, settings);
  OpenAttachments(transaction, id).Put({ItemNameOf(part, index), value});
  part == Part::kVector ? Search::CatchUpSoon(session, named.vectors)
                        : Search::CatchUpSoon(session, named.texts);
  reply.Ok();
  return {};
}

Status VSet(Args args, Session& session, Reply& reply) {
  const std::string_view id = args.Next();
  const std::string_view index = TRY(ParseIndexName(args));
  const std::vector<float> vector = TRY(ParseAttachedVector(args));
  return Attach(session, id, index, Part::kVector, BytesOfFloats(vector), reply);
}

Status TSet(Args args, Session& session, Reply& reply) {
  const std::string_view id = args.Next();
  const std::string_view index = TRY(ParseIndexName(args));
  if (!args.Take("TEXT", 1)) return kSyntaxError;
  return Attach(session, id, index, Part::kText, JoinWords(args.rest()), reply);
}

template <Part kPart>
Status Detach(Args args, Transaction& store, Reply& reply) {
  const std::string_view id = args.Next();
  const std::string_view index = TRY(ParseIndexName(args));
  store.Peek(id);
  const bool erased =
      store.space().annex() != nullptr && OpenAttachments(store, id).Erase(ItemNameOf(kPart, index));
  reply.Integer(erased ? 1 : 0);
  return {};
}

Status IndexSet(Args args, Transaction& store, Reply& reply) {
  const std::string_view index = args.Next();
  SettingsKey key(store, index);
  IndexSettings settings = key.settings().value_or(IndexSettings());
  while (!args.empty()) {
    if (args.Take("LAYOUT", 1)) {
      const size_t number =
          std::find(kLayoutNames.begin(), kLayoutNames.end(), LowerCase(args.Next())) - kLayoutNames.begin();
      if (number == kLayoutNames.size()) return Error("ERR the layout must be float32, int8 or pq");
      settings.layout = static_cast<Layout>(number);
    } else if (args.Take("LANGUAGE", 1)) {
      settings.language = LowerCase(args.Next());
      if (!IsLanguage(settings.language)) return Error("ERR the language must be one of Snowball's, or none");
    } else if (args.Take("DIM", 1)) {
      const int64_t dimension = TRY(args.Between(1, kMaxDimension, Error("ERR DIM must be from 1 to 65536")));
      if (settings.dimension != 0 && settings.dimension != dimension) {
        return Error::Format("ERR the index has dimension {}; drop it to change that", settings.dimension);
      }
      settings.dimension = dimension;
    } else if (args.Take("M", 1)) {
      settings.degree = TRY(args.Between(kMinDegree, kMaxDegree, Error("ERR M must be from 4 to 4096")));
    } else if (args.Take("EF", 1)) {
      settings.effort = TRY(args.Between(1, kMaxBuildEffort, Error("ERR EF must be from 1 to 4096")));
    } else {
      return kSyntaxError;
    }
  }
  Define(key, index, settings);
  reply.Ok();
  return {};
}

// Of the database's annex, with the token. They are indexes' names or ids, as asked.
std::vector<std::string> NamesInAnnex(Transaction& store, bool of_indexes) {
  std::vector<std::string> names;
  store.LockAll();
  const Namespace* const annex = store.space().annex();
  Keyspace* const keyspace = annex == nullptr ? nullptr : annex->keyspace(store.db());
  for (ScanPosition at = 0; keyspace != nullptr && at < kScanEnd;) {
    at = keyspace->Visit(at, kBucketsPerScan, [&](const Slot& slot, uint64_t) {
      const std::optional<std::string_view> index = IndexNameOf(slot.entry()->name());
      if (index.has_value() == of_indexes) names.emplace_back(index.value_or(slot.entry()->name()));
    });
  }
  return names;
}

Status IndexList(Args, Transaction& store, Reply& reply) {
  std::vector<std::string> names = NamesInAnnex(store, /*of_indexes=*/true);
  std::sort(names.begin(), names.end());
  reply.Array(names.size());
  for (const std::string& name : names) reply.Bulk(name);
  return {};
}

Status IndexDrop(Args args, Transaction& store, Reply& reply) {
  const std::string_view index = args.Next();
  SettingsKey key(store, index);
  reply.Integer(key.settings() ? 1 : 0);
  if (!key.settings()) return {};
  // Off the shelf, it is spared hearing of each erasure. The settings go last, in case a page cannot be read.
  Shelf::Of(key.key())->Drop(index);
  store.pager().set_may_miss(false);
  for (const std::string& id : NamesInAnnex(store, /*of_indexes=*/false)) {
    Collection attachments = OpenAttachments(store, id);
    for (const Part part : {Part::kVector, Part::kText}) attachments.Erase(ItemNameOf(part, index));
  }
  key.Delete();
  return {};
}

Status IndexInfo(Args args, Session& session, Reply& reply) {
  const std::string_view name = args.Next();
  const SettingsKey key(session.store(), name);
  if (!key.settings()) return Error("ERR no such index");
  const IndexSettings& settings = *key.settings();
  const NamedIndex index = Shelf::Of(key.key())->Open(name, settings);
  const bool loaded = index.loaded();
  Search& search = Search::Of(session);
  if (!loaded) search.indexer().Load(key.key());
  Search::Unlock(session);

  reply.Map(11);
  WriteField("layout", kLayoutNames[static_cast<size_t>(settings.layout)], reply);
  WriteField("language", settings.language, reply);
  WriteField("simd", SimdName(), reply);
  WriteField("dim", settings.dimension, reply);
  WriteField("m", settings.degree, reply);
  WriteField("ef", settings.effort, reply);
  WriteField("loading", loaded ? 0 : 1, reply);
  {
    const LiveIndex::Reading reading = search.Read(session, index.vectors);
    const VectorIndex* const vectors = index.vectors->vectors();
    WriteField("vectors", vectors != nullptr ? vectors->size() : 0, reply);
    WriteField("vector-index-bytes", vectors != nullptr ? vectors->bytes() : 0, reply);
  }
  const LiveIndex::Reading reading = search.Read(session, index.texts);
  WriteField("texts", index.texts->texts().size(), reply);
  WriteField("text-index-bytes", index.texts->texts().bytes(), reply);
  return {};
}

constexpr Command kCommands[] = {
    {.name = "vset",
     .arity = -5,
     .flags = kWrite | kDenyOom | kNameOnly | kLocksAsItGoes,
     .keys = {Keys::At(1, kRW | kUpdate)},
     .run = Handler::InNamespace(VSet),
     .syntax = "key NS index <FP32 blob | [VALUES] number [number ...]>",
     .summary = "Gives a record its vector in an index."},
    {.name = "tset",
     .arity = -6,
     .flags = kWrite | kDenyOom | kNameOnly | kLocksAsItGoes,
     .keys = {Keys::At(1, kRW | kUpdate)},
     .run = Handler::InNamespace(TSet),
     .syntax = "key NS index TEXT word [word ...]",
     .summary = "Gives a record its text in an index."},
    {.name = "vdel",
     .arity = 4,
     .flags = kWrite | kNameOnly | kOnlyDeletes,
     .keys = {Keys::At(1, kRW | kDelete)},
     .run = Detach<Part::kVector>,
     .syntax = "key NS index",
     .summary = "Takes a record's vector out of an index."},
    {.name = "tdel",
     .arity = 4,
     .flags = kWrite | kNameOnly | kOnlyDeletes,
     .keys = {Keys::At(1, kRW | kDelete)},
     .run = Detach<Part::kText>,
     .syntax = "key NS index",
     .summary = "Takes a record's text out of an index."},
    {.name = "index.set",
     .arity = -2,
     .flags = kWrite | kDenyOom | kLocksAsItGoes,
     .categories = category::kDangerous,
     .run = IndexSet,
     .syntax = "index [LAYOUT layout] [LANGUAGE language] [DIM dimension] [M links] [EF effort]",
     .summary = "Makes a search index, or changes its settings."},
    {.name = "index.list",
     .arity = 1,
     .flags = kReadOnly | kWide,
     .run = IndexList,
     .summary = "Names the database's search indexes."},
    {.name = "index.info",
     .arity = 2,
     .flags = kReadOnly | kLocksAsItGoes,
     .run = Handler::InNamespace(IndexInfo),
     .syntax = "index",
     .summary = "Describes a search index."},
    {.name = "index.drop",
     .arity = 2,
     .flags = kWrite | kWide | kOnlyDeletes,
     .categories = category::kDangerous,
     .run = IndexDrop,
     .syntax = "index",
     .summary = "Deletes a search index, with its vectors and texts."},
};

}  // namespace

Family AttachmentCommands() { return {"search", 0, kCommands}; }

}  // namespace cairn::search
