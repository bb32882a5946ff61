#include "core/types/encoding.h"

#include "core/store/collection.h"
#include "resp/text.h"

namespace cairn {
namespace {

constexpr size_t kMaxIntegerBytes = 20;
constexpr size_t kMaxEmbeddedBytes = 41;  // With the key's name.
constexpr size_t kMaxListpackBytes = 8192;
constexpr size_t kListItemOverhead = 2;
constexpr size_t kMaxItemBytes = 64;
constexpr size_t kMaxMembers = 128;
constexpr size_t kMaxFields = 512;
constexpr size_t kMaxIntegers = 512;

bool FitsListpack(const Collection& items, size_t max_items) {
  bool fits = items.size() <= max_items;
  items.Walk(0, fits ? items.size() : 0, Direction::kForward, [&](const Item& item) {
    return fits = item.key.size() <= kMaxItemBytes && item.value.size() <= kMaxItemBytes;
  });
  return fits;
}

}  // namespace

std::string_view RedisEncodingOf(const Key& key) {
  const size_t bytes = key.entry()->data_bytes();
  const Collection items(key, key.type());
  switch (key.type()) {
    case Type::kString:
      if (bytes <= kMaxIntegerBytes && resp::ParseInteger(key.Bytes())) return "int";
      return key.name().size() + bytes <= kMaxEmbeddedBytes ? "embstr" : "raw";
    case Type::kList:
      return bytes + kListItemOverhead * items.size() <= kMaxListpackBytes ? "listpack" : "quicklist";
    case Type::kSet:
      if (items.holds_only_integers() && items.size() <= kMaxIntegers) return "intset";
      return FitsListpack(items, kMaxMembers) ? "listpack" : "hashtable";
    case Type::kHash:
      if (!FitsListpack(items, kMaxFields)) return "hashtable";
      return key.entry()->may_have_expiring_items() ? "listpackex" : "listpack";
    case Type::kSortedSet: return FitsListpack(items, kMaxMembers) ? "listpack" : "skiplist";
    case Type::kVectorSet:
    case Type::kAnnexed: return "raw";
    case Type::kStream: break;
  }
  return "stream";
}

}  // namespace cairn
