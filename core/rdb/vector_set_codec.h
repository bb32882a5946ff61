// A vector set in RDB, as the module type "vectorset": a header, then each element with its links.
#pragma once

#include "core/rdb/input.h"
#include "core/rdb/output.h"
#include "core/search/data/vector_set.h"

namespace cairn::rdb {

inline constexpr uint64_t kVectorSetModule = 0xbde72da2bb1eb400;

// As ValueReader, for the bytes after the module's id. The links are passed over.
class VectorSetReader {
 public:
  explicit VectorSetReader(Input& in);

  bool ReadPart(Key* key);

 private:
  uint64_t Number();
  std::string_view String();
  void ReadProjection();
  void ReadElement(search::VectorSet* set);

  Input& in_;
  search::SetShape shape_;
  uint64_t elements_left_ = 0;
  bool has_attributes_ = false;
};

// False if it is damaged, or its REDUCE matrix would pass 512 MB.
bool CanWriteVectorSet(const Key& key);
// Redis loads a graph rather than build one, so this builds one for it.
void WriteVectorSet(const Key& key, Output& out);

}  // namespace cairn::rdb
