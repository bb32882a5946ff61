// The longest common subsequence of two strings.
#include <algorithm>
#include <string>
#include <vector>

#include "core/commands/families.h"
#include "core/types/string.h"

namespace cairn {
namespace {

using namespace command_flag;
using namespace key_flag;

// Redis's bound on its table, which here bounds the time.
constexpr size_t kMaxCells = kMaxStringBytes / sizeof(uint32_t);

// Bytes of the subsequence that are adjacent in both strings.
struct Run {
  size_t in_a = 0;
  size_t in_b = 0;
  size_t size = 0;
};

// From the last run to the first.
std::vector<Run> CommonRuns(std::string_view a, std::string_view b) {
  // The way back needs one bit for each pair of prefixes, and the lengths need only one row.
  std::vector<bool> shortens_a(a.size() * b.size());
  std::vector<uint32_t> lengths(b.size() + 1);
  for (size_t i = 0; i < a.size(); ++i) {
    uint32_t diagonal = 0;
    for (size_t j = 0; j < b.size(); ++j) {
      const uint32_t above = lengths[j + 1];
      shortens_a[i * b.size() + j] = above > lengths[j];
      lengths[j + 1] = a[i] == b[j] ? diagonal + 1 : std::max(above, lengths[j]);
      diagonal = above;
    }
  }
  std::vector<Run> runs;
  for (size_t i = a.size(), j = b.size(); i > 0 && j > 0;) {
    size_t size = 0;
    for (; i > 0 && j > 0 && a[i - 1] == b[j - 1]; --i, --j) ++size;
    if (size > 0) {
      runs.push_back({i, j, size});
    } else {
      --(shortens_a[(i - 1) * b.size() + j - 1] ? i : j);
    }
  }
  return runs;
}

void ReplyWithRuns(const std::vector<Run>& runs, bool with_sizes, Reply& reply) {
  reply.Array(runs.size());
  for (const Run& run : runs) {
    reply.Array(with_sizes ? 3 : 2);
    for (const size_t first : {run.in_a, run.in_b}) {
      reply.Array(2);
      reply.Integer(static_cast<int64_t>(first));
      reply.Integer(static_cast<int64_t>(first + run.size - 1));
    }
    if (with_sizes) reply.Integer(static_cast<int64_t>(run.size));
  }
}

Status Lcs(Args args, Transaction& store, Reply& reply) {
  const Key a = store.Open(args.Next());
  const Key b = store.Open(args.Next());
  if (a.IsOtherThan(Type::kString) || b.IsOtherThan(Type::kString)) {
    return Error("ERR The specified keys must contain string values");
  }
  bool wants_length = false;
  bool wants_runs = false;
  bool with_sizes = false;
  size_t min_size = 0;
  while (!args.empty()) {
    if (args.Take("LEN")) {
      wants_length = true;
    } else if (args.Take("IDX")) {
      wants_runs = true;
    } else if (args.Take("WITHMATCHLEN")) {
      with_sizes = true;
    } else if (args.Take("MINMATCHLEN", 1)) {
      min_size = std::max<int64_t>(TRY(args.Int64()), 0);
    } else {
      return kSyntaxError;
    }
  }
  if (wants_length && wants_runs)
    return Error("ERR If you want both the length and indexes, please just use IDX.");
  if ((StringSize(a) + 1) * (StringSize(b) + 1) > kMaxCells) {
    return Error("ERR Insufficient memory, transient memory for LCS exceeds proto-max-bulk-len");
  }

  std::vector<Run> runs = CommonRuns(a.Bytes(), b.Bytes());
  std::string common;
  for (auto run = runs.rbegin(); run != runs.rend(); ++run) common += a.Bytes().substr(run->in_a, run->size);
  if (wants_runs) {
    std::erase_if(runs, [&](const Run& run) { return run.size < min_size; });
    reply.Map(2);
    reply.Bulk("matches");
    ReplyWithRuns(runs, with_sizes, reply);
    reply.Bulk("len");
  }
  wants_length || wants_runs ? reply.Integer(static_cast<int64_t>(common.size())) : reply.Bulk(common);
  return {};
}

constexpr Command kCommands[] = {
    {.name = "lcs",
     .arity = -3,
     .flags = kReadOnly,
     .keys = {Keys::Range(1, 1, 1, kRO | kAccess)},
     .run = Lcs,
     .syntax = "key1 key2 [LEN] [IDX] [MINMATCHLEN min-match-len] [WITHMATCHLEN]",
     .summary = "Finds the longest subsequence that two strings share."},
};

}  // namespace

Family LcsCommand() { return {"string", category::kString, kCommands}; }

}  // namespace cairn
