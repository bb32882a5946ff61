// The arguments of LMPOP and ZMPOP: numkeys key [key ...] <one end | the other> [COUNT count].
#pragma once

#include <span>
#include <string_view>

#include "core/commands/args.h"

namespace cairn {

struct MultiPop {
  static Result<MultiPop> Parse(Args args, std::string_view front_word, std::string_view back_word) {
    const size_t key_count = TRY(args.AtLeast(1, Error("ERR numkeys should be greater than 0")));
    if (key_count >= args.size()) return kSyntaxError;
    MultiPop pop{.keys = args.Next(key_count), .from_front = args.Take(front_word)};
    if (!pop.from_front && !args.Take(back_word)) return kSyntaxError;
    if (args.Take("COUNT", 1)) pop.count = TRY(args.AtLeast(1, Error("ERR count should be greater than 0")));
    if (!args.empty()) return kSyntaxError;
    return pop;
  }

  std::span<const std::string_view> keys;
  bool from_front = false;
  size_t count = 1;
};

}  // namespace cairn
