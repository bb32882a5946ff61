// Loops over long runs of bytes, in the widest instructions that the machine has. Any thread may call them.
#pragma once

#include <cstdint>
#include <string_view>

namespace cairn::bytes {

size_t CountOnes(std::string_view bytes);
size_t CountEqual(std::string_view bytes, char wanted);
// How many bytes at the start are `filler`.
size_t SkipAll(std::string_view bytes, char filler);

enum class Operation : uint8_t { kAnd, kOr, kXor, kAndNot };
// Replaces each byte of `result` that `source` reaches by `result <operation> source`.
void Fold(Operation operation, char* result, std::string_view source);

}  // namespace cairn::bytes
