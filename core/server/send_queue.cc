#include "core/server/send_queue.h"

namespace cairn {
namespace {

constexpr size_t kMaxSpares = 128;
constexpr size_t kMaxSpareBytes = 64 << 10;
constexpr size_t kMaxAppendedChunk = 64 << 10;

}  // namespace

resp::Output OutputPool::Take() {
  if (spare_.empty()) return {};
  resp::Output output = std::move(spare_.back());
  spare_.pop_back();
  return output;
}

void OutputPool::Give(resp::Output output) {
  if (output.capacity() == 0 || output.capacity() > kMaxSpareBytes || spare_.size() == kMaxSpares) return;
  output.Clear();
  spare_.push_back(std::move(output));
}

void SendQueue::Push(resp::Output output, GroupNumber group) {
  bytes_ += WeightOf(output);
  chunks_.push_back({std::move(output), group});
}

void SendQueue::Append(std::string_view bytes, GroupNumber group, OutputPool& pool) {
  // A chunk that is free to go must not start waiting for a later group.
  if (chunks_.empty() || chunks_.back().gathered || chunks_.back().group < group ||
      chunks_.back().output.size() > kMaxAppendedChunk) {
    Push(pool.Take(), group);
  }
  resp::Output& last = chunks_.back().output;
  bytes_ -= WeightOf(last);
  resp::Reply writer;
  writer.output().swap(last);
  writer.Raw(bytes);
  writer.output().swap(last);
  bytes_ += WeightOf(last);
}

bool SendQueue::DropWaiting(GroupNumber released, GroupNumber overdue) {
  const auto first = std::find_if(chunks_.begin(), chunks_.end(), [&](const Chunk& chunk) {
    return chunk.group > released && !chunk.gathered;
  });
  if (first == chunks_.end() || first->group > overdue) return false;
  for (auto chunk = first; chunk != chunks_.end(); ++chunk) bytes_ -= WeightOf(chunk->output);
  chunks_.erase(first, chunks_.end());
  return true;
}

size_t SendQueue::Gather(GroupNumber acknowledged, std::span<iovec> pieces) {
  size_t count = 0;
  size_t skip = sent_of_first_;
  const auto add = [&](std::string_view bytes) {
    const size_t skipped = std::min(skip, bytes.size());
    skip -= skipped;
    if (skipped < bytes.size() && count < pieces.size()) {
      pieces[count++] = {const_cast<char*>(bytes.data()) + skipped, bytes.size() - skipped};
    }
    return count < pieces.size();
  };
  for (Chunk& chunk : chunks_) {
    if (chunk.group > acknowledged || count == pieces.size()) break;
    chunk.gathered = true;
    size_t offset = 0;
    for (const resp::Output::Attachment& attachment : chunk.output.attachments()) {
      if (!add(chunk.output.copied().substr(offset, attachment.offset - offset)) || !add(attachment.bytes))
        return count;
      offset = attachment.offset;
    }
    add(chunk.output.copied().substr(offset));
  }
  return count;
}

void SendQueue::Sent(size_t bytes, OutputPool& pool) {
  sent_of_first_ += bytes;
  auto chunk = chunks_.begin();
  for (; chunk != chunks_.end() && sent_of_first_ >= chunk->output.size(); ++chunk) {
    sent_of_first_ -= chunk->output.size();
    bytes_ -= WeightOf(chunk->output);
    pool.Give(std::move(chunk->output));
  }
  chunk == chunks_.end() ? chunks_.clear() : void(chunks_.erase(chunks_.begin(), chunk));
}

}  // namespace cairn
