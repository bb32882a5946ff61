#include "core/rdb/stream_codec.h"

#include <map>
#include <set>
#include <string>
#include <vector>

#include "core/rdb/compact.h"
#include "core/types/stream_group.h"
#include "core/types/stream_receipts.h"

namespace cairn::rdb {
namespace {

constexpr int64_t kDeleted = 1;
constexpr int64_t kHasNodesFields = 2;
// A node names its fields once, so a few bytes could otherwise ask for any amount of memory.
constexpr uint64_t kMaxExpansion = 4096;

StreamId ReadId(Input& in) { return {in.Length(), in.Length()}; }
void WriteId(StreamId id, Output& out) {
  out.Length(id.millis);
  out.Length(id.sequence);
}

StreamId RawId(std::string_view bytes, Input& in) {
  if (bytes.size() == sizeof(StreamId)) return StreamId::Ending(bytes);
  in.Fail("a stream's id is damaged");
  return {};
}
StreamId ReadRawId(Input& in) { return RawId(in.Bytes(sizeof(StreamId)), in); }
std::string RawBytesOf(StreamId id) {
  const StreamId big_endian{__builtin_bswap64(id.millis), __builtin_bswap64(id.sequence)};
  return std::string(io::BytesOf(big_endian));
}

// Calls `read` as many times as the next length says, unless the input fails first.
template <typename Read>
void Repeat(Input& in, const Read& read) {
  for (uint64_t left = in.Length(); left > 0 && in.ok(); --left) read();
}

// Entries are written as differences from the first, and without their fields if those are its own.
class NodeWriter {
 public:
  void Add(const StreamEntry& entry);
  void Finish(Output& out);

 private:
  StreamId first_;
  std::vector<std::string> fields_;
  int64_t count_ = 0;
  ListpackWriter entries_;
};

void NodeWriter::Add(const StreamEntry& entry) {
  std::vector<std::string_view> words;
  entry.ForEachWord([&](std::string_view word) { words.push_back(word); });
  const size_t pairs = words.size() / 2;
  if (count_++ == 0) {
    first_ = entry.id();
    for (size_t i = 0; i < pairs; ++i) fields_.emplace_back(words[2 * i]);
  }
  bool same = pairs == fields_.size();
  for (size_t i = 0; same && i < pairs; ++i) same = words[2 * i] == fields_[i];
  entries_.Add(same ? kHasNodesFields : 0);
  entries_.Add(static_cast<int64_t>(entry.id().millis - first_.millis));
  entries_.Add(static_cast<int64_t>(entry.id().sequence - first_.sequence));
  if (!same) entries_.Add(static_cast<int64_t>(pairs));
  for (size_t i = same ? 1 : 0; i < words.size(); i += same ? 2 : 1) entries_.Add(words[i]);
  entries_.Add(static_cast<int64_t>(same ? 3 + pairs : 4 + 2 * pairs));
}

void NodeWriter::Finish(Output& out) {
  if (count_ == 0) return;
  ListpackWriter node;
  for (const int64_t number : {count_, int64_t{0}, static_cast<int64_t>(fields_.size())}) node.Add(number);
  for (const std::string& field : fields_) node.Add(field);
  node.Add(int64_t{0});
  node.Add(entries_);
  out.String(RawBytesOf(first_));
  out.String(node.Finish());
  *this = {};
}

// Each batch becomes a node, so that an approximate trim takes the same entries in Redis.
void WriteEntries(const Stream& stream, Output& out) {
  const auto for_each_entry = [&](const auto& visit) {
    std::optional<uint8_t> batch;
    WalkSpan(stream.items(), stream.entries(), SIZE_MAX, [&](const Item& item) {
      const StreamEntry entry(item);
      visit(entry, /*begins_node=*/std::exchange(batch, entry.batch()) != entry.batch());
    });
  };
  uint64_t nodes = 0;
  for_each_entry([&](const StreamEntry&, bool begins_node) { nodes += begins_node ? 1 : 0; });
  out.Length(nodes);
  NodeWriter node;
  for_each_entry([&](const StreamEntry& entry, bool begins_node) {
    if (begins_node) node.Finish(out);
    node.Add(entry);
  });
  node.Finish(out);
}

void WriteGroup(const StreamGroup& group, Tag tag, Output& out) {
  out.String(group.name());
  WriteId(group.last_id(), out);
  out.Length(group.entries_read());
  out.Length(group.CountPending());
  group.VisitPending(nullptr, {}, [&](const PendingEntry& pending) {
    out.Bytes(RawBytesOf(pending.id));
    out.Fixed(pending.released() ? Deadline{0} : pending.record.delivered_at);
    out.Length(pending.record.deliveries);
    return true;
  });
  const auto write_id = [&](const PendingEntry& pending) {
    out.Bytes(RawBytesOf(pending.id));
    return true;
  };
  out.Length(group.CountConsumers());
  group.ForEachConsumer([&](const StreamConsumer& consumer) {
    out.String(consumer.name);
    out.Fixed(consumer.record.seen_at);
    out.Fixed(consumer.record.active_at);
    out.Length(group.CountPending(&consumer));
    group.VisitPending(&consumer, {}, write_id);
  });
  if (tag < Tag::kStream5) return;
  out.Length(group.CountReleased());
  group.VisitPendingByAge(
      [&](const PendingEntry& pending) { return pending.released() && write_id(pending); });
}

void WriteReceipts(const StreamReceipts& receipts, Output& out) {
  std::map<std::string, std::vector<std::pair<std::string, StreamId>>> producers;
  receipts.ForEachLive([&](const StreamReceipts::Message& message, StreamId id) {
    producers[std::string(message.producer)].emplace_back(message.name, id);
  });
  out.Length(receipts.state().seconds);
  out.Length(receipts.state().per_producer);
  out.Length(producers.size());
  for (const auto& [producer, messages] : producers) {
    out.String(producer);
    out.Length(messages.size());
    for (const auto& [name, id] : messages) {
      out.String(name);
      WriteId(id, out);
    }
  }
  out.Length(receipts.state().added);
  out.Length(receipts.state().duplicates);
}

}  // namespace

bool StreamReader::ReadPart(Key* key) {
  std::optional<Stream> opened;
  Stream* const stream = key == nullptr ? nullptr : &opened.emplace(Collection(*key, Type::kStream));
  if (nodes_left_ > 0) {
    --nodes_left_;
    ReadNode(stream);
    return true;
  }
  ReadHistory(stream);
  std::set<std::string> groups;
  Repeat(in_, [&] {
    const auto [name, is_new] = groups.emplace(in_.String());
    is_new ? ReadGroup(*name, stream) : in_.Fail("a stream has two groups of one name");
  });
  if (tag_ >= Tag::kStream4) ReadReceipts(stream);
  return false;
}

void StreamReader::ReadNode(Stream* stream) {
  const StreamId first = RawId(in_.String(), in_);
  CompactReader node(Container::kListpack, in_.String());
  const auto read_words = [&](uint64_t count, std::vector<std::string>& words) {
    for (words.clear(); count > 0 && node.ok(); --count) words.emplace_back(node.Next());
  };
  std::vector<std::string> fields;
  std::vector<std::string> own;
  std::vector<std::string_view> words;
  node.NextInteger();  // The counts of live and of deleted entries.
  node.NextInteger();
  read_words(node.NextInteger(), fields);
  node.NextInteger();
  while (!node.done()) {
    const int64_t flags = node.NextInteger();
    const StreamId id{first.millis + node.NextInteger(), first.sequence + node.NextInteger()};
    const bool same = (flags & kHasNodesFields) != 0;
    read_words(same ? fields.size() : 2 * static_cast<uint64_t>(node.NextInteger()), own);
    node.NextInteger();
    if (!node.ok() || (flags & kDeleted) != 0) continue;
    if (id <= std::exchange(last_entry_, id) || own.empty())
      return in_.Fail("a stream's entries are damaged");
    words.clear();
    for (size_t i = 0; i < own.size(); ++i) {
      if (same) words.push_back(fields[i]);
      words.push_back(own[i]);
    }
    for (const std::string_view word : words) entry_bytes_ += word.size();
    if (entry_bytes_ > kMaxExpansion * in_.offset()) return in_.Fail("a stream's field names are too long");
    ++length_;
    if (stream != nullptr) stream->Append(id, words);
  }
  if (!node.ok()) in_.Fail("a stream's node is damaged");
}

void StreamReader::ReadHistory(Stream* stream) {
  const uint64_t length = in_.Length();
  const StreamId last_id = ReadId(in_);
  StreamId max_deleted_id;
  uint64_t entries_added = length;
  if (tag_ >= Tag::kStream2) {
    ReadId(in_);  // The first entry's.
    max_deleted_id = ReadId(in_);
    entries_added = in_.Length();
  }
  if (length != length_ || last_id < last_entry_) in_.Fail("a stream's history does not fit its entries");
  if (stream != nullptr && in_.ok()) stream->SetHistory(last_id, entries_added, max_deleted_id);
}

void StreamReader::ReadGroup(const std::string& name, Stream* stream) {
  const StreamId last_id = ReadId(in_);
  auto entries_read = static_cast<int64_t>(tag_ >= Tag::kStream2 ? in_.Length() : StreamGroup::kUnknown);
  if (entries_read < StreamGroup::kUnknown) in_.Fail("a group has read a negative number of entries");

  struct Pending {
    Deadline delivered_at;
    int64_t deliveries;
    const std::string* owner = nullptr;
    bool placed = false;
  };
  std::map<StreamId, Pending> pending;
  Repeat(in_, [&] {
    const StreamId id = ReadRawId(in_);
    const Pending entry{in_.Fixed<Deadline>(), static_cast<int64_t>(in_.Length())};
    if (entry.delivered_at < 0 || entry.delivered_at == kNever || entry.deliveries < 0 ||
        !pending.emplace(id, entry).second) {
      in_.Fail("a pending entry is damaged");
    }
  });
  size_t placed = 0;
  const auto place = [&](const std::string* owner) {
    const StreamId id = ReadRawId(in_);
    const auto found = pending.find(id);
    if (found == pending.end() || std::exchange(found->second.placed, true)) {
      in_.Fail("a consumer holds an entry that is not pending for it");
    } else {
      found->second.owner = owner;
      ++placed;
    }
    return id;
  };
  std::map<std::string, StreamConsumer> consumers;
  Repeat(in_, [&] {
    const auto added = consumers.emplace(in_.String(), StreamConsumer());
    if (!added.second) in_.Fail("a group has two consumers of one name");
    StreamConsumer& consumer = added.first->second;
    consumer.name = added.first->first;
    consumer.record.seen_at = std::max<Deadline>(in_.Fixed<Deadline>(), 0);
    consumer.record.active_at = tag_ >= Tag::kStream3
                                    ? std::max(in_.Fixed<Deadline>(), StreamConsumer::kNeverActive)
                                    : consumer.record.seen_at;
    Repeat(in_, [&] { place(&added.first->first); });
  });
  std::vector<StreamId> released;
  if (tag_ >= Tag::kStream5) Repeat(in_, [&] { released.push_back(place(nullptr)); });
  if (placed != pending.size()) in_.Fail("a pending entry has no consumer");
  if (stream == nullptr || !in_.ok()) return;

  if (const auto counted = tag_ < Tag::kStream2 ? stream->CountAddedThrough(last_id) : std::nullopt) {
    entries_read = static_cast<int64_t>(*counted);
  }
  StreamGroup::Create(*stream, name, last_id, entries_read);
  StreamGroup group = *StreamGroup::Find(*stream, name);
  for (auto& [consumer_name, consumer] : consumers) group.RestoreConsumer(consumer);
  for (const auto& [id, entry] : pending) {
    if (entry.owner != nullptr)
      group.Assign(id, &consumers[*entry.owner], entry.delivered_at, entry.deliveries);
  }
  for (const StreamId id : released) group.Assign(id, nullptr, 0, pending.at(id).deliveries);
  group.Save();
}

void StreamReader::ReadReceipts(Stream* stream) {
  const uint64_t seconds = in_.Length();
  const uint64_t per_producer = in_.Length();
  if (seconds == 0 || per_producer == 0 || std::max(seconds, per_producer) > INT32_MAX) {
    in_.Fail("a stream's limits on receipts are out of range");
  }
  std::optional<StreamReceipts> receipts;
  if (stream != nullptr && in_.ok()) {
    receipts.emplace(*stream).Configure(static_cast<int64_t>(seconds), static_cast<int64_t>(per_producer));
  }
  Repeat(in_, [&] {
    const std::string producer(in_.String());
    Repeat(in_, [&] {
      const std::string name(in_.String());
      const StreamId id = ReadId(in_);
      if (receipts && in_.ok()) receipts->Add({producer, name}, id);
    });
  });
  const uint64_t added = in_.Length();
  const uint64_t duplicates = in_.Length();
  if (std::max(added, duplicates) > INT64_MAX / 2) in_.Fail("a stream's counts of receipts are out of range");
  if (receipts && in_.ok())
    receipts->RaiseCounts(static_cast<int64_t>(added), static_cast<int64_t>(duplicates));
}

Tag TagOfStream(const Collection& items) {
  Stream stream(items);
  bool is_newer = StreamReceipts(stream).state() != StreamReceipts::State();
  for (const StreamGroup& group : StreamGroup::All(stream)) is_newer |= group.CountReleased() > 0;
  return is_newer ? Tag::kStream5 : Tag::kStream3;
}

void WriteStream(const Collection& items, Tag tag, Output& out) {
  Stream stream(items);
  WriteEntries(stream, out);
  out.Length(stream.length());
  for (const StreamId id : {stream.header().last_id, stream.first_id(), stream.header().max_deleted_id})
    WriteId(id, out);
  out.Length(stream.header().entries_added);
  const std::vector<StreamGroup> groups = StreamGroup::All(stream);
  out.Length(groups.size());
  for (const StreamGroup& group : groups) WriteGroup(group, tag, out);
  if (tag < Tag::kStream4) return;
  out.Require(kRedis88);
  WriteReceipts(StreamReceipts(stream), out);
}

}  // namespace cairn::rdb
