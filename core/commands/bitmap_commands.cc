// Strings as rows of bits.
#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "core/commands/families.h"
#include "core/commands/index_range.h"
#include "core/types/bitmap.h"
#include "core/types/string.h"

namespace cairn {
namespace {

using namespace command_flag;
using namespace key_flag;

// `text` counts in steps of `unit` bits.
Result<size_t> ToBitOffset(std::string_view text, size_t unit = 1) {
  constexpr Error kBadOffset("ERR bit offset is not an integer or out of range");
  const int64_t steps = TRY(ToInt64(text, kBadOffset));
  size_t offset = 0;
  if (__builtin_mul_overflow(steps, unit, &offset) || offset / 8 >= kMaxStringBytes) return kBadOffset;
  return offset;
}

Status GetBit(Args args, Transaction& store, Reply& reply) {
  const size_t offset = TRY(ToBitOffset(args[1]));
  reply.Integer(static_cast<int64_t>(ReadBits(TRY(OpenString(store, args[0])).Bytes(), {offset})));
  return {};
}

Status SetBit(Args args, Transaction& store, Reply& reply) {
  const BitField field{TRY(ToBitOffset(args[1]))};
  if (args[2] != "0" && args[2] != "1") return Error("ERR bit is not an integer or out of range");
  const uint64_t bit = args[2] == "1" ? 1 : 0;
  Key key = TRY(OpenString(store, args[0]));
  const uint64_t old = ReadBits(key.Bytes(), field);
  if (old != bit || field.end_byte() > StringSize(key)) {
    WriteBits(key, field, bit);
    key.Notify(EventClass::kString, "setbit");
  }
  reply.Integer(static_cast<int64_t>(old));
  return {};
}

// start end [BYTE | BIT]
struct BitRange {
  Status SetUnit(std::string_view word) {
    if (!IsWord(word, "BIT") && !IsWord(word, "BYTE")) return kSyntaxError;
    unit = IsWord(word, "BIT") ? 1 : 8;
    return {};
  }
  IndexRange BitsOf(std::string_view bytes) const {
    const IndexRange units = ClampStringRange(start, stop, bytes.size() * 8 / unit);
    return {units.first * unit, units.count * unit};
  }

  int64_t start = 0;
  int64_t stop = -1;
  size_t unit = 8;
};

Status BitCount(Args args, Transaction& store, Reply& reply) {
  const std::string_view name = args.Next();
  if (args.size() == 1 || args.size() > 3) return kSyntaxError;
  BitRange range;
  if (!args.empty()) range = {TRY(args.Int64()), TRY(args.Int64())};
  if (!args.empty()) TRY(range.SetUnit(args.Next()));
  const std::string_view bytes = TRY(OpenString(store, name)).Bytes();
  const IndexRange bits = range.start < 0 && range.start > range.stop ? IndexRange() : range.BitsOf(bytes);
  reply.Integer(static_cast<int64_t>(CountOnes(bytes, bits.first, bits.end())));
  return {};
}

Status BitPos(Args args, Transaction& store, Reply& reply) {
  const std::string_view name = args.Next();
  const int64_t bit = TRY(args.Int64());
  if (bit != 0 && bit != 1) return Error("ERR The bit argument must be 1 or 0.");
  if (args.size() > 3) return kSyntaxError;
  BitRange range;
  if (!args.empty()) range.start = TRY(args.Int64());
  if (args.size() == 2) TRY(range.SetUnit(args[1]));
  const bool has_stop = !args.empty();
  if (has_stop) range.stop = TRY(args.Int64());
  const Key key = TRY(OpenString(store, name));
  const IndexRange bits = range.BitsOf(key.Bytes());
  std::optional<size_t> found = FindBit(key.Bytes(), bits.first, bits.end(), bit == 1);
  // A missing key is all zeros, and so is what follows a string unless the range says where to stop.
  if (!found && bit == 0 && (!key.exists() || (!has_stop && bits.count > 0))) found = bits.end();
  reply.Integer(found ? static_cast<int64_t>(*found) : -1);
  return {};
}

Result<BitOperation> ToBitOperation(std::string_view word, size_t sources) {
  struct Named {
    std::string_view word;
    BitOperation operation;
    bool needs_two = false;
  };
  constexpr Named kOperations[] = {
      {"AND", BitOperation::kAnd},           {"OR", BitOperation::kOr},
      {"XOR", BitOperation::kXor},           {"NOT", BitOperation::kNot},
      {"ONE", BitOperation::kOne},           {"DIFF", BitOperation::kDiff, true},
      {"DIFF1", BitOperation::kDiff1, true}, {"ANDOR", BitOperation::kAndOr, true},
  };
  for (const Named& named : kOperations) {
    if (!IsWord(word, named.word)) continue;
    if (named.operation == BitOperation::kNot && sources != 1) {
      return Error("ERR BITOP NOT must be called with a single source key.");
    }
    if (named.needs_two && sources < 2) {
      return Error::Format("ERR BITOP {} must be called with at least two source keys.", named.word);
    }
    return named.operation;
  }
  return kSyntaxError;
}

Status BitOp(Args args, Transaction& store, Reply& reply) {
  const std::string_view word = args.Next();
  const std::string_view target_name = args.Next();
  const BitOperation operation = TRY(ToBitOperation(word, args.size()));
  std::vector<std::string_view> sources;
  while (!args.empty()) sources.push_back(TRY(OpenString(store, args.Next())).Bytes());
  const std::string result = CombineBits(operation, sources);
  Key target = store.Open(target_name);
  if (result.empty()) {
    DeleteAndNotify(target);
  } else {
    OverwriteWithString(target, result, kNever);
    target.Notify(EventClass::kString, "set");
  }
  reply.Integer(static_cast<int64_t>(result.size()));
  return {};
}

enum class Overflow : uint8_t { kWrap, kSaturate, kFail };

// One GET, SET or INCRBY of BITFIELD.
struct FieldStep {
  enum class Kind : uint8_t { kGet, kSet, kAdd };
  __extension__ using Wide = __int128;

  // The number that the low bits of `bits` stand for.
  int64_t Decode(uint64_t bits) const {
    const unsigned spare = 64 - field.width;
    return is_signed ? static_cast<int64_t>(bits << spare) >> spare
                     : static_cast<int64_t>(bits << spare >> spare);
  }
  // What to write over `old`, or nothing if that overflows and should fail.
  std::optional<int64_t> ValueAfter(int64_t old) const {
    Wide wanted = Wide{old} + operand;
    if (kind == Kind::kSet) wanted = is_signed ? Wide{operand} : Wide{static_cast<uint64_t>(operand)};
    const Wide limit = Wide{1} << (field.width - (is_signed ? 1 : 0));
    const Wide nearest = std::clamp<Wide>(wanted, is_signed ? -limit : 0, limit - 1);
    if (nearest != wanted && overflow == Overflow::kFail) return std::nullopt;
    return Decode(static_cast<uint64_t>(overflow == Overflow::kWrap ? wanted : nearest));
  }

  Kind kind = Kind::kGet;
  Overflow overflow = Overflow::kWrap;
  bool is_signed = false;
  BitField field;
  int64_t operand = 0;
};
using FieldSteps = absl::InlinedVector<FieldStep, 8>;

Result<Overflow> TakeOverflow(Args& args) {
  if (args.Take("WRAP")) return Overflow::kWrap;
  if (args.Take("SAT")) return Overflow::kSaturate;
  if (args.Take("FAIL")) return Overflow::kFail;
  return Error("ERR Invalid OVERFLOW type specified");
}

Result<FieldStep> TakeFieldStep(Args& args, Overflow overflow) {
  constexpr Error kBadType(
      "ERR Invalid bitfield type. Use something like i16 u8. Note that u64 is not supported but i64 is.");
  FieldStep step{.overflow = overflow};
  if (args.Take("SET", 3)) {
    step.kind = FieldStep::Kind::kSet;
  } else if (args.Take("INCRBY", 3)) {
    step.kind = FieldStep::Kind::kAdd;
  } else if (!args.Take("GET", 2)) {
    return kSyntaxError;
  }
  const std::string_view type = args.Next();
  step.is_signed = type.starts_with('i');
  if (!step.is_signed && !type.starts_with('u')) return kBadType;
  const int64_t width = TRY(ToInt64(type.substr(1), kBadType));
  if (width < 1 || width > (step.is_signed ? 64 : 63)) return kBadType;
  const std::string_view offset = args.Next();
  step.field = {TRY(offset.starts_with('#') ? ToBitOffset(offset.substr(1), width) : ToBitOffset(offset)),
                static_cast<unsigned>(width)};
  if (step.kind != FieldStep::Kind::kGet) step.operand = TRY(args.Int64());
  return step;
}

template <bool kMayWrite>
Status BitFields(Args args, Transaction& store, Reply& reply) {
  const std::string_view name = args.Next();
  FieldSteps steps;
  size_t written_size = 0;
  for (Overflow overflow = Overflow::kWrap; !args.empty();) {
    if (args.Take("OVERFLOW", 1)) {
      overflow = TRY(TakeOverflow(args));
      continue;
    }
    const FieldStep& step = steps.emplace_back(TRY(TakeFieldStep(args, overflow)));
    if (step.kind != FieldStep::Kind::kGet) written_size = std::max(written_size, step.field.end_byte());
  }
  if (!kMayWrite && written_size > 0) return Error("ERR BITFIELD_RO only supports the GET subcommand");
  Key key = TRY(OpenString(store, name));

  // The string grows even for a write that fails.
  const bool grows = written_size > StringSize(key);
  if (grows) key.Patch(written_size, 0, "");
  bool changed = false;
  reply.Array(steps.size());
  for (const FieldStep& step : steps) {
    const int64_t old = step.Decode(ReadBits(key.Bytes(), step.field));
    if (step.kind == FieldStep::Kind::kGet) {
      reply.Integer(old);
    } else if (const std::optional<int64_t> value = step.ValueAfter(old)) {
      if (*value != old) WriteBits(key, step.field, *value);
      changed |= grows || *value != old;
      reply.Integer(step.kind == FieldStep::Kind::kSet ? old : *value);
    } else {
      reply.Null();
    }
  }
  if (changed) key.Notify(EventClass::kString, "setbit");
  return {};
}

constexpr Command kCommands[] = {
    {.name = "bitcount",
     .arity = -2,
     .flags = kReadOnly,
     .keys = {Keys::At(1, kRO | kAccess)},
     .run = BitCount,
     .syntax = "key [start end [BYTE | BIT]]",
     .summary = "Counts the bits that are set."},
    {.name = "bitfield",
     .arity = -2,
     .flags = kWrite | kDenyOom,
     .keys = {Keys::At(1, kRW | kAccess | kUpdate | kVariable)},
     .run = BitFields<true>,
     .syntax = "key [GET encoding offset | [OVERFLOW <WRAP | SAT | FAIL>] <SET encoding offset value | "
               "INCRBY encoding offset increment> ...]",
     .summary = "Reads, writes and adds to integers of any width within a string."},
    {.name = "bitfield_ro",
     .arity = -2,
     .flags = kReadOnly | kFast,
     .keys = {Keys::At(1, kRO | kAccess)},
     .run = BitFields<false>,
     .syntax = "key [GET encoding offset [GET encoding offset ...]]",
     .summary = "Reads integers of any width within a string."},
    {.name = "bitop",
     .arity = -4,
     .flags = kWrite | kDenyOom,
     .keys = {Keys::At(2, kOW | kUpdate), Keys::Range(3, -1, 1, kRO | kAccess)},
     .run = BitOp,
     .syntax = "<AND | OR | XOR | NOT | DIFF | DIFF1 | ANDOR | ONE> destkey key [key ...]",
     .summary = "Combines strings bit by bit and stores the result."},
    {.name = "bitpos",
     .arity = -3,
     .flags = kReadOnly,
     .keys = {Keys::At(1, kRO | kAccess)},
     .run = BitPos,
     .syntax = "key bit [start [end [BYTE | BIT]]]",
     .summary = "Finds the first bit that is set, or clear."},
    {.name = "getbit",
     .arity = 3,
     .flags = kReadOnly | kFast,
     .keys = {Keys::At(1, kRO | kAccess)},
     .run = GetBit,
     .syntax = "key offset",
     .summary = "Reads one bit."},
    {.name = "setbit",
     .arity = 4,
     .flags = kWrite | kDenyOom,
     .keys = {Keys::At(1, kRW | kAccess | kUpdate)},
     .run = SetBit,
     .syntax = "key offset value",
     .summary = "Writes one bit and gives the old one."},
};

}  // namespace

Family BitmapCommands() { return {"bitmap", category::kBitmap, kCommands}; }

}  // namespace cairn
