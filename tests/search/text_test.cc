#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/search/text/analyzer.h"
#include "core/search/text/text_index.h"
#include "reference.h"

namespace cairn::search {
namespace {

using testing::ElementsAre;

TEST(AnalyzerTest, SplitsFoldsAndStems) {
  EXPECT_THAT(TermsOf("Rotating  the API-keys,\tsafely!", "english"),
              ElementsAre("rotat", "the", "api", "key", "safe"));
  EXPECT_THAT(TermsOf("the dog’s 3.14 x2", "english"), ElementsAre("the", "dog", "3.14", "x2"));
  EXPECT_THAT(TermsOf("STRASSE Straße ΣΟΦΟΣ σοφος ﬁn", "none"),
              ElementsAre("strasse", "strasse", "σοφοσ", "σοφοσ", "fin"));
  EXPECT_EQ(TermsOf("cafe\u0301", "none"), TermsOf("CAF\u00c9", "none"));
  EXPECT_EQ(TermsOf("Häuser", "german"), TermsOf("Haus", "german"));
  EXPECT_THAT(TermsOf("東京大学に行く", "none"), testing::Contains("東京"));
  EXPECT_THAT(TermsOf(std::string("a\xff"
                                  "b\0c ...",
                                  9),
                      "english"),
              ElementsAre("a", "b", "c"));
}

TEST(TextIndexTest, ScoresMatchAPlainCalculationThroughReplacementsAndErasures) {
  std::mt19937 random(3);
  const auto words = [&](size_t count) {
    std::vector<std::string> picked(count);
    for (std::string& word : picked) word = std::to_string(random() % (1 + random() % (1 + random() % 200)));
    return picked;
  };
  TextIndex index;
  std::map<std::string, std::vector<std::string>> documents;
  for (int step = 1; step <= 6000; ++step) {
    const std::string name = std::to_string(random() % 2000);
    if (random() % 5 == 0) {
      index.Erase(name);
      documents.erase(name);
    } else {
      index.Put(name, documents[name] = words(random() % 12));
    }
    if (step % 100 != 0) continue;
    const std::vector<std::string> query = words(1 + random() % 4);
    const auto passes = [&](std::string_view id) { return step % 300 != 0 || id.ends_with('7'); };
    test::Scores scores = test::Bm25(documents, {query.begin(), query.end()});
    std::erase_if(scores, [&](const auto& scored) { return !passes(scored.first); });
    const std::vector<std::string> best = test::Best(scores, 10);
    const std::vector<TextIndex::Match> found = index.Search(query, 10, passes);
    ASSERT_EQ(found.size(), best.size());
    for (size_t rank = 0; rank < best.size(); ++rank) {
      EXPECT_NEAR(found[rank].score, scores.at(best[rank]), 1e-9);
      EXPECT_NEAR(found[rank].score, scores.at(std::string(found[rank].name)), 1e-9);
    }
  }
  for (const auto& [name, unused] : documents) index.Erase(name);
  EXPECT_EQ(index.bytes(), 0);
}

}  // namespace
}  // namespace cairn::search
