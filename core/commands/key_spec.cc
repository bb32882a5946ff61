#include "core/commands/key_spec.h"

#include "core/commands/args.h"

namespace cairn {

bool Keys::ForEach(Argv argv, KeyVisitor visit) const {
  if (kind == Kind::kNone) return true;
  if (finder != nullptr) {
    finder(argv, visit);
    return true;
  }
  const auto size = static_cast<int64_t>(argv.size());
  int64_t begin = first;
  if (!keyword.empty()) {
    while (begin < size && !IsWord(argv[begin], keyword)) ++begin;
    if (++begin >= size) return true;
  }
  int64_t end = 0;
  if (kind == Kind::kCounted) {
    const std::optional<int64_t> count = begin < size ? resp::ParseInteger(argv[begin++]) : std::nullopt;
    if (!count || *count < 0 || *count > (size - begin + step - 1) / step) return false;
    end = begin + *count * step;
  } else {
    end = last >= 0 ? begin + last + 1 : begin + (size - begin) / std::max<int64_t>(share, 1) + last + 1;
  }
  for (; begin < std::min(end, size); begin += step) visit(begin, flags);
  return true;
}

}  // namespace cairn
