// Reads one value, in any encoding that Redis or Valkey has released, into a key. One thread uses it.
//
// It goes a part at a time, and holds nothing of the store between parts, so a value may be larger
// than memory. What it has put in the key stays there if a later part is malformed.
#pragma once

#include <optional>
#include <vector>

#include "core/rdb/compact.h"
#include "core/rdb/input.h"
#include "core/rdb/stream_codec.h"
#include "core/rdb/vector_set_codec.h"
#include "core/store/key.h"

namespace cairn::rdb {

class ValueReader {
 public:
  // `version` is that of the file or payload.
  ValueReader(Input& in, FormatVersion version) : in_(in), version_(version) {}

  // `tag` has just been read.
  void Begin(Tag tag, Deadline deadline);
  // Returns whether there are more parts. The key is missing before the first, and is null to only check
  // the bytes. Failures are the input's.
  bool ReadPart(Key* key);
  // Old files may hold a collection with no items, which makes no key.
  bool was_empty() const { return empty_; }

 private:
  struct Held {
    size_t key_size;
    size_t value_size;
    Deadline deadline;
  };

  void ReadElement();
  void ReadContainer(Container container);
  void HoldKey(std::string_view bytes);
  void HoldValue(std::string_view bytes);
  void HoldScore(std::optional<double> score);
  void HoldDeadline(int64_t deadline);
  void Deliver(Key* key);

  Input& in_;
  const FormatVersion version_;
  Tag tag_ = Tag::kString;
  Type type_ = Type::kString;
  Deadline deadline_ = kNever;
  uint64_t elements_left_ = 0;
  uint64_t earliest_field_deadline_ = 0;
  bool empty_ = true;
  std::optional<StreamReader> stream_;
  std::optional<VectorSetReader> vector_set_;

  // The part's items, with their bytes end to end.
  std::vector<Held> held_;
  io::ByteBuffer held_bytes_;
  std::vector<Item> items_;
};

// Passes over what a module wrote, after its id.
void SkipModuleData(Input& in);
// Passes over a value that is one string or container. Returns false if it is anything else.
bool SkipSmallValue(Tag tag, Input& in);
std::string ModuleTypeName(uint64_t id);

}  // namespace cairn::rdb
