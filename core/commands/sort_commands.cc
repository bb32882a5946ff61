// SORT and SORT_RO. Their patterns name keys that no row can declare, so they are wide.
#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "core/commands/families.h"
#include "core/commands/index_range.h"
#include "core/commands/numbers.h"
#include "core/types/destination.h"
#include "core/types/hash.h"

namespace cairn {
namespace {

using namespace command_flag;
using namespace key_flag;

// "#" is the element itself. Otherwise the element replaces the first star, which gives the name of
// a string, or with "->field" after it, of a hash.
class Pattern {
 public:
  explicit Pattern(std::string_view text) : text_(text), star_(text.find('*')) {
    const size_t arrow = text.find("->", star_);
    if (arrow == std::string_view::npos || arrow + 2 == text.size()) return;
    text_ = text.substr(0, arrow);
    field_ = text.substr(arrow + 2);
  }

  bool has_star() const { return star_ != std::string_view::npos; }

  // Valid until the next look-up.
  std::optional<std::string_view> LookUp(std::string_view element, Transaction& store) {
    if (text_ == "#") return element;
    if (!has_star()) return std::nullopt;
    name_.assign(text_).replace(star_, 1, element);
    const Key key = store.Open(name_);
    if (!key.exists() || key.type() != (field_.empty() ? Type::kString : Type::kHash)) return std::nullopt;
    if (field_.empty()) return key.Bytes();
    const std::optional<Item> field = Hash(key).Find(field_);
    return field ? std::optional(field->value) : std::nullopt;
  }

 private:
  std::string_view text_;
  size_t star_;
  std::string_view field_;
  std::string name_;
};

struct Options {
  static Result<Options> Parse(Args args, bool may_store) {
    Options options;
    while (!args.empty()) {
      if (args.Take("ASC")) {
        options.descending = false;
      } else if (args.Take("DESC")) {
        options.descending = true;
      } else if (args.Take("ALPHA")) {
        options.alphabetic = true;
      } else if (args.Take("LIMIT", 2)) {
        options.offset = TRY(args.Int64());
        options.limit = TRY(args.Int64());
      } else if (may_store && args.Take("STORE", 1)) {
        options.destination = args.Next();
      } else if (args.Take("BY", 1)) {
        options.by.emplace(args.Next());
        options.sorts = options.sorts && options.by->has_star();
      } else if (args.Take("GET", 1)) {
        options.gets.emplace_back(args.Next());
      } else {
        return kSyntaxError;
      }
    }
    if (options.gets.empty()) options.gets.emplace_back("#");
    return options;
  }

  // A negative limit is none.
  IndexRange Window(size_t size) const {
    const size_t first = std::min<size_t>(std::max<int64_t>(offset, 0), size);
    return {first, std::min<size_t>(limit, size - first)};
  }

  bool sorts = true;
  bool descending = false;
  bool alphabetic = false;
  int64_t offset = 0;
  int64_t limit = -1;
  std::optional<Pattern> by;
  std::vector<Pattern> gets;
  std::optional<std::string_view> destination;
};

using Elements = std::vector<std::string>;

Elements Copy(const Collection& source, IndexRange range, bool backwards) {
  Elements elements;
  if (range.count == 0) return elements;
  elements.reserve(range.count);
  const bool is_list = source.key().type() == Type::kList;
  source.Walk(backwards ? source.size() - 1 - range.first : range.first, range.count,
              backwards ? Direction::kBackward : Direction::kForward,
              [&](const Item& item) { elements.emplace_back(is_list ? item.value : item.key); });
  return elements;
}

// The window of `elements` in the order of their weights. Equal weights keep their order.
template <typename Weight, typename Weigh>
Result<Elements> SortBy(Elements elements, const Options& options, const Weigh& weigh) {
  std::vector<std::pair<Weight, size_t>> order;
  order.reserve(elements.size());
  for (size_t i = 0; i < elements.size(); ++i) order.emplace_back(TRY(weigh(elements[i])), i);

  const auto before = [&](const auto& a, const auto& b) {
    const auto comparison = a.first <=> b.first;
    if (std::is_eq(comparison)) return a.second < b.second;
    return std::is_lt(comparison) != options.descending;
  };
  const IndexRange window = options.Window(order.size());
  const auto first = order.begin() + static_cast<ptrdiff_t>(window.first);
  const auto end = order.begin() + static_cast<ptrdiff_t>(window.end());
  std::nth_element(order.begin(), end, order.end(), before);
  std::nth_element(order.begin(), first, end, before);
  std::sort(first, end, before);

  Elements sorted;
  sorted.reserve(window.count);
  for (auto entry = first; entry != end; ++entry) sorted.push_back(std::move(elements[entry->second]));
  return sorted;
}

Result<Elements> Select(const Collection& source, Options& options, Transaction& store) {
  const bool is_set = source.exists() && source.key().type() == Type::kSet;
  if (!options.sorts && is_set && (options.destination || store.in_script())) {
    // What is stored, or what a script goes on to do, does not depend on how the set is laid out.
    options.sorts = options.alphabetic = true;
    options.by.reset();
  }
  if (!options.sorts) return Copy(source, options.Window(source.size()), options.descending && !is_set);

  Elements elements = Copy(source, {0, source.size()}, /*backwards=*/false);
  Pattern by = options.by.value_or(Pattern("#"));
  if (options.alphabetic) {
    using Text = std::optional<std::string>;
    return SortBy<Text>(std::move(elements), options, [&](std::string_view element) -> Result<Text> {
      return Text(by.LookUp(element, store));
    });
  }
  // The element decides between equal numbers.
  using Number = std::pair<double, std::string_view>;
  return SortBy<Number>(std::move(elements), options, [&](std::string_view element) -> Result<Number> {
    constexpr Error kNotANumber("ERR One or more scores can't be converted into double");
    return Number(TRY(ToDouble(by.LookUp(element, store).value_or("0"), kNotANumber)), element);
  });
}

template <bool kMayStore>
Status Sort(Args args, Transaction& store, Reply& reply) {
  const std::string_view name = args.Next();
  Options options = TRY(Options::Parse(args, kMayStore));
  const Key key = store.Open(name);
  const Type type = key.exists() ? key.type() : Type::kList;
  if (type != Type::kList && type != Type::kSet && type != Type::kSortedSet) return kWrongType;
  const Elements elements = TRY(Select(Collection(key, type), options, store));

  if (!options.destination) {
    reply.Array(elements.size() * options.gets.size());
    for (size_t i = 0; i < elements.size() && !reply.overflowed(); ++i) {
      for (Pattern& get : options.gets) reply.BulkOrNull(get.LookUp(elements[i], store));
    }
    return {};
  }
  // A pattern may name the destination, so it counts as a source.
  Destination destination(store, *options.destination, Type::kList, {&*options.destination, 1});
  for (const std::string& element : elements) {
    for (Pattern& get : options.gets) destination.Add({.value = get.LookUp(element, store).value_or("")});
  }
  reply.Integer(destination.Finish("sortstore"));
  return {};
}

void FindDestination(Argv argv, KeyVisitor visit) {
  std::optional<size_t> last;
  for (Args args(argv.subspan(2)); !args.empty(); args.Next()) {
    if (args.Take("STORE", 1)) {
      last = argv.size() - args.size();
    } else if (args.Take("LIMIT", 2)) {
      args.Next();
    } else if (!args.Take("BY", 1)) {
      args.Take("GET", 1);
    }
  }
  if (last) visit(*last, kOW | kUpdate);
}

constexpr Keys kPatternKeys = Keys::Custom([](Argv, KeyVisitor) {}, kRO | kAccess);
constexpr Categories kSortCategories =
    category::kSet | category::kSortedSet | category::kList | category::kDangerous;

constexpr Command kCommands[] = {
    {.name = "sort",
     .arity = -2,
     .flags = kWrite | kDenyOom | kWide,
     .categories = kSortCategories,
     .keys = {Keys::At(1, kRO | kAccess), kPatternKeys, Keys::Custom(FindDestination, kOW | kUpdate)},
     .run = Sort<true>,
     .syntax = "key [BY pattern] [LIMIT offset count] [GET pattern [GET pattern ...]] [ASC | DESC] [ALPHA] "
               "[STORE destination]",
     .summary = "Lists or stores the elements of a list, set or sorted set in order."},
    {.name = "sort_ro",
     .arity = -2,
     .flags = kReadOnly | kWide,
     .categories = kSortCategories,
     .keys = {Keys::At(1, kRO | kAccess), kPatternKeys},
     .run = Sort<false>,
     .syntax = "key [BY pattern] [LIMIT offset count] [GET pattern [GET pattern ...]] [ASC | DESC] [ALPHA]",
     .summary = "Lists the elements of a list, set or sorted set in order."},
};

}  // namespace

Family SortCommands() { return {"generic", 0, kCommands}; }

}  // namespace cairn
