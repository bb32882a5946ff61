// The arguments that several search commands share.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/commands/args.h"
#include "core/search/filter/filter.h"

namespace cairn::search {

inline constexpr int64_t kMaxEffort = 1'000'000;

// From 1 to kMaxDimension finite numbers, or `error`.
Result<std::vector<float>> ParseBlob(std::string_view blob, Error error);
Result<std::vector<float>> ParseNumbers(std::span<const std::string_view> words, Error error);

// All that is left: "FP32 blob", or numbers, perhaps after "VALUES". Not all of them are zero.
Result<std::vector<float>> ParseAttachedVector(Args args);
// "NS index".
Result<std::string_view> ParseIndexName(Args& args);
Result<Filter> ParseFilter(std::string_view text);
Error WrongDimension(size_t given, size_t wanted);
std::string JoinWords(std::span<const std::string_view> words);

}  // namespace cairn::search
