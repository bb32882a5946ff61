#include "core/types/stream_receipts.h"

#include <algorithm>
#include <vector>

namespace cairn {
namespace {

using Section = StreamSection;

// More than one, so that clearing outruns adding.
constexpr size_t kClearedPerReceipt = 4;
constexpr size_t kProducerOffset = 1 + sizeof(uint64_t);

StreamKey StateKey() { return StreamKey(Section::kHeader, std::string_view("r")); }

StreamKey KeyOf(const StreamReceipts::Message& message) {
  return StreamKey(Section::kReceipts, message.producer.size(), message.producer, message.name);
}

template <typename... Serial>
StreamKey ProducerKey(std::string_view producer, Serial... serial) {
  return StreamKey(Section::kReceiptsByProducer, producer.size(), producer, serial...);
}

std::string_view ProducerIn(std::string_view key) { return key.substr(kProducerOffset, KeyWord(key, 1)); }

// An age key's two numbers sort as an id's do.
ItemSpan AddedIn(const Collection& items, uint64_t first_time, uint64_t last_time) {
  return StreamKey(Section::kReceiptsByAge).SpanIn(items, {{first_time, 0}, {last_time, UINT64_MAX}});
}

}  // namespace

StreamReceipts::StreamReceipts(Stream& stream)
    : stream_(stream), items_(stream.items()), state_(StateKey().Load<State>(items_).value_or(State())) {}

uint64_t StreamReceipts::oldest_live_time() const {
  return std::max<int64_t>(stream_.now() - state_.seconds * 1000, 0) + 1;
}

std::optional<StreamId> StreamReceipts::Find(const Message& message) const {
  const auto receipt = KeyOf(message).Load<Receipt>(items_);
  if (!receipt || !IsLive(receipt->added_at)) return std::nullopt;
  return receipt->id;
}

size_t StreamReceipts::CountLive() const { return AddedIn(items_, oldest_live_time(), UINT64_MAX).count; }

size_t StreamReceipts::CountProducers() const {
  const ItemSpan all = StreamKey(Section::kReceiptsByProducer).SpanIn(items_);
  size_t count = 0;
  for (size_t at = all.first; at < all.first + all.count;) {
    at += ProducerKey(ProducerIn(items_.At(at).key)).SpanIn(items_).count;
    const std::string newest(items_.At(at - 1).value);
    if (IsLive(io::Load<Receipt>(items_.Find(newest)->value.data()).added_at)) ++count;
  }
  return count;
}

void StreamReceipts::ForEachLive(absl::FunctionRef<void(const Message&, StreamId)> visit) const {
  const ItemSpan live = AddedIn(items_, oldest_live_time(), UINT64_MAX);
  for (size_t i = 0; i < live.count; ++i) {
    const std::string key(items_.At(live.first + i).value);
    const std::string_view producer = ProducerIn(key);
    visit({producer, std::string_view(key).substr(kProducerOffset + producer.size())},
          io::Load<Receipt>(items_.Find(key)->value.data()).id);
  }
}

void StreamReceipts::RaiseCounts(int64_t added, int64_t duplicates) {
  if (added <= state_.added && duplicates <= state_.duplicates) return;
  state_.added = std::max(state_.added, added);
  state_.duplicates = std::max(state_.duplicates, duplicates);
  Save();
}

void StreamReceipts::Configure(int64_t seconds, int64_t per_producer) {
  if (seconds == state_.seconds && per_producer == state_.per_producer) return;
  for (const Section section : {Section::kReceipts, Section::kReceiptsByProducer, Section::kReceiptsByAge}) {
    StreamKey(section).EraseAllIn(items_);
  }
  state_.seconds = seconds;
  state_.per_producer = per_producer;
  Save();
}

void StreamReceipts::Add(const Message& message, StreamId id) {
  const StreamKey key = KeyOf(message);
  Forget(std::string(key.view()));
  ForgetFirst(AddedIn(items_, 0, oldest_live_time() - 1), kClearedPerReceipt);
  const ItemSpan own = ProducerKey(message.producer).SpanIn(items_);
  if (own.count >= static_cast<size_t>(state_.per_producer)) ForgetFirst(own, 1);

  const Receipt receipt{id, static_cast<uint64_t>(stream_.now()), static_cast<uint64_t>(++state_.added)};
  key.Store(items_, receipt);
  items_.Put({ProducerKey(message.producer, receipt.serial).view(), key.view()});
  items_.Put({StreamKey(Section::kReceiptsByAge, receipt.added_at, receipt.serial).view(), key.view()});
  Save();
}

void StreamReceipts::CountDuplicate() {
  ++state_.duplicates;
  Save();
}

void StreamReceipts::Forget(const std::string& key) {
  const std::optional<Item> item = items_.Find(key);
  if (!item) return;
  const auto receipt = io::Load<Receipt>(item->value.data());
  items_.Erase(ProducerKey(ProducerIn(key), receipt.serial).view());
  items_.Erase(StreamKey(Section::kReceiptsByAge, receipt.added_at, receipt.serial).view());
  items_.Erase(key);
}

void StreamReceipts::ForgetFirst(ItemSpan index, size_t count) {
  std::vector<std::string> keys;
  WalkSpan(items_, index, count, [&](const Item& item) { keys.emplace_back(item.value); });
  for (const std::string& key : keys) Forget(key);
}

void StreamReceipts::Save() { StateKey().Store(items_, state_); }

}  // namespace cairn
