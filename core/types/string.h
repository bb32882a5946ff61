// Strings, as commands read and write them.
#pragma once

#include <string_view>

#include "core/store/key.h"
#include "core/store/result.h"
#include "resp/reply.h"

namespace cairn {

inline constexpr size_t kMaxStringBytes = 512 << 20;

// kWrongType unless the key is a string or missing.
inline Result<Key> OpenString(Transaction& store, std::string_view name) {
  const Key key = store.Open(name);
  if (key.IsOtherThan(Type::kString)) return kWrongType;
  return key;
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
