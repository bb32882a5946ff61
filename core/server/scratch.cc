#include "core/server/scratch.h"

namespace cairn {
namespace {

// Look-ups in progress. Each reads its bucket a few requests after asking for it, when it has arrived.
class Probes {
 public:
  void Add(Table table, uint64_t hash) {
    const size_t home = table.HomeOf(hash);
    __builtin_prefetch(table.buckets() + home, 1);
    queue_[end_++] = {table.bits(), hash, home};
    while (end_ - next_ > kInFlight) Advance();
  }
  void Finish() {
    while (next_ != end_) Advance();
  }

 private:
  static constexpr size_t kInFlight = 10;
  // Keys that lie beyond their home come round again, this often in all.
  static constexpr size_t kMaxRepeats = Scratch::kBatch;

  struct Probe {
    uint64_t table;
    uint64_t hash;
    size_t bucket;
  };

  void Advance() {
    Probe probe = queue_[next_++];
    if (!Table(probe.table).PrefetchEntry(probe.hash, probe.bucket) && ++repeats_ <= kMaxRepeats)
      queue_[end_++] = probe;
  }

  std::array<Probe, Scratch::kBatch + kMaxRepeats> queue_;
  size_t next_ = 0;
  size_t end_ = 0;
  size_t repeats_ = 0;
};

}  // namespace

resp::RequestParser::Outcome Scratch::Fill(std::string_view input, size_t most, resp::RequestParser& parser,
                                           const resp::RequestLimits& limits, const Dispatcher& dispatcher,
                                           Session& session) {
  using Parsed = resp::RequestParser::Outcome;
  Transaction& transaction = session.store();
  Store& store = transaction.store();
  const Reclaimer::Guard guard(store.reclaimer(), transaction.worker());
  const Keyspace* const keyspace =
      dispatcher.may_touch_store() ? session.space()->keyspace(session.db()) : nullptr;

  Probes probes;
  size_t size = 0;
  Parsed parsed = Parsed::kRequest;
  arguments_.Clear();
  const std::string_view* base = arguments_.Slice(0, 0).data();
  for (; size < most && !input.empty(); ++size) {
    starts_[size] = input.data();
    const size_t first = arguments_.size();
    parsed = parser.Parse(input, limits, arguments_);
    if (const std::string_view* moved = arguments_.Slice(0, 0).data(); moved != base) [[unlikely]] {
      for (size_t i = 0, at = 0; i < size; at += requests_[i++].argv.size()) {
        requests_[i].argv = arguments_.Slice(at, requests_[i].argv.size());
      }
      base = moved;
    }
    if (parsed != Parsed::kRequest) break;
    const Argv argv = arguments_.Slice(first, arguments_.size() - first);
    Request& request = requests_[size];
    argv.empty() ? void(request = {}) : dispatcher.Prepare(argv, request);
    if (request.key_hash == 0 || keyspace == nullptr) continue;
    probes.Add(keyspace->TableFor(request.key_hash), request.key_hash);
  }
  starts_[size] = input.data();
  size_ = size;
  probes.Finish();
  return parsed;
}

}  // namespace cairn
