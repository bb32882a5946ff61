// What a command returns: nothing, a value, or the text of its error reply. Use them with TRY().
#pragma once

#include <fmt/core.h>

#include <optional>
#include <string>
#include <utility>

#include "io/try.h"

namespace cairn {

class [[nodiscard]] Error {
 public:
  // The text begins with its code, as in "ERR syntax error".
  consteval explicit Error(const char* text) : text_(text) {}

  // The result is good until this thread formats another, which is time enough to return it.
  template <typename... Values>
  static Error Format(fmt::format_string<Values...> format, Values&&... values) {
    return VFormat(format, fmt::make_format_args(values...));
  }

  std::string_view text() const { return text_ != nullptr ? text_ : std::string_view(formatted()); }

 private:
  friend class Status;
  struct Unchecked {};
  constexpr Error(Unchecked, const char* text) : text_(text) {}

  static Error VFormat(fmt::string_view format, fmt::format_args values);
  static std::string& formatted();

  const char* text_;  // Null for the formatted text.
};

class [[nodiscard]] Status {
 public:
  constexpr Status() = default;
  constexpr Status(Error error) : text_(error.text_), ok_(false) {}  // NOLINT: returned implicitly.

  bool ok() const { return ok_; }
  Error error() const { return {Error::Unchecked(), text_}; }

 private:
  const char* text_ = nullptr;
  bool ok_ = true;
};

template <typename T>
class [[nodiscard]] Result {
 public:
  template <typename U = T>
  requires std::is_convertible_v<U, T> Result(U&& value)
      : value_(std::in_place, std::forward<U>(value)) {}  // NOLINT: returned implicitly.
  Result(Error error) : status_(error) {}                 // NOLINT: returned implicitly.

  bool ok() const { return value_.has_value(); }
  Error error() const { return status_.error(); }
  T& operator*() { return *value_; }
  const T& operator*() const { return *value_; }
  T* operator->() { return &*value_; }

 private:
  std::optional<T> value_;
  Status status_;
};

inline Error ErrorOf(const Status& status) { return status.error(); }
inline void ValueOf(const Status&) {}

template <typename T>
Error ErrorOf(const Result<T>& result) {
  return result.error();
}
template <typename T>
T ValueOf(Result<T>& result) {
  return std::move(*result);
}

inline constexpr Error kWrongType("WRONGTYPE Operation against a key holding the wrong kind of value");

}  // namespace cairn
