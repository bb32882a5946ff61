// Random commands against a model of records, attachments and vector sets.
#include "search_fixture.h"

namespace cairn::test {
namespace {

constexpr size_t kDimension = 5;
const Words kIndexes = {"x", "y"};

struct Attached {
  std::map<std::string, Vector> vectors;  // By index.
  std::map<std::string, Words> texts;

  bool empty() const { return vectors.empty() && texts.empty(); }
};
// A string, or a vector set.
using Value = std::map<std::string, Vector>;
struct ModelDatabase {
  std::map<std::string, Value> records;
  std::map<std::string, Attached> attached;
};

class ModelTest : public SearchFixture, public testing::WithParamInterface<int> {
 protected:
  std::string Id() { return "k" + std::to_string(random_() % 8); }
  std::string Index() { return kIndexes[random_() % kIndexes.size()]; }
  Words Text() {
    Words words(1 + random_() % 4);
    for (std::string& word : words) word = "w" + std::to_string(random_() % 5);
    return words;
  }

  void Remove(ModelDatabase& db, const std::string& id) {
    if (db.records.erase(id) > 0) db.attached.erase(id);
  }
  void Transfer(const std::string& from, ModelDatabase& target, const std::string& to, bool keeps) {
    ModelDatabase& db = dbs_[0];
    if (!db.records.contains(from) || (&db == &target && from == to)) return;
    Remove(target, to);
    target.records[to] = db.records[from];
    if (&db == &target && !db.attached[from].empty()) db.attached[to] = db.attached[from];
    if (!keeps) Remove(db, from);
  }

  // Changes the model, and returns the command that does the same.
  Words NextChange() {
    ModelDatabase& db = dbs_[0];
    const std::string id = Id();
    const std::string other = Id();
    const std::string index = Index();
    const auto record = db.records.find(id);
    const bool is_string = record != db.records.end() && record->second.empty();
    switch (random_() % 24) {
      case 0:
      case 1: db.records[id].clear(); return {"SET", id, "{}"};
      case 2: Remove(db, id); return {"DEL", id};
      case 3: Remove(db, id); return {"PEXPIREAT", id, "1"};
      case 4: db.attached[id].vectors.erase(index); return {"VDEL", id, "NS", index};
      case 5: db.attached[id].texts.erase(index); return {"TDEL", id, "NS", index};
      case 6: Transfer(id, db, other, /*keeps=*/false); return {"RENAME", id, other};
      case 7: Transfer(id, db, other, /*keeps=*/true); return {"COPY", id, other, "REPLACE"};
      case 8:
        if (!dbs_[1].records.contains(id)) Transfer(id, dbs_[1], id, /*keeps=*/false);
        return {"MOVE", id, "1"};
      case 9: std::swap(dbs_[0], dbs_[1]); return {"SWAPDB", "0", "1"};
      case 10: return NextSweepingChange(index);
      case 11:
      case 12:
      case 13:
      case 14:
        return WordsOf("VSET", id, "NS", index,
                       ValuesOf(db.attached[id].vectors[index] = RandomVector(random_, kDimension)));
      case 15:
      case 16:
      case 17: return WordsOf("TSET", id, "NS", index, "TEXT", db.attached[id].texts[index] = Text());
      case 18:
      case 19:
        if (record != db.records.end() && record->second.erase(other) > 0 && record->second.empty())
          Remove(db, id);
        return {"VREM", id, other};
      default: {
        const Vector vector = RandomVector(random_, kDimension);
        if (!is_string) db.records[id][other] = vector;
        return WordsOf("VADD", id, ValuesOf(vector), other, "NOQUANT");
      }
    }
  }

  Words NextSweepingChange(const std::string& index) {
    if (random_() % 4 == 0) return dbs_[0] = {}, Words{"FLUSHDB"};
    if (random_() % 3 != 0) return {"INDEX.SET", index, "LAYOUT", random_() % 2 == 0 ? "pq" : "float32"};
    for (auto& [id, attached] : dbs_[0].attached) {
      attached.vectors.erase(index);
      attached.texts.erase(index);
    }
    return {"INDEX.DROP", index};
  }

  struct Check {
    Words command;
    Scores scores;
  };
  std::vector<Check> Checks() {
    std::vector<Check> checks;
    const Vector query = RandomVector(random_, kDimension);
    const Words terms = Text();
    for (const std::string& index : kIndexes) {
      std::map<std::string, Vector> vectors;
      std::map<std::string, Words> texts;
      for (const auto& [id, attached] : dbs_[0].attached) {
        if (attached.vectors.contains(index)) vectors[id] = attached.vectors.at(index);
        if (attached.texts.contains(index)) texts[id] = attached.texts.at(index);
      }
      checks.push_back({WordsOf("VSEARCH", "NS", index, ValuesOf(query)), Cosines(vectors, query)});
      checks.push_back(
          {WordsOf("TSEARCH", "NS", index, "TEXT", terms), Bm25(texts, {terms.begin(), terms.end()})});
    }
    for (const auto& [id, elements] : dbs_[0].records) {
      if (elements.empty()) continue;
      Check& check = checks.emplace_back(
          Check{WordsOf("VSIM", id, ValuesOf(query), "WITHSCORES"), Cosines(elements, query)});
      for (auto& [element, score] : check.scores) score = (1 + score) / 2;
    }
    return checks;
  }
  static void Verify(const Check& check, const Response& reply) {
    const Scores found = ScoresOf(reply);
    ASSERT_EQ(found.size(), check.scores.size()) << check.command[0] << " " << reply;
    for (const auto& [id, score] : check.scores) {
      ASSERT_TRUE(found.contains(id)) << check.command[0] << " " << reply;
      ASSERT_NEAR(found.at(id), score, 1e-5) << check.command[0] << " " << id;
    }
  }

  // Each change is followed by searches, which must see it.
  void RunTransaction(bool passes_quota) {
    const auto before = dbs_;
    const bool searches = random_() % 4 != 0;
    std::vector<std::optional<Check>> queued;
    Call("MULTI");
    for (size_t left = 1 + random_() % 4; left > 0; --left) {
      Send(NextChange());
      queued.emplace_back();
      for (const Check& check : searches ? Checks() : std::vector<Check>())
        Send(queued.emplace_back(check)->command);
    }
    if (passes_quota) Send("SET", "large", std::string(30'000, 'x'));
    const Response replies = Call("EXEC");
    if (passes_quota) {
      dbs_ = before;
      ASSERT_THAT(replies, IsError("QUOTA"));
      return;
    }
    ASSERT_EQ(replies.items.size(), queued.size()) << replies;
    for (size_t i = 0; i < queued.size(); ++i) {
      // Only a named index that is being rebuilt may refuse.
      if (!queued[i] || (replies.items[i].text.starts_with("LOADING") && queued[i]->command[0] != "VSIM"))
        continue;
      Verify(*queued[i], replies.items[i]);
    }
  }

  std::array<ModelDatabase, 2> dbs_;
};

TEST_P(ModelTest, IndexesFollowEveryChangeUndoingAndRestart) {
  random_.seed(GetParam());
  ASSERT_THAT(Call("NS.CREATE", "t", "MAXBYTES", 20'000), IsOk());
  ASSERT_THAT(Call("NS.USE", "t"), IsOk());
  for (int step = 0; step < 150 && !HasFailure(); ++step) {
    SCOPED_TRACE(step);
    const unsigned choice = random_() % 50;
    if (choice < 2) {
      if (random_() % 2 == 0) Call("SAVE");
      choice == 0 ? CutPowerAndRecover() : Restart();
      ASSERT_THAT(Call("NS.USE", "t"), IsOk());
    } else if (choice < 14) {
      RunTransaction(/*passes_quota=*/choice % 2 == 0);
    } else {
      Call(NextChange());
    }
    std::vector<std::pair<Check, PendingReply>> sent;
    for (const Check& check : Checks()) sent.emplace_back(check, Send(check.command));
    ASSERT_THAT(Call("DBSIZE"), IsInteger(static_cast<int64_t>(dbs_[0].records.size())));
    for (const auto& [check, reply] : sent) Verify(check, reply.get());
  }
  Call("FLUSHALL");
  EXPECT_THAT(Call("SET", "large", std::string(19'990, 'x')), IsOk()) << "the quota still counts something";
}

INSTANTIATE_TEST_SUITE_P(Seeds, ModelTest, testing::Range(0, 4));

}  // namespace
}  // namespace cairn::test
