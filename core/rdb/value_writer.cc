#include "core/rdb/value_writer.h"

#include "core/rdb/stream_codec.h"
#include "core/rdb/vector_set_codec.h"
#include "core/types/sorted_set.h"

namespace cairn::rdb {
namespace {

Tag TagOf(const Key& key) {
  const Collection items(key, key.type());
  switch (key.type()) {
    case Type::kString: return Tag::kString;
    case Type::kList: return Tag::kList;
    case Type::kSet: return Tag::kSet;
    case Type::kHash: return items.earliest_deadline() == kNever ? Tag::kHash : Tag::kHashWithDeadlines;
    case Type::kSortedSet: return Tag::kSortedSet;
    case Type::kVectorSet: return Tag::kModule;
    default: return TagOfStream(items);
  }
}

void WriteItems(const Collection& items, Tag tag, Output& out) {
  const Deadline earliest = items.earliest_deadline();
  if (tag == Tag::kHashWithDeadlines) {
    out.Require(kRedis74);
    out.Fixed(earliest);
  }
  out.Length(items.size());
  items.ForEach([&](const Item& item) {
    if (tag == Tag::kHashWithDeadlines)
      out.Length(item.deadline == kNever ? 0 : item.deadline - earliest + 1);
    if (tag != Tag::kList) out.String(item.key);
    if (tag == Tag::kSortedSet) return out.Fixed(ScoreOf(item));
    if (tag != Tag::kSet) out.String(item.value);
  });
}

}  // namespace

bool CanHold(const Key& key) {
  return key.type() == Type::kVectorSet ? CanWriteVectorSet(key) : key.type() <= Type::kStream;
}

void WriteValue(const Key& key, std::optional<std::string_view> name, Output& out) {
  const Tag tag = TagOf(key);
  out.Fixed(tag);
  if (name) out.String(*name);
  const Collection items(key, key.type());
  if (key.type() == Type::kString) {
    out.String(key.Bytes());
  } else if (key.type() == Type::kVectorSet) {
    WriteVectorSet(key, out);
  } else {
    key.type() == Type::kStream ? WriteStream(items, tag, out) : WriteItems(items, tag, out);
  }
}

}  // namespace cairn::rdb
