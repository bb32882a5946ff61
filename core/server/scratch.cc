#include "core/server/scratch.h"

namespace cairn {
namespace {

// Look-ups in progress. Each reads its bucket a few requests after asking for it, when it has arrived.
class Probes {
 public:
  [[gnu::always_inline]] void Add(Table table, uint64_t hash) {
    const size_t home = table.HomeOf(hash);
    // Not for writing: most commands leave the line as it is, and workers then share it.
    __builtin_prefetch(table.buckets() + home);
    Push({table.bits(), hash, static_cast<uint32_t>(home), 0});
    while (end_ - next_ > kInFlight) Advance();
  }
  void Finish() {
    while (next_ != end_) Advance();
  }

 private:
  static constexpr size_t kInFlight = 10;
  // A key that lies beyond its home comes round again, this often at most.
  static constexpr size_t kMaxRepeats = 3;

  struct Probe {
    uint64_t table;
    uint64_t hash;
    uint32_t bucket;
    uint32_t repeats;
  };

  void Push(const Probe& probe) { queue_[end_++ % queue_.size()] = probe; }
  void Advance() {
    const Probe probe = queue_[next_++ % queue_.size()];
    size_t bucket = probe.bucket;
    if (!Table(probe.table).PrefetchEntry(probe.hash, bucket) && probe.repeats < kMaxRepeats)
      Push({probe.table, probe.hash, static_cast<uint32_t>(bucket), probe.repeats + 1});
  }

  std::array<Probe, std::bit_ceil(kInFlight + 1)> queue_;
  size_t next_ = 0;
  size_t end_ = 0;
};

// More would push the first ones out of the cache before their command runs.
constexpr size_t kMostKeysOfBatch = 2048;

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
  size_t other_keys = 0;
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
    if (!request.valid || keyspace == nullptr) continue;
    if (request.command->single_key) [[likely]] {
      probes.Add(keyspace->TableFor(request.key_hash), request.key_hash);
    } else if (request.command->has_keys()) {
      request.command->ForEachKey(argv, [&](size_t index, KeyFlags) {
        if (++other_keys > kMostKeysOfBatch) return;
        const uint64_t hash = store.Hash(request.argv[index]).hash;
        probes.Add(keyspace->TableFor(hash), hash);
      });
    }
  }
  starts_[size] = input.data();
  size_ = size;
  probes.Finish();
  return parsed;
}

}  // namespace cairn
