#include "core/types/byte_kernels.h"

#include <algorithm>
#include <array>

// Highway compiles the rest of this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/types/byte_kernels.cc"
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128)
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cairn::bytes::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Bytes = hn::ScalableTag<uint8_t>;
using Vector = hn::Vec<Bytes>;
constexpr size_t kWidth = hn::MaxLanes(Bytes());

HWY_INLINE Vector LoadAt(const char* at) { return hn::LoadU(Bytes(), reinterpret_cast<const uint8_t*>(at)); }

// Of fewer bytes than a vector holds, followed by `padding`.
HWY_INLINE Vector LoadRest(std::string_view rest, char padding) {
  std::array<char, kWidth> padded;
  padded.fill(padding);
  std::copy(rest.begin(), rest.end(), padded.begin());
  return LoadAt(padded.data());
}

// `Weigh` gives each byte a number up to 8, and `padding` none.
template <Vector (*Weigh)(Vector bytes, Vector wanted)>
HWY_INLINE size_t Total(std::string_view bytes, char wanted, char padding) {
  constexpr size_t kBlock = 16 * kWidth;  // A lane cannot overflow within one.
  const Vector all_wanted = hn::Set(Bytes(), static_cast<uint8_t>(wanted));
  auto totals = hn::SumsOf8(hn::Zero(Bytes()));
  for (; bytes.size() >= kBlock; bytes.remove_prefix(kBlock)) {
    Vector sums = hn::Zero(Bytes());
#pragma GCC unroll 16
    for (size_t at = 0; at < kBlock; at += kWidth)
      sums = hn::Add(sums, Weigh(LoadAt(&bytes[at]), all_wanted));
    totals = hn::Add(totals, hn::SumsOf8(sums));
  }
  for (; bytes.size() >= kWidth; bytes.remove_prefix(kWidth))
    totals = hn::Add(totals, hn::SumsOf8(Weigh(LoadAt(bytes.data()), all_wanted)));
  totals = hn::Add(totals, hn::SumsOf8(Weigh(LoadRest(bytes, padding), all_wanted)));
  return hn::GetLane(hn::SumOfLanes(hn::ScalableTag<uint64_t>(), totals));
}

HWY_INLINE Vector OnesIn(Vector bytes, Vector /*wanted*/) { return hn::PopulationCount(bytes); }
HWY_INLINE Vector OneIfEqual(Vector bytes, Vector wanted) {
  return hn::Sub(hn::Zero(Bytes()), hn::VecFromMask(Bytes(), hn::Eq(bytes, wanted)));
}

size_t CountOnes(std::string_view bytes) { return Total<OnesIn>(bytes, 0, /*padding=*/0); }

size_t CountEqual(std::string_view bytes, char wanted) {
  return Total<OneIfEqual>(bytes, wanted, /*padding=*/static_cast<char>(~wanted));
}

size_t SkipAll(std::string_view bytes, char filler) {
  constexpr size_t kBlock = 4 * kWidth;
  const Vector fillers = hn::Set(Bytes(), static_cast<uint8_t>(filler));
  size_t skipped = 0;
  for (; skipped + kBlock <= bytes.size(); skipped += kBlock) {
    Vector others = hn::Zero(Bytes());
#pragma GCC unroll 4
    for (size_t at = 0; at < kBlock; at += kWidth)
      others = hn::Or(others, hn::Xor(LoadAt(&bytes[skipped + at]), fillers));
    if (!hn::AllTrue(Bytes(), hn::Eq(others, hn::Zero(Bytes())))) break;
  }
  return std::min(bytes.find_first_not_of(filler, skipped), bytes.size());
}

HWY_INLINE Vector Apply(Operation operation, Vector result, Vector source) {
  if (operation == Operation::kAnd) return hn::And(result, source);
  if (operation == Operation::kOr) return hn::Or(result, source);
  return operation == Operation::kXor ? hn::Xor(result, source) : hn::AndNot(source, result);
}

void Fold(Operation operation, char* result, std::string_view source) {
  for (; source.size() >= kWidth; source.remove_prefix(kWidth), result += kWidth) {
    hn::StoreU(Apply(operation, LoadAt(result), LoadAt(source.data())), Bytes(),
               reinterpret_cast<uint8_t*>(result));
  }
  std::array<uint8_t, kWidth> last;
  hn::StoreU(Apply(operation, LoadRest({result, source.size()}, 0), LoadRest(source, 0)), Bytes(),
             last.data());
  std::copy_n(last.begin(), source.size(), result);
}

}  // namespace cairn::bytes::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cairn::bytes {

HWY_EXPORT(CountOnes);
HWY_EXPORT(CountEqual);
HWY_EXPORT(SkipAll);
HWY_EXPORT(Fold);

size_t CountOnes(std::string_view bytes) { return HWY_DYNAMIC_DISPATCH(CountOnes)(bytes); }
size_t CountEqual(std::string_view bytes, char wanted) {
  return HWY_DYNAMIC_DISPATCH(CountEqual)(bytes, wanted);
}
size_t SkipAll(std::string_view bytes, char filler) { return HWY_DYNAMIC_DISPATCH(SkipAll)(bytes, filler); }
void Fold(Operation operation, char* result, std::string_view source) {
  HWY_DYNAMIC_DISPATCH(Fold)(operation, result, source);
}

}  // namespace cairn::bytes
#endif
