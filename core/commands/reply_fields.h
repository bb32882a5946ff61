// The named fields of a reply that describes something. Plain functions, for any worker.
#pragma once

#include <concepts>
#include <cstdint>
#include <string_view>

#include "resp/reply.h"

namespace cairn {

inline void WriteField(std::string_view name, std::string_view text, resp::Reply& reply) {
  reply.Bulk(name);
  reply.Bulk(text);
}

template <std::integral Integer>
void WriteField(std::string_view name, Integer number, resp::Reply& reply) {
  reply.Bulk(name);
  reply.Integer(static_cast<int64_t>(number));
}

}  // namespace cairn
