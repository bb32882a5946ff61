// Strings, as commands read and write them.
#pragma once

#include <algorithm>
#include <optional>
#include <string_view>

#include "core/store/key.h"
#include "core/store/result.h"
#include "core/types/overwrite.h"
#include "resp/reply.h"

namespace cairn {

inline constexpr size_t kMaxStringBytes = 512 << 20;

// kWrongType unless the key is a string or missing.
inline Result<Key> OpenString(Transaction& store, std::string_view name) {
  const Key key = store.Open(name);
  if (key.IsOtherThan(Type::kString)) return kWrongType;
  return key;
}

// Needs no read from disk.
inline size_t StringSize(const Key& key) { return key.exists() ? key.entry()->data_bytes() : 0; }

// The size of a string that reaches the end of `bytes` written at `offset`.
inline Result<size_t> SizeAfterWrite(size_t size, size_t offset, std::string_view bytes) {
  if (offset + bytes.size() > kMaxStringBytes) {
    return Error("ERR string exceeds maximum allowed size (proto-max-bulk-len)");
  }
  return std::max(size, offset + bytes.size());
}

// Puts a string in place of whatever the key holds.
inline void OverwriteWithString(Key& key, std::string_view bytes, Deadline deadline) {
  const std::optional<Type> old = TypeOf(key);
  key.SetValue(Type::kString, bytes, deadline);
  NotifyOverwrite(key, old);
}

void ReplyWithPagedString(const Key& key, resp::Reply& reply);

// The string, or null if it is missing. A large one is sent from its own page, with no copy.
inline void ReplyWithString(const Key& key, resp::Reply& reply) {
  const Entry* const entry = key.entry();
  if (entry == nullptr) return reply.Null();
  entry->form() == Entry::Form::kInline ? reply.Bulk(entry->inline_bytes())
                                        : ReplyWithPagedString(key, reply);
}

}  // namespace cairn
