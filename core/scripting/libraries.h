// One namespace's function libraries, compiled. Only the holder of the token uses them.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "core/scripting/sandbox.h"
#include "core/scripting/script_flags.h"
#include "io/clock.h"

namespace cairn {

struct Function {
  std::string name;
  std::optional<std::string> description;
  ScriptFlags flags;
  lua::Reference callback{};
};

struct Library {
  std::string source;
  std::map<std::string, Function> functions;  // By name in lower case.
};

class Libraries {
 public:
  // Runs the library's top level, and returns its name. After an error nothing has changed. Without a
  // clock it may take as long as it likes.
  Result<std::string> Load(std::string_view source, bool replace, const io::Clock* clock);
  // Returns whether there was one.
  bool Delete(const std::string& name);

  // In any letter case.
  const Function* Find(std::string_view name) const;
  const std::map<std::string, Library>& all() const { return libraries_; }
  size_t function_count() const { return functions_.size(); }
  size_t source_bytes() const { return source_bytes_; }
  lua::Sandbox& sandbox() { return sandbox_; }

 private:
  Status CheckNames(const Library& library, const std::string& name) const;
  void Release(const Library& library);

  lua::Sandbox sandbox_;
  std::map<std::string, Library> libraries_;
  std::map<std::string, const Function*> functions_;
  size_t source_bytes_ = 0;
};

}  // namespace cairn
