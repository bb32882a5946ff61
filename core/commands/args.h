// A command's arguments after its name, read from the front. Arity was checked before the handler runs.
#pragma once

#include <glog/logging.h>

#include <algorithm>
#include <span>
#include <string_view>

#include "core/store/result.h"
#include "resp/text.h"

namespace cairn {

inline constexpr Error kSyntaxError("ERR syntax error");
inline constexpr Error kNoSuchKey("ERR no such key");
inline constexpr Error kNotAnInteger("ERR value is not an integer or out of range");

// `word` is in capitals.
inline bool IsWord(std::string_view argument, std::string_view word) {
  return std::equal(argument.begin(), argument.end(), word.begin(), word.end(), [](char given, char wanted) {
    return (given >= 'a' && given <= 'z' ? given - ('a' - 'A') : given) == wanted;
  });
}

inline Result<int64_t> ToInt64(std::string_view text, Error error = kNotAnInteger) {
  const std::optional<int64_t> value = resp::ParseInteger(text);
  if (!value) return error;
  return *value;
}

inline Error WrongArity(std::string_view command) {
  return Error::Format("ERR wrong number of arguments for '{}' command", command);
}

class Args {
 public:
  explicit Args(std::span<const std::string_view> rest) : rest_(rest) {}

  bool empty() const { return rest_.empty(); }
  size_t size() const { return rest_.size(); }
  std::string_view operator[](size_t index) const { return rest_[index]; }
  std::span<const std::string_view> rest() const { return rest_; }

  // There must be that many.
  std::span<const std::string_view> Next(size_t count) {
    DCHECK_LE(count, size());
    return std::exchange(rest_, rest_.subspan(count)).first(count);
  }
  std::string_view Next() { return Next(1).front(); }

  // Takes the next argument if it is this word, in any letter case, and `values` more follow it.
  bool Take(std::string_view word, size_t values = 0) {
    if (size() <= values || !IsWord(rest_.front(), word)) return false;
    Next();
    return true;
  }

  Result<int64_t> Int64(Error error = kNotAnInteger) { return ToInt64(Next(), error); }
  // One error for both a bad number and one out of range.
  Result<int64_t> Between(int64_t least, int64_t most, Error error) {
    const int64_t value = TRY(Int64(error));
    if (value < least || value > most) return error;
    return value;
  }
  Result<int64_t> AtLeast(int64_t least, Error error) { return Between(least, INT64_MAX, error); }

 private:
  std::span<const std::string_view> rest_;
};

// For a subcommand with too many arguments, or an option that is unknown or lacks its value. `args` are
// all that follow the subcommand, which the error quotes as it was typed.
inline Error BadSubcommandSyntax(std::string_view container, Args args) {
  return Error::Format("ERR unknown subcommand or wrong number of arguments for '{}'. Try {} HELP.",
                       *std::prev(args.rest().data()), container);
}

}  // namespace cairn
