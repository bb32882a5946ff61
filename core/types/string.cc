#include "core/types/string.h"

namespace cairn {

void ReplyWithPagedString(const Key& key, resp::Reply& reply) {
  const std::string_view bytes = key.Bytes();
  if (!reply.PrefersAttached(bytes.size())) return reply.Bulk(bytes);
  reply.AttachBulk(bytes, std::make_shared<PageRef>(key.entry()->SharePage()));
}

}  // namespace cairn
