#include "core/scripting/script_cache.h"

#include <span>

#include "absl/strings/str_split.h"
#include "core/commands/text.h"
#include "resp/text.h"

namespace cairn {
namespace {

constexpr size_t kMaxUnpinned = 500;

}  // namespace

Result<ScriptFlags> TakeShebang(std::string_view& body) {
  ScriptFlags flags;
  if (!body.starts_with("#!")) return flags;
  flags.declared = true;
  const size_t end = body.find('\n');
  if (end == std::string_view::npos) return Error("ERR Invalid script shebang");
  const auto words = resp::SplitWords(body.substr(0, end));
  body.remove_prefix(end);
  if (!words) return Error("ERR Invalid engine in script shebang");
  if (words->front() != "#!lua")
    return Error::Format("ERR Unexpected engine in script shebang: {}", words->front());
  for (const std::string& option : std::span(*words).subspan(1)) {
    if (!option.starts_with("flags=")) return Error::Format("ERR Unknown lua shebang option: {}", option);
    const std::vector<std::string> names = absl::StrSplit(option.substr(6), ',', absl::SkipEmpty());
    for (const std::string& name : names) {
      if (!flags.Add(name)) return Error::Format("ERR Unexpected flag in script shebang: {}", name);
    }
  }
  return flags;
}

Result<const Script*> ScriptCache::Add(std::string_view source, bool pinned) {
  if (const auto found = by_source_.find(source); found != by_source_.end())
    return Use(found->second, pinned);
  std::string_view body = source;
  const ScriptFlags flags = TRY(TakeShebang(body));
  const Result<lua::Reference> function = sandbox_.Compile(body, "@user_script");
  if (!function.ok())
    return Error::Format("ERR Error compiling script (new function): {}", function.error().text());

  if (!pinned && recent_.size() == kMaxUnpinned) {
    const Script& oldest = recent_.front();
    by_digest_.erase(oldest.digest);
    by_source_.erase(oldest.source);
    source_bytes_ -= oldest.source.size();
    sandbox_.Release(oldest.function);
    recent_.pop_front();
  }
  const auto place =
      recent_.insert(recent_.end(), {lua::Sha1Hex(source), std::string(source), flags, *function});
  by_digest_[place->digest] = by_source_[place->source] = place;
  source_bytes_ += source.size();
  return Use(place, pinned);
}

const Script* ScriptCache::Find(std::string_view digest) {
  auto found = by_digest_.find(digest);
  if (found == by_digest_.end() && digest.size() == 40) found = by_digest_.find(LowerCase(digest));
  return found == by_digest_.end() ? nullptr : Use(found->second, /*pin=*/false);
}

const Script* ScriptCache::Use(Place place, bool pin) {
  if (!place->pinned) {
    place->pinned = pin;
    std::list<Script>& list = pin ? pinned_ : recent_;
    list.splice(list.end(), recent_, place);
  }
  return &*place;
}

}  // namespace cairn
