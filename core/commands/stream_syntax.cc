#include "core/commands/stream_syntax.h"

#include <algorithm>
#include <charconv>

#include "core/commands/text.h"

namespace cairn {
namespace {

constexpr size_t kMaxIdBytes = 127;

// As strtoull() reads it, except that a negative 64-bit integer is refused.
Result<uint64_t> ToIdPart(std::string_view text) {
  if (resp::ParseInteger(text).value_or(0) < 0) return kInvalidStreamId;
  text.remove_prefix(std::min(text.find_first_not_of(" \t\n\v\f\r"), text.size()));
  const bool negated = text.starts_with('-');
  if (negated || text.starts_with('+')) text.remove_prefix(1);
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end()) return kInvalidStreamId;
  return negated ? -value : value;
}

bool IsExclusive(std::string_view bound) { return bound.size() > 1 && bound.front() == '('; }

}  // namespace

Result<StreamId> ToStreamId(std::string_view text, uint64_t default_sequence) {
  if (text.size() > kMaxIdBytes) return kInvalidStreamId;
  text = UpToNul(text);
  const size_t dash = text.find('-');
  StreamId id{TRY(ToIdPart(text.substr(0, dash))), default_sequence};
  if (dash != std::string_view::npos) id.sequence = TRY(ToIdPart(text.substr(dash + 1)));
  return id;
}

Result<StreamIds> ToStreamIds(std::span<const std::string_view> texts) {
  StreamIds ids;
  for (const std::string_view text : texts) ids.push_back(TRY(ToStreamId(text)));
  return ids;
}

Result<StreamId> ToStreamBound(std::string_view text, uint64_t default_sequence) {
  if (text == "-") return StreamId();
  if (text == "+") return StreamId::Max();
  return ToStreamId(text, default_sequence);
}

Result<StreamId> ToRangeStart(std::string_view text) {
  if (!IsExclusive(text)) return ToStreamBound(text);
  const std::optional<StreamId> first = TRY(ToStreamId(text.substr(1))).Next();
  if (!first) return Error("ERR invalid start ID for the interval");
  return *first;
}

Result<StreamRange> ToStreamRange(std::string_view start, std::string_view end) {
  const StreamId first = TRY(ToRangeStart(start));
  std::optional<StreamId> last;
  if (IsExclusive(end)) {
    last = TRY(ToStreamId(end.substr(1), UINT64_MAX)).Previous();
  } else {
    last = TRY(ToStreamBound(end, UINT64_MAX));
  }
  if (!last) return Error("ERR invalid end ID for the interval");
  return StreamRange{first, *last};
}

bool TakeReferences(Args& args, std::optional<References>& rule) {
  if (rule) return false;
  if (args.Take("KEEPREF")) {
    rule = References::kKeep;
  } else if (args.Take("DELREF")) {
    rule = References::kDelete;
  } else if (args.Take("ACKED")) {
    rule = References::kRespect;
  }
  return rule.has_value();
}

Result<Stream> OpenExistingStream(Transaction& store, std::string_view key, Error if_missing) {
  const Stream stream = TRY(Stream::Open(store, key));
  if (!stream.exists()) return if_missing;
  return stream;
}

Result<StreamGroup> FindKeyAndGroup(Stream& stream, std::string_view name, std::string_view context) {
  if (std::optional<StreamGroup> group = StreamGroup::Find(stream, name)) return std::move(*group);
  return Error::Format("NOGROUP No such key '{}' or consumer group '{}'{}",
                       UpToNul(stream.items().key().name()), UpToNul(name), context);
}

Result<StreamGroup> FindGroup(Stream& stream, std::string_view name) {
  if (std::optional<StreamGroup> group = StreamGroup::Find(stream, name)) return std::move(*group);
  return Error::Format("NOGROUP No such consumer group '{}' for key name '{}'", UpToNul(name),
                       UpToNul(stream.items().key().name()));
}

StreamIdText::StreamIdText(StreamId id) {
  char* at = std::to_chars(text_.data(), text_.data() + kMaxDigits, id.millis).ptr;
  *at++ = '-';
  size_ = std::to_chars(at, at + kMaxDigits, id.sequence).ptr - text_.data();
}

void WriteEntry(const StreamEntry& entry, Reply& reply, size_t extras) {
  reply.Array(2 + extras);
  WriteId(entry.id(), reply);
  reply.Array(entry.word_count());
  entry.ForEachWord([&](std::string_view word) { reply.Bulk(word); });
}

void WriteEntries(const Stream& stream, ItemSpan span, size_t limit, Reply& reply, Direction direction) {
  const size_t count = std::min(span.count, limit);
  reply.Array(count);
  const size_t first = direction == Direction::kForward ? span.first : span.first + span.count - 1;
  stream.items().Walk(first, count, direction, [&](const Item& item) {
    WriteEntry(StreamEntry(item), reply);
    return !reply.overflowed();
  });
}

}  // namespace cairn
