// What lets a producer repeat an XADD safely: a receipt gives the entry that a message became.
// It belongs to the worker whose transaction opened the stream.
//
// Invariant: each receipt has one item by message, one by producer and one by age. A receipt counts
// until its time is up; later ones clear it away, a few at a time.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/types/stream.h"

namespace cairn {

class StreamReceipts {
 public:
  struct Message {
    std::string_view producer;
    std::string_view name;
  };
  struct State {
    int64_t seconds = 100;
    int64_t per_producer = 100;
    int64_t added = 0;
    int64_t duplicates = 0;

    bool operator==(const State&) const = default;
  };

  explicit StreamReceipts(Stream& stream);

  const State& state() const { return state_; }
  std::optional<StreamId> Find(const Message& message) const;
  size_t CountLive() const;
  size_t CountProducers() const;
  // Oldest first.
  void ForEachLive(absl::FunctionRef<void(const Message&, StreamId)> visit) const;

  // The stream exists. A change of either limit forgets every receipt.
  void Configure(int64_t seconds, int64_t per_producer);
  // The message has no live receipt.
  void Add(const Message& message, StreamId id);
  void CountDuplicate();
  void RaiseCounts(int64_t added, int64_t duplicates);

 private:
  struct Receipt {
    StreamId id;
    uint64_t added_at = 0;
    uint64_t serial = 0;
  };

  bool IsLive(uint64_t added_at) const { return added_at >= oldest_live_time(); }
  uint64_t oldest_live_time() const;
  // `key` is the one by message. An index holds such keys as its values.
  void Forget(const std::string& key);
  void ForgetFirst(ItemSpan index, size_t count);
  void Save();

  Stream& stream_;
  Collection& items_;
  State state_;
};

}  // namespace cairn
