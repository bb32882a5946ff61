#include "core/engine/scrubber.h"

#include <glog/logging.h>

namespace cairn {
namespace {

// About 10 MB a second.
constexpr int64_t kBytesPerTick = 1 << 20;
constexpr int64_t kBytesPerStep = 32 << 10;
// A server that restarts often is still checked.
constexpr std::chrono::minutes kLongestFirstWait(10);

}  // namespace

void Scrubber::Tick(Workplace&) {
  allowance_ = std::min(allowance_, int64_t{0}) + kBytesPerTick;
  if (checks_chunks_.exchange(false)) storage_.blob_thread().Post([this] { CheckSomeChunks(); });
  io::Duration interval = std::chrono::seconds(interval_seconds_);
  if (stats_.rounds.value() == 0) interval = std::min<io::Duration>(interval, kLongestFirstWait);
  if (in_round_ || interval == io::Duration::zero() || clock_.Steady() - last_start_ < interval) return;
  last_start_ = clock_.Steady();
  in_round_ = true;
  // A checkpoint makes the log before it unneeded, which is cheaper than reading that.
  const CheckpointStats last = checkpointer_.stats();
  if (last.completed == 0 || storage_.log().written_bytes() > last.log_bytes + 2 * persistence::kBlockSize) {
    checkpointer_.Request();
  } else {
    checks_chunks_ = true;
  }
}

bool Scrubber::Step(Workplace& place) {
  if (!in_round_ || allowance_ <= 0 || !StepRound(place)) return false;
  allowance_ -= kBytesPerStep;
  return true;
}

PageRound::Want Scrubber::WantOf(Address, bool) { return Want::kCopyOnDisk; }

void Scrubber::Handle(PageRef& held, const absl::StatusOr<PageRef>& read) {
  allowance_ -= static_cast<int64_t>(std::max(held.address().size(), persistence::kBlockSize));
  if (read.ok()) return;
  LOG(ERROR) << read.status().message()
             << (held.cold() ? "; a value is lost" : "; the value is written anew from memory");
  if (held.cold()) return void(++stats_.lost);
  held.page()->set_address(storage_.pages().Append(held.page()->bytes()));
  ++stats_.mended;
  checkpointer_.Request();
}

void Scrubber::EndRound() {
  in_round_ = false;
  stats_.rounds.Add();
}

void Scrubber::CheckSomeChunks() {
  const std::vector<Address>& chunks = storage_.latest_checkpoint().chunks;
  for (int64_t left = kBytesPerTick; left > 0 && next_chunk_ < chunks.size(); ++next_chunk_) {
    left -= static_cast<int64_t>(chunks[next_chunk_].size());
    const absl::Status status = storage_.StartRead(chunks[next_chunk_]).ReadAndFinish().status();
    if (status.ok()) continue;
    LOG(ERROR) << status.message() << "; a new checkpoint replaces it";
    ++stats_.mended;
    checkpointer_.Request();
    next_chunk_ = chunks.size();
  }
  next_chunk_ < chunks.size() ? void(checks_chunks_ = true) : void(next_chunk_ = 0);
}

}  // namespace cairn
