// The arguments and replies that the stream commands share. Plain functions, for any worker.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string_view>

#include "absl/container/inlined_vector.h"
#include "core/commands/command.h"
#include "core/types/stream_group.h"

namespace cairn {

inline constexpr Error kInvalidStreamId("ERR Invalid stream ID specified as stream command argument");

using StreamIds = absl::InlinedVector<StreamId, 16>;

// "millis-sequence", or "millis" alone.
Result<StreamId> ToStreamId(std::string_view text, uint64_t default_sequence = 0);
Result<StreamIds> ToStreamIds(std::span<const std::string_view> texts);
// Also takes "-" and "+".
Result<StreamId> ToStreamBound(std::string_view text, uint64_t default_sequence = 0);
// Also take "(" before an id, which leaves it out.
Result<StreamId> ToRangeStart(std::string_view text);
Result<StreamRange> ToStreamRange(std::string_view start, std::string_view end);

// Takes KEEPREF, DELREF or ACKED, unless `rule` is set already.
bool TakeReferences(Args& args, std::optional<References>& rule);

Result<Stream> OpenExistingStream(Transaction& store, std::string_view key, Error if_missing = kNoSuchKey);
// Their NOGROUP errors differ: only the first blames the key too.
Result<StreamGroup> FindKeyAndGroup(Stream& stream, std::string_view name, std::string_view context = "");
Result<StreamGroup> FindGroup(Stream& stream, std::string_view name);

// An id's text, with no allocation.
class StreamIdText {
 public:
  explicit StreamIdText(StreamId id);

  std::string_view view() const { return {text_.data(), size_}; }

 private:
  static constexpr size_t kMaxDigits = 20;

  std::array<char, 2 * kMaxDigits + 1> text_;
  size_t size_;
};

inline void WriteId(StreamId id, Reply& reply) { reply.Bulk(StreamIdText(id).view()); }
inline void WriteCount(uint64_t count, Reply& reply) { reply.Integer(static_cast<int64_t>(count)); }
// The caller goes on to write `extras` more elements of the entry.
void WriteEntry(const StreamEntry& entry, Reply& reply, size_t extras = 0);
// An array of up to `limit` entries, from the end of the span that `direction` starts at.
void WriteEntries(const Stream& stream, ItemSpan span, size_t limit, Reply& reply,
                  Direction direction = Direction::kForward);

// A count of deliveries stops at its largest value.
inline int64_t OneMoreDelivery(int64_t deliveries) { return deliveries + (deliveries < INT64_MAX ? 1 : 0); }

}  // namespace cairn
