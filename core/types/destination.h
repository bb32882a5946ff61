// The key that a STORE command fills. Its old value stays until there is something to put in its place.
//
// Items go straight into the key, so a result may be larger than memory. Only when the key is also
// being read are they held back until Finish(). It lasts no longer than its transaction.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/store/collection.h"

namespace cairn {

class Destination {
 public:
  // `sources` names the keys that are read between here and Finish().
  Destination(Transaction& store, std::string_view name, Type type,
              std::span<const std::string_view> sources = {});

  // Appends to a list, and puts into any other type.
  void Add(const Item& item);
  // Tells of `event`, or deletes the key if nothing was added. Returns the number of items.
  int64_t Finish(std::string_view event);

 private:
  void Write(const Item& item);

  Collection result_;
  Type type_;
  std::optional<Type> old_type_;
  bool is_source_;
  bool begun_ = false;
  std::vector<std::pair<std::string, std::string>> held_;
};

}  // namespace cairn
