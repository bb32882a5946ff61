// One namespace's scripts, by digest. They are not stored. Only the holder of the token uses them.
#pragma once

#include <list>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "core/scripting/sandbox.h"
#include "core/scripting/script_flags.h"

namespace cairn {

struct Script {
  std::string digest;
  std::string source;
  ScriptFlags flags;
  lua::Reference function{};
  bool pinned = false;
};

// Takes the shebang off `body`, leaving its line break so that line numbers hold.
Result<ScriptFlags> TakeShebang(std::string_view& body);

class ScriptCache {
 public:
  // Scripts that came only through EVAL give way to newer ones; a `pinned` one stays.
  Result<const Script*> Add(std::string_view source, bool pinned);
  bool Has(std::string_view source) const { return by_source_.contains(source); }
  // The digest may be in either letter case.
  const Script* Find(std::string_view digest);

  lua::Sandbox& sandbox() { return sandbox_; }
  size_t size() const { return by_digest_.size(); }
  size_t source_bytes() const { return source_bytes_; }

 private:
  using Place = std::list<Script>::iterator;
  const Script* Use(Place place, bool pin);

  lua::Sandbox sandbox_;
  std::list<Script> recent_;  // Least recently used first.
  std::list<Script> pinned_;
  absl::flat_hash_map<std::string_view, Place> by_digest_;
  absl::flat_hash_map<std::string_view, Place> by_source_;
  size_t source_bytes_ = 0;
};

}  // namespace cairn
