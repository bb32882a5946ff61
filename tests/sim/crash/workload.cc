#include "tests/sim/crash/workload.h"

// Arguments are drawn inside braces, whose order of evaluation is fixed.

namespace cairn::test {
namespace {

constexpr uint64_t kNames = 150;
constexpr size_t kPoolBytes = 256 << 10;

std::string Text(int64_t number) { return std::to_string(number); }
std::string Text(uint64_t number) { return std::to_string(number); }

}  // namespace

Workload::Workload(uint64_t seed)
    : random_(seed),
      name_padding_(random_.Pick({0, 70, 200})),
      largest_value_(random_.Pick({3000, 12'000, 12'000, 30'000})),
      rounds_between_flushes_(random_.Pick({2, 20, 1000})) {}

std::vector<Words> Workload::Next() {
  if (!random_.OneIn(8)) return {Command()};
  std::vector<Words> commands = {{"MULTI"}};
  for (uint64_t left = random_.Between(2, 6); left > 0; --left) commands.push_back(Command());
  commands.push_back({"EXEC"});
  return commands;
}

Words Workload::Command() {
  switch (random_.Below(10)) {
    case 0: return OnList();
    case 1: return OnSet();
    case 2: return OnHash();
    case 3: return OnSortedSet();
    case 4: return OnKey();
    case 5:
    case 6: return Read();
    default: return OnString();
  }
}

// Keys of kind 'c' are many and seldom written, so they pin old segments until those are cleaned.
std::string Workload::Key(char kind) {
  return kind + Text(random_.Below(kind == 'c' ? 60 : kind == 's' ? 5 : 2));
}

std::string Workload::Bytes(size_t size) {
  // Its last quarter compresses.
  static const std::string pool = [] {
    io::sim::Random random(0);
    std::string bytes(kPoolBytes, 0);
    for (size_t i = 0; i < bytes.size(); ++i)
      bytes[i] = static_cast<char>(i < kPoolBytes / 4 * 3 ? 'A' + random.Below(58) : 'a' + i / 64 % 26);
    return bytes;
  }();
  return pool.substr(random_.Below(kPoolBytes - size), size);
}

std::string Workload::Value() {
  if (random_.OneIn(150)) return Bytes(random_.Between(60'000, 140'000));  // It spans segments.
  return Bytes(random_.Below(random_.Pick<uint64_t>({20, 600, 3000, largest_value_})));
}

std::string Workload::Element() {
  return Bytes(random_.Below(random_.OneIn(100) ? 6000 : name_padding_ + 60));
}

std::string Workload::Name(uint64_t number) const { return Text(number) + std::string(name_padding_, '.'); }

Words Workload::Names() {
  Words names(Count());
  for (uint64_t number = random_.Below(kNames); std::string & name : names) name = Name(number++ % kNames);
  return names;
}

Words Workload::Read() {
  switch (random_.Below(9)) {
    case 0: return {"MGET", Key('s'), Key('c'), Key('c'), Key('s')};
    case 1: return {"LRANGE", Key('l'), Text(Index()), Text(Index())};
    case 2: return {"SORT_RO", Key('t'), "ALPHA", "LIMIT", "0", "5"};
    case 3: {
      const std::string key = Key('h');
      return WordsOf("HMGET", key, Names());
    }
    case 4: return {"ZRANGE", Key('z'), Text(Index()), Text(Index()), "WITHSCORES"};
    case 5: return {"ZRANK", Key('z'), Name(random_.Below(kNames))};
    case 6: return {random_.Pick({"TYPE", "PEXPIRETIME", "EXISTS"}), AnyKey()};
    default: return {"GET", Key(random_.Pick({'s', 'c'}))};
  }
}

Words Workload::OnString() {
  switch (random_.Below(12)) {
    case 0: return {"MSET", Key('s'), Value(), Key('c'), Value(), Key('c'), Value()};
    case 1: return {"APPEND", Key('s'), Value()};
    case 2: return {"SETRANGE", Key('s'), Text(random_.Below(1000)), Element()};
    case 3: return {"INCR", Key('n')};
    case 4: return {"SET", Key('s'), Value(), "PX", Text(Lifetime())};
    case 5: return {"SET", Key('s'), Value(), random_.Pick({"NX", "GET", "KEEPTTL"})};
    case 6:
    case 7:
    case 8: return {"SET", Key('c'), Value()};
    default: return {"SET", Key('s'), Value()};
  }
}

Words Workload::OnList() {
  switch (random_.Below(8)) {
    case 0: return {random_.Pick({"LPOP", "RPOP"}), Key('l'), Text(Count())};
    case 1: return {"LSET", Key('l'), Text(Index()), Element()};
    case 2: return {"LTRIM", Key('l'), Text(random_.Below(20)), "-" + Text(random_.Between(1, 20))};
    case 3: return {"LMOVE", Key('l'), Key('l'), "LEFT", "RIGHT"};
    default: break;
  }
  Words words = {random_.Pick({"LPUSH", "RPUSH"}), Key('l')};
  for (uint64_t left = Count(); left > 0; --left) words.push_back(Element());
  return words;
}

Words Workload::OnSet() {
  if (random_.OneIn(8)) return {"SMOVE", Key('t'), Key('t'), Name(random_.Below(kNames))};
  if (random_.OneIn(12)) return {"SUNIONSTORE", Key('t'), Key('t'), Key('t')};
  const Words start = {random_.Pick({"SADD", "SADD", "SREM"}), Key('t')};
  return WordsOf(start, Names());
}

// A hash keeps one field for good. Otherwise whether it exists would depend on background expiry.
Words Workload::OnHash() {
  const std::string key = Key('h');
  const Words names = Names();
  switch (random_.Below(8)) {
    case 7: return {"HDELRANGE", key, '[' + names.front(), '[' + names.back()};
    case 0: return WordsOf("HDEL", key, names);
    case 1: return WordsOf("HPERSIST", key, "FIELDS", names.size(), names);
    case 2:
    case 3: return WordsOf("HPEXPIRE", key, Lifetime(), "FIELDS", names.size(), names);
    default: break;
  }
  Words words = {"HSET", key, "lasting", "1"};
  for (const std::string& name : names) words.insert(words.end(), {name, Element()});
  return words;
}

Words Workload::OnSortedSet() {
  const std::string key = Key('z');
  switch (random_.Below(8)) {
    case 0: return WordsOf("ZREM", key, Names());
    case 1: return {"ZINCRBY", key, Text(Index()), Name(random_.Below(kNames))};
    case 2: return {"ZPOPMIN", key, Text(Count())};
    case 3: return {"ZREMRANGEBYRANK", key, Text(random_.Below(30)), Text(random_.Below(40))};
    default: break;
  }
  Words words = {"ZADD", key};
  for (const std::string& name : Names()) words.insert(words.end(), {Text(Index()), name});
  return words;
}

Words Workload::OnKey() {
  const char kind = random_.Pick({'s', 'c', 'l', 't', 'h', 'z'});
  switch (random_.Below(10)) {
    case 0: return {"RENAME", Key(kind), Key(kind)};
    case 1: return {"RENAME", Key(kind), Key('c')};
    case 2:
    case 3:
      return {"COPY",   Key(kind), Key(random_.Pick({kind, 'c'})), "DB", Text(random_.Below(kDatabases)),
              "REPLACE"};
    case 4: return {"MOVE", Key(kind), Text(random_.Below(kDatabases))};
    case 5: return {"PEXPIRE", Key(kind), Text(Lifetime())};
    case 6: return {"PERSIST", Key(kind)};
    case 7: return {"SWAPDB", "0", "1"};
    case 8:
      if (random_.OneIn(rounds_between_flushes_)) return {"FLUSHDB"};
      [[fallthrough]];
    default: return {"DEL", AnyKey(), Key('c')};
  }
}

}  // namespace cairn::test
