// MEMORY.
#include <fmt/core.h>

#include "core/commands/reply_fields.h"
#include "core/introspection/families.h"
#include "core/introspection/statistics.h"
#include "core/pages/memory.h"
#include "core/server/server.h"
#include "core/server/worker.h"
#include "core/store/key.h"

namespace cairn {
namespace {

using namespace command_flag;

constexpr int64_t kDefaultSamples = 5;

uint64_t BytesOf(const PageRef& page) {
  return page.resident() ? AllocationSize(sizeof(Page) + page.page()->bytes().size()) : 0;
}

// From its first `samples` leaves, or with 0 from all of them.
uint64_t BytesOf(Tree& tree, int64_t samples) {
  double bytes = 0;
  const size_t items = tree.VisitLeaves(0, [&](const LeafSummary&, PageRef& page) {
    bytes += static_cast<double>(sizeof(LeafSummary) + BytesOf(page));
    return --samples != 0;
  });
  return static_cast<uint64_t>(bytes * static_cast<double>(tree.size()) /
                               static_cast<double>(std::max<size_t>(items, 1)));
}

Status UsageOfKey(Args args, Transaction& store, Reply& reply) {
  const std::string_view name = args.Next();
  int64_t samples = kDefaultSamples;
  while (!args.empty()) {
    if (!args.Take("SAMPLES", 1)) return kSyntaxError;
    samples = TRY(args.Int64());
    if (samples < 0) return kSyntaxError;
  }
  const Entry* const entry = store.OpenIn(store.db(), name).entry();
  if (entry == nullptr) {
    reply.Null();
    return {};
  }
  uint64_t bytes = sizeof(Slot) + entry->allocation_size();
  if (entry->paged()) bytes += BytesOf(entry->SharePage());
  if (entry->form() == Entry::Form::kTree) {
    Trees& trees = entry->trees();
    bytes +=
        sizeof trees + BytesOf(trees.items, samples) + (trees.by_name ? BytesOf(*trees.by_name, samples) : 0);
  }
  reply.Integer(static_cast<int64_t>(bytes));
  return {};
}

Statistics::Memory Measure(Session& session) {
  return session.server().feature<Statistics>().MeasureMemory();
}

double Ratio(uint64_t part, uint64_t whole) {
  return static_cast<double>(part) / static_cast<double>(std::max<uint64_t>(whole, 1));
}

Status Stats(Args, Session& session, Reply& reply) {
  const Statistics::Memory memory = Measure(session);
  const uint64_t data = std::min<uint64_t>(DataBytes(), memory.allocated);
  const uint64_t keys = std::max<int64_t>(session.store().store().usage().keys, 0);
  const std::pair<std::string_view, uint64_t> counts[] = {
      {"peak.allocated", memory.peak},
      {"total.allocated", memory.allocated},
      {"startup.allocated", memory.at_start},
      {"overhead.total", memory.allocated - data},
      {"keys.count", keys},
      {"keys.bytes-per-key", keys == 0 ? 0 : data / keys},
      {"dataset.bytes", data},
      {"allocator.allocated", memory.allocated},
      {"allocator.active", memory.active},
      {"allocator-fragmentation.bytes", memory.active - memory.allocated},
      {"fragmentation.bytes", memory.resident - memory.allocated}};
  const std::pair<std::string_view, double> ratios[] = {
      {"dataset.percentage", 100 * Ratio(data, memory.allocated)},
      {"peak.percentage", 100 * Ratio(memory.allocated, memory.peak)},
      {"allocator-fragmentation.ratio", Ratio(memory.active, memory.allocated)},
      {"fragmentation", Ratio(memory.resident, memory.allocated)}};
  reply.Map(std::size(counts) + std::size(ratios));
  for (const auto& [name, count] : counts) WriteField(name, count, reply);
  for (const auto& [name, ratio] : ratios) {
    reply.Bulk(name);
    reply.Double(ratio);
  }
  return {};
}

Status Doctor(Args, Session& session, Reply& reply) {
  static constexpr uint64_t kNotableBytes = 64 << 20;
  const Statistics::Memory memory = Measure(session);
  const auto far_above = [](uint64_t more, uint64_t less) {
    return more > less + std::max(less / 2, kNotableBytes);
  };
  std::string text;
  if (far_above(memory.active, memory.allocated)) {
    text +=
        fmt::format("{} MB are holes in the allocator's slabs.\n", (memory.active - memory.allocated) >> 20);
  }
  if (far_above(memory.resident, memory.active)) {
    text += fmt::format("{} MB are resident but not in use. Try MEMORY PURGE.\n",
                        (memory.resident - memory.active) >> 20);
  }
  if (session.store().store().memory_is_short()) text += "The data fills maxmemory.\n";
  reply.Verbatim(text.empty() ? "Nothing is amiss.\n" : text);
  return {};
}

Status Purge(Args, Session&, Reply& reply) {
  ReleaseFreeMemory();
  reply.Ok();
  return {};
}

Status AllocatorStats(Args, Session&, Reply& reply) {
  reply.Verbatim(DescribeAllocator());
  return {};
}

constexpr Command kCommands[] = {
    {.name = "memory|usage",
     .arity = -3,
     .flags = kReadOnly | kNameOnly,
     .keys = {Keys::At(2, key_flag::kRO)},
     .run = UsageOfKey,
     .syntax = "key [SAMPLES count]",
     .summary = "Estimates the memory that a key takes, without what lies only on disk."},
    {.name = "memory|stats",
     .arity = 2,
     .run = Handler::WholeServer(Stats),
     .summary = "Shows where the memory goes."},
    {.name = "memory|doctor",
     .arity = 2,
     .run = Handler::WholeServer(Doctor),
     .summary = "Says in words whether memory is short or wasted."},
    {.name = "memory|purge",
     .arity = 2,
     .run = Handler::WholeServer(Purge),
     .summary = "Gives free memory back to the kernel."},
    {.name = "memory|malloc-stats",
     .arity = 2,
     .run = Handler::WholeServer(AllocatorStats),
     .summary = "Gives the allocator's own report."},
};

}  // namespace

Family MemoryCommands() { return {"server", 0, kCommands}; }

}  // namespace cairn
