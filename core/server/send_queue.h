// One connection's replies, between being written and being sent.
//
// Invariant: replies leave in order, and none before the log has acknowledged the group that it
// needs. Only the connection's worker uses it.
#pragma once

#include <sys/uio.h>

#include <span>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "core/store/partition.h"
#include "resp/reply.h"

namespace cairn {

// A worker's spare buffers, so that an idle connection holds none and a busy one allocates none.
class OutputPool {
 public:
  resp::Output Take();
  void Give(resp::Output output);

 private:
  std::vector<resp::Output> spare_;
};

class SendQueue {
 public:
  bool empty() const { return chunks_.empty(); }
  // The memory that it keeps alive.
  size_t bytes() const { return bytes_; }
  size_t chunks() const { return chunks_.size(); }
  GroupNumber needed_group() const { return chunks_.front().group; }

  void Push(resp::Output output, GroupNumber group);
  // Adds to the last chunk, unless the kernel may be reading that.
  void Append(std::string_view bytes, GroupNumber group, OutputPool& pool);

  // As Connection::FailReplies(). Returns whether it dropped any.
  bool DropWaiting(GroupNumber released, GroupNumber overdue);

  // Fills `pieces` with the next bytes that may leave, and returns how many it used.
  size_t Gather(GroupNumber acknowledged, std::span<iovec> pieces);
  void Sent(size_t bytes, OutputPool& pool);

 private:
  struct Chunk {
    resp::Output output;
    GroupNumber group = 0;
    bool gathered = false;
  };
  static size_t WeightOf(const resp::Output& output) {
    return std::max(output.size(), output.capacity() / 2);
  }

  absl::InlinedVector<Chunk, 1> chunks_;
  size_t sent_of_first_ = 0;
  size_t bytes_ = 0;
};

}  // namespace cairn
