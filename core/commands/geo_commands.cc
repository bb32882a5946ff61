#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "core/commands/families.h"
#include "core/commands/numbers.h"
#include "core/types/destination.h"
#include "core/types/geo.h"
#include "core/types/sorted_set.h"

namespace cairn {
namespace {

using namespace command_flag;
using namespace key_flag;

Result<geo::Point> TakePoint(Args& args) {
  const geo::Point point{TRY(ToDouble(args.Next())), TRY(ToDouble(args.Next()))};
  if (point.valid()) return point;
  return Error::Format("ERR invalid longitude,latitude pair {:f},{:f}", point.longitude, point.latitude);
}

Result<double> ToMetersPerUnit(std::string_view unit) {
  if (IsWord(unit, "M")) return 1.0;
  if (IsWord(unit, "KM")) return 1000.0;
  if (IsWord(unit, "FT")) return 0.3048;
  if (IsWord(unit, "MI")) return 1609.34;
  return Error("ERR unsupported unit provided. please use M, KM, FT, MI");
}

std::optional<geo::Point> FindPoint(const Collection& set, std::string_view member) {
  const std::optional<double> score = FindScore(set, member);
  return score ? std::optional(geo::FromScore(*score)) : std::nullopt;
}

void ReplyWithPoint(geo::Point point, Reply& reply) {
  reply.Array(2);
  reply.Double(point.longitude);
  reply.Double(point.latitude);
}

void ReplyWithDistance(double distance, Reply& reply) {
  const int64_t fixed = std::llrint(distance * 10000);
  char text[32];
  reply.Bulk({text, fmt::format_to(text, "{}.{:04}", fixed / 10000, fixed % 10000)});
}

Status Add(Args args, Transaction& store, Reply& reply) {
  const std::string_view name = args.Next();
  ScoreRule rule;
  bool counts_changes = false;
  while (true) {
    if (args.Take("NX")) {
      rule.only_new = true;
    } else if (args.Take("XX")) {
      rule.only_existing = true;
    } else if (args.Take("CH")) {
      counts_changes = true;
    } else {
      break;
    }
  }
  if (args.empty() || args.size() % 3 != 0 || (rule.only_new && rule.only_existing)) return kSyntaxError;
  absl::InlinedVector<double, 16> scores;
  for (Args rest = args; !rest.empty(); rest.Next()) scores.push_back(geo::ToScore(TRY(TakePoint(rest))));

  Collection set = TRY(OpenSortedSet(store, name));
  ScoreWriter writer(set, rule);
  for (size_t i = 0; i < scores.size(); ++i) writer.Set(args[3 * i + 2], scores[i]);
  if (writer.changed() > 0) set.Notify("zadd");
  reply.Integer(counts_changes ? writer.changed() : writer.added());
  return {};
}

Status Positions(Args args, Transaction& store, Reply& reply) {
  const Collection set = TRY(OpenSortedSet(store, args.Next()));
  reply.Array(args.size());
  for (const std::string_view member : args.rest()) {
    const std::optional<geo::Point> point = FindPoint(set, member);
    point ? ReplyWithPoint(*point, reply) : reply.NullArray();
  }
  return {};
}

Status Geohashes(Args args, Transaction& store, Reply& reply) {
  const Collection set = TRY(OpenSortedSet(store, args.Next()));
  reply.Array(args.size());
  for (const std::string_view member : args.rest()) {
    if (const std::optional<geo::Point> point = FindPoint(set, member)) {
      const auto text = geo::ToText(*point);
      reply.Bulk({text.data(), text.size()});
    } else {
      reply.Null();
    }
  }
  return {};
}

Status Distance(Args args, Transaction& store, Reply& reply) {
  if (args.size() > 4) return kSyntaxError;
  const double unit = args.size() == 4 ? TRY(ToMetersPerUnit(args[3])) : 1;
  const Collection set = TRY(OpenSortedSet(store, args[0]));
  const std::optional<geo::Point> from = FindPoint(set, args[1]);
  const std::optional<geo::Point> to = FindPoint(set, args[2]);
  (from && to) ? ReplyWithDistance(geo::MetersBetween(*from, *to) / unit, reply) : reply.Null();
  return {};
}

// The GEORADIUS commands give the area first. The GEOSEARCH commands give it among the options.
enum class Form : uint8_t { kRadius, kRadiusByMember, kSearch };

class Search {
 public:
  Search(Form form, bool may_store) : form_(form), may_store_(may_store) {}

  Status Run(Args args, Transaction& store, Reply& reply) {
    if (form_ == Form::kSearch && may_store_) destination_ = args.Next();
    const Collection set = TRY(OpenSortedSet(store, args.Next()));
    TRY(Parse(args, set));
    const std::vector<Match> matches = Find(set);
    if (!destination_) {
      reply.Array(matches.size());
      for (const Match& match : matches) ReplyWith(match, reply);
      return {};
    }
    Destination destination(store, *destination_, Type::kSortedSet);
    for (const Match& match : matches) {
      destination.Add(
          {match.member, EncodedScore(stores_distance_ ? match.meters / area_.unit : match.score).bytes()});
    }
    reply.Integer(destination.Finish(form_ == Form::kSearch ? "geosearchstore" : "georadiusstore"));
    return {};
  }

 private:
  enum class Sort : uint8_t { kNone, kNearest, kFarthest };
  enum class Center : uint8_t { kNone, kMember, kPoint };
  enum class Shape : uint8_t { kNone, kCircle, kBox };

  struct Match {
    std::string member;
    double score;
    double meters;
  };

  Status Parse(Args args, const Collection& set) {
    if (form_ == Form::kRadiusByMember && !set.exists()) {
      args.Next(3);
    } else if (form_ != Form::kSearch) {
      TRY(form_ == Form::kRadius ? TakeCenterPoint(args) : TakeCenterMember(args, set));
      TRY(TakeCircle(args));
    }
    while (!args.empty()) TRY(TakeOption(args, set));

    if (destination_ && (with_distance_ || with_hash_ || with_point_)) {
      return Error::Format("ERR {} is not compatible with WITHDIST, WITHHASH and WITHCOORD options",
                           form_ == Form::kSearch ? "GEOSEARCHSTORE" : "STORE option in GEORADIUS");
    }
    if (form_ == Form::kSearch && (center_ == Center::kNone || shape_ == Shape::kNone)) {
      return Error::Format("ERR exactly one of {} can be specified for {}",
                           center_ == Center::kNone ? "FROMMEMBER or FROMLONLAT" : "BYRADIUS and BYBOX",
                           may_store_ ? "GEOSEARCHSTORE" : "GEOSEARCH");
    }
    if (any_ && !count_) return Error("ERR the ANY argument requires COUNT argument");
    if (count_ && !any_ && sort_ == Sort::kNone) sort_ = Sort::kNearest;
    return {};
  }

  Status TakeOption(Args& args, const Collection& set) {
    if (args.Take("WITHDIST")) {
      with_distance_ = true;
    } else if (args.Take("WITHHASH")) {
      with_hash_ = true;
    } else if (args.Take("WITHCOORD")) {
      with_point_ = true;
    } else if (args.Take("ANY")) {
      any_ = true;
    } else if (args.Take("ASC")) {
      sort_ = Sort::kNearest;
    } else if (args.Take("DESC")) {
      sort_ = Sort::kFarthest;
    } else if (args.Take("COUNT", 1)) {
      const int64_t count = TRY(args.Int64());
      if (count <= 0) return Error("ERR COUNT must be > 0");
      count_ = count;
    } else {
      return form_ == Form::kSearch ? TakeSearchOption(args, set) : TakeDestination(args);
    }
    return {};
  }

  Status TakeDestination(Args& args) {
    stores_distance_ = args.Take("STOREDIST", 1);
    if (!may_store_ || !(stores_distance_ || args.Take("STORE", 1))) return kSyntaxError;
    destination_ = args.Next();
    return {};
  }

  Status TakeSearchOption(Args& args, const Collection& set) {
    if (center_ != Center::kPoint && args.Take("FROMMEMBER", 1)) return TakeCenterMember(args, set);
    if (center_ != Center::kMember && args.Take("FROMLONLAT", 2)) return TakeCenterPoint(args);
    if (shape_ != Shape::kBox && args.Take("BYRADIUS", 2)) return TakeCircle(args);
    if (shape_ != Shape::kCircle && args.Take("BYBOX", 3)) return TakeBox(args);
    if (!may_store_ || !args.Take("STOREDIST")) return kSyntaxError;
    stores_distance_ = true;
    return {};
  }

  Status TakeCenterPoint(Args& args) {
    center_ = Center::kPoint;
    area_.center = TRY(TakePoint(args));
    return {};
  }

  Status TakeCenterMember(Args& args, const Collection& set) {
    center_ = Center::kMember;
    const std::optional<geo::Point> point = FindPoint(set, args.Next());
    if (!point && set.exists()) return Error("ERR could not decode requested zset member");
    area_.center = point.value_or(geo::Point());
    return {};
  }

  Status TakeCircle(Args& args) {
    shape_ = Shape::kCircle;
    area_.radius = TRY(ToDouble(args.Next(), Error("ERR need numeric radius")));
    if (*area_.radius < 0) return Error("ERR radius cannot be negative");
    area_.unit = TRY(ToMetersPerUnit(args.Next()));
    return {};
  }

  Status TakeBox(Args& args) {
    shape_ = Shape::kBox;
    area_.width = TRY(ToDouble(args.Next(), Error("ERR need numeric width")));
    area_.height = TRY(ToDouble(args.Next(), Error("ERR need numeric height")));
    if (area_.width < 0 || area_.height < 0) return Error("ERR height or width cannot be negative");
    area_.unit = TRY(ToMetersPerUnit(args.Next()));
    return {};
  }

  std::vector<Match> Find(const Collection& set) const {
    std::vector<Match> matches;
    const size_t count = count_.value_or(set.size());
    const auto keep_best = [&] {
      if (sort_ == Sort::kNone) return;
      std::stable_sort(matches.begin(), matches.end(), [&](const Match& a, const Match& b) {
        return sort_ == Sort::kNearest ? a.meters < b.meters : a.meters > b.meters;
      });
      matches.resize(std::min(matches.size(), count));
    };
    geo::Search(set, area_, [&](const Item& member, double meters) {
      matches.push_back({std::string(member.key), ScoreOf(member), meters});
      if (matches.size() / 2 > count) keep_best();
      return !any_ || matches.size() < count;
    });
    keep_best();
    return matches;
  }

  void ReplyWith(const Match& match, Reply& reply) const {
    if (const int extras = with_distance_ + with_hash_ + with_point_; extras > 0) reply.Array(1 + extras);
    reply.Bulk(match.member);
    if (with_distance_) ReplyWithDistance(match.meters / area_.unit, reply);
    if (with_hash_) reply.Integer(static_cast<int64_t>(match.score));
    if (with_point_) ReplyWithPoint(geo::FromScore(match.score), reply);
  }

  const Form form_;
  const bool may_store_;
  geo::Area area_;
  Center center_ = Center::kNone;
  Shape shape_ = Shape::kNone;
  Sort sort_ = Sort::kNone;
  std::optional<size_t> count_;
  bool any_ = false;
  bool with_distance_ = false;
  bool with_hash_ = false;
  bool with_point_ = false;
  std::optional<std::string_view> destination_;
  bool stores_distance_ = false;
};

template <Form kForm>
Status Read(Args args, Transaction& store, Reply& reply) {
  return Search(kForm, /*may_store=*/false).Run(args, store, reply);
}

template <Form kForm>
Status ReadOrStore(Args args, Transaction& store, Reply& reply) {
  return Search(kForm, /*may_store=*/true).Run(args, store, reply);
}

// The options may repeat and the last one wins, so the key that is written need not follow the first.
template <int16_t kFrom, bool kOfDistances>
constexpr Keys StoreKeys() {
  Keys keys = Keys::After(kOfDistances ? "STOREDIST" : "STORE", kFrom, 0, kOW | kUpdate);
  keys.finder = [](Argv argv, KeyVisitor visit) {
    for (size_t i = kFrom; i + 1 < argv.size(); ++i) {
      const bool of_distances = IsWord(argv[i], "STOREDIST");
      if (!of_distances && !IsWord(argv[i], "STORE")) continue;
      ++i;
      if (of_distances == kOfDistances) visit(i, kOW | kUpdate);
    }
  };
  return keys;
}

constexpr Command kCommands[] = {
    {.name = "geoadd",
     .arity = -5,
     .flags = kWrite | kDenyOom,
     .keys = {Keys::At(1, kRW | kUpdate)},
     .run = Add,
     .syntax = "key [NX | XX] [CH] longitude latitude member [longitude latitude member ...]",
     .summary = "Adds places to a sorted set, or moves them."},
    {.name = "geopos",
     .arity = -2,
     .flags = kReadOnly,
     .keys = {Keys::At(1, kRO | kAccess)},
     .item = 2,
     .run = Positions,
     .syntax = "key [member [member ...]]",
     .summary = "Reads the longitudes and latitudes of places."},
    {.name = "geohash",
     .arity = -2,
     .flags = kReadOnly,
     .keys = {Keys::At(1, kRO | kAccess)},
     .item = 2,
     .run = Geohashes,
     .syntax = "key [member [member ...]]",
     .summary = "Reads places as geohash strings."},
    {.name = "geodist",
     .arity = -4,
     .flags = kReadOnly,
     .keys = {Keys::At(1, kRO | kAccess)},
     .item = 2,
     .run = Distance,
     .syntax = "key member1 member2 [M | KM | FT | MI]",
     .summary = "Measures the distance between two places."},
    {.name = "geosearch",
     .arity = -7,
     .flags = kReadOnly,
     .keys = {Keys::At(1, kRO | kAccess)},
     .run = Read<Form::kSearch>,
     .syntax = "key <FROMMEMBER member | FROMLONLAT longitude latitude> <BYRADIUS radius <M | KM | FT | MI> "
               "| BYBOX width height <M | KM | FT | MI>> [ASC | DESC] [COUNT count [ANY]] [WITHCOORD] "
               "[WITHDIST] [WITHHASH]",
     .summary = "Lists the places in a circle or a box."},
    {.name = "geosearchstore",
     .arity = -8,
     .flags = kWrite | kDenyOom,
     .keys = {Keys::At(1, kOW | kUpdate), Keys::At(2, kRO | kAccess)},
     .run = ReadOrStore<Form::kSearch>,
     .syntax =
         "destination source <FROMMEMBER member | FROMLONLAT longitude latitude> <BYRADIUS radius <M | KM | "
         "FT | MI> | BYBOX width height <M | KM | FT | MI>> [ASC | DESC] [COUNT count [ANY]] [STOREDIST]",
     .summary = "Stores the places in a circle or a box."},
    {.name = "georadius",
     .arity = -6,
     .flags = kWrite | kDenyOom,
     .keys = {Keys::At(1, kRO | kAccess), StoreKeys<6, false>(), StoreKeys<6, true>()},
     .run = ReadOrStore<Form::kRadius>,
     .syntax = "key longitude latitude radius <M | KM | FT | MI> [WITHCOORD] [WITHDIST] [WITHHASH] [COUNT "
               "count [ANY]] [ASC | DESC] [STORE key | STOREDIST key]",
     .summary = "Lists or stores the places near a point."},
    {.name = "georadius_ro",
     .arity = -6,
     .flags = kReadOnly,
     .keys = {Keys::At(1, kRO | kAccess)},
     .run = Read<Form::kRadius>,
     .syntax = "key longitude latitude radius <M | KM | FT | MI> [WITHCOORD] [WITHDIST] [WITHHASH] [COUNT "
               "count [ANY]] [ASC | DESC]",
     .summary = "Lists the places near a point."},
    {.name = "georadiusbymember",
     .arity = -5,
     .flags = kWrite | kDenyOom,
     .keys = {Keys::At(1, kRO | kAccess), StoreKeys<5, false>(), StoreKeys<5, true>()},
     .run = ReadOrStore<Form::kRadiusByMember>,
     .syntax = "key member radius <M | KM | FT | MI> [WITHCOORD] [WITHDIST] [WITHHASH] [COUNT count [ANY]] "
               "[ASC | DESC] [STORE key | STOREDIST key]",
     .summary = "Lists or stores the places near a member."},
    {.name = "georadiusbymember_ro",
     .arity = -5,
     .flags = kReadOnly,
     .keys = {Keys::At(1, kRO | kAccess)},
     .run = Read<Form::kRadiusByMember>,
     .syntax = "key member radius <M | KM | FT | MI> [WITHCOORD] [WITHDIST] [WITHHASH] [COUNT count [ANY]] "
               "[ASC | DESC]",
     .summary = "Lists the places near a member."},
};

}  // namespace

Family GeoCommands() { return {"geo", category::kGeo, kCommands}; }

}  // namespace cairn
