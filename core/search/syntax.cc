#include "core/search/syntax.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/commands/numbers.h"
#include "core/search/vectors/code.h"

namespace cairn::search {
namespace {

constexpr size_t kMaxQuotedBytes = 1024;

}  // namespace

Result<std::vector<float>> ParseBlob(std::string_view blob, Error error) {
  if (blob.empty() || blob.size() % sizeof(float) != 0 || blob.size() > kMaxDimension * sizeof(float))
    return error;
  std::vector<float> vector = FloatsOf(blob);
  if (!std::all_of(vector.begin(), vector.end(), [](float value) { return std::isfinite(value); }))
    return error;
  return vector;
}

Result<std::vector<float>> ParseNumbers(std::span<const std::string_view> words, Error error) {
  if (words.empty() || words.size() > kMaxDimension) return error;
  std::vector<float> vector;
  vector.reserve(words.size());
  for (const std::string_view word : words) {
    vector.push_back(static_cast<float>(TRY(ToDouble(word, error))));
    if (!std::isfinite(vector.back())) return error;
  }
  return vector;
}

Result<std::vector<float>> ParseAttachedVector(Args args) {
  constexpr Error kBadBlob("ERR FP32 takes one blob of 1 to 65536 finite 4-byte floats");
  constexpr Error kBadNumbers("ERR a vector is 1 to 65536 finite numbers");
  const bool is_blob = args.Take("FP32");
  if (is_blob && args.size() != 1) return kBadBlob;
  if (!is_blob) args.Take("VALUES");
  std::vector<float> vector =
      TRY(is_blob ? ParseBlob(args.Next(), kBadBlob) : ParseNumbers(args.rest(), kBadNumbers));
  if (std::all_of(vector.begin(), vector.end(), [](float value) { return value == 0; })) {
    return Error("ERR a zero vector has no direction");
  }
  return vector;
}

Result<std::string_view> ParseIndexName(Args& args) {
  if (!args.Take("NS", 1)) return Error("ERR syntax error: NS and the index's name are expected");
  return args.Next();
}

Result<Filter> ParseFilter(std::string_view text) {
  std::optional<Filter> filter = Filter::Compile(text);
  if (!filter)
    return Error::Format("ERR syntax error in FILTER expression near: {}", text.substr(0, kMaxQuotedBytes));
  return *std::move(filter);
}

Error WrongDimension(size_t given, size_t wanted) {
  return Error::Format("ERR the vector has dimension {}, but the index has {}", given, wanted);
}

std::string JoinWords(std::span<const std::string_view> words) {
  return fmt::to_string(fmt::join(words, " "));
}

}  // namespace cairn::search
