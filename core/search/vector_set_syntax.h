// The arguments and replies that the vector set commands share. Plain functions, for any worker.
#pragma once

#include <string_view>
#include <vector>

#include "core/commands/command.h"
#include "core/search/data/vector_set.h"

namespace cairn::search {

inline constexpr Error kBadVector("ERR invalid vector specification");
inline constexpr Error kBadEffort("ERR invalid EF");

// "FP32 blob" or "VALUES count number ...".
Result<std::vector<float>> ParseVector(Args& args);
// What a set that was made with REDUCE keeps of a vector.
Result<std::vector<float>> Reduce(const std::vector<float>& vector, const SetShape& shape);
Error Mismatch(size_t given, const SetShape& shape);

// Any but Coding::kProduct.
std::string_view NameOf(Coding coding);
void ReplyWithAttributes(std::string_view attributes, Reply& reply);

}  // namespace cairn::search
