#include "core/server/scratch.h"

namespace cairn {

resp::RequestParser::Outcome Scratch::Fill(std::string_view input, size_t most, resp::RequestParser& parser,
                                           const resp::RequestLimits& limits, const Dispatcher& dispatcher,
                                           Session& session) {
  using Parsed = resp::RequestParser::Outcome;
  Transaction& transaction = session.store();
  Store& store = transaction.store();
  const bool shared = transaction.locks().shared();
  const Reclaimer::Guard guard(store.reclaimer(), transaction.worker());
  const Keyspace* const keyspace =
      dispatcher.may_touch_store() ? session.space()->keyspace(session.db()) : nullptr;

  struct Probe {
    uint64_t table;
    uint64_t hash;
  };
  std::array<Probe, kBatch> probes;
  size_t probe_count = 0;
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
    const Request& request = requests_[size] = argv.empty() ? Request() : dispatcher.Prepare(argv);
    if (request.key_hash == 0 || keyspace == nullptr) continue;
    const Table table = keyspace->TableFor(request.key_hash);
    table.PrefetchBucket(request.key_hash);
    if (shared) __builtin_prefetch(&store.partition(PartitionOf(request.key_hash)), 1);
    probes[probe_count++] = {table.bits(), request.key_hash};
  }
  starts_[size] = input.data();
  size_ = size;
  for (size_t i = 0; i < probe_count; ++i) Table(probes[i].table).PrefetchEntry(probes[i].hash);
  return parsed;
}

}  // namespace cairn
