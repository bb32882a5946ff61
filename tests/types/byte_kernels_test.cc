#include "core/types/byte_kernels.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <random>
#include <string>

namespace cairn::bytes {
namespace {

std::string RandomBytes(size_t size, std::mt19937& random) {
  std::string bytes(size, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random() % 4 == 0 ? 0xff : random());
  return bytes;
}

TEST(ByteKernelsTest, CountsAndSkipsAgreeWithPlainLoopsAtEveryLength) {
  std::mt19937 random(1);
  for (size_t size = 0; size < 2200; size += 1 + size / 100) {
    const std::string bytes = RandomBytes(size, random);
    size_t ones = 0;
    for (const char byte : bytes) ones += std::popcount(static_cast<uint8_t>(byte));
    ASSERT_EQ(CountOnes(bytes), ones);
    ASSERT_EQ(CountOnes(std::string(size, '\xff')), 8 * size);
    for (const char wanted : {'\0', '\xff'}) {
      ASSERT_EQ(CountEqual(bytes, wanted),
                static_cast<size_t>(std::count(bytes.begin(), bytes.end(), wanted)));
      ASSERT_EQ(SkipAll(std::string(size, wanted), wanted), size);
      ASSERT_EQ(SkipAll(std::string(size, wanted) + 'x' + bytes, wanted), size);
    }
  }
}

TEST(ByteKernelsTest, AFoldChangesOnlyWhatItsSourceReaches) {
  std::mt19937 random(2);
  for (size_t size = 0; size < 200; ++size) {
    const std::string source = RandomBytes(size, random);
    const std::string before = RandomBytes(size + 70, random);
    const auto check = [&](Operation operation, int (*function)(int, int)) {
      std::string expected = before;
      std::transform(source.begin(), source.end(), before.begin(), expected.begin(), function);
      std::string result = before;
      Fold(operation, result.data(), source);
      EXPECT_EQ(result, expected) << size;
    };
    check(Operation::kAnd, [](int given, int old) { return old & given; });
    check(Operation::kOr, [](int given, int old) { return old | given; });
    check(Operation::kXor, [](int given, int old) { return old ^ given; });
    check(Operation::kAndNot, [](int given, int old) { return old & ~given; });
  }
}

}  // namespace
}  // namespace cairn::bytes
