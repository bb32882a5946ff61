// Top-10 queries of one to four words over documents of 20 to 140. All words follow Zipf's law.
#include <xapian.h>

#include <cmath>
#include <random>
#include <sstream>
#include <stdexcept>

#include "benches.h"
#include "client.h"

namespace cairn::bench {
namespace {

constexpr size_t kQueries = 500;
constexpr double kVocabulary = 100'000;

std::vector<std::string> Texts(size_t count, size_t least_words, size_t most_words) {
  constexpr std::string_view kConsonants = "bcdfghklmnprstvz";
  std::mt19937 random(least_words);
  std::vector<std::string> texts(count);
  for (std::string& text : texts) {
    for (size_t words = std::uniform_int_distribution(least_words, most_words)(random); words > 0; --words) {
      auto rank = static_cast<size_t>(std::pow(kVocabulary, std::uniform_real_distribution()(random)));
      for (; rank > 0; rank /= 64) (text += kConsonants[rank % 16]) += "aiou"[rank / 16 % 4];
      if (words > 1) text += ' ';
    }
  }
  return texts;
}

std::vector<std::string> Documents(size_t count) { return Texts(count, 20, 140); }
std::vector<std::string> Queries() { return Texts(kQueries, 1, 4); }

}  // namespace

Figures BenchText(const SearchLoad& load) {
  std::vector<Command> inserts;
  for (const std::string& text : Documents(load.count)) {
    inserts.push_back({"TSET", std::to_string(inserts.size()), "NS", "index", "TEXT", text});
  }
  std::vector<Command> searches;
  for (const std::string& text : Queries())
    searches.push_back({"TSEARCH", "NS", "index", "K", "10", "TEXT", text});
  inserts.push_back(searches.front());

  Client client(load.port);
  const Stopwatch watch;
  client.Run(inserts);
  const double insert_rate = static_cast<double>(load.count) / watch.seconds();
  double found = 0;
  client.Run(searches,
             [&](size_t, const redisReply& reply) { found += static_cast<double>(reply.elements) / 2; });
  return {{"inserts", insert_rate},
          {"found", found},
          {"queries", RateOf(kQueries, load.seconds, [&] { client.Run(searches); })}};
}

// With the same stemmer and BM25 constants, no positions, and a compacted database in the page cache.
Figures BenchXapian(const SearchLoad& load, const std::string& folder) try {
  const Xapian::Stem stem("english");
  Xapian::WritableDatabase written(folder, Xapian::DB_CREATE | Xapian::DB_NO_SYNC | Xapian::DB_NO_TERMLIST);
  Xapian::TermGenerator generator;
  generator.set_stemmer(stem);
  generator.set_stemming_strategy(Xapian::TermGenerator::STEM_ALL);
  for (const std::string& text : Documents(load.count)) {
    const Xapian::Document document;
    generator.set_document(document);
    generator.index_text_without_positions(text);
    written.add_document(document);
  }
  written.commit();
  written.compact(folder + "/compacted");

  Xapian::Enquire enquire(Xapian::Database(folder + "/compacted"));
  enquire.set_weighting_scheme(Xapian::BM25Weight(1.2, 0, 0, 0.75, 0));
  std::vector<Xapian::Query> queries;
  for (const std::string& text : Queries()) {
    std::vector<std::string> terms;
    std::istringstream words(text);
    for (std::string word; words >> word;) terms.push_back(stem(word));
    queries.emplace_back(Xapian::Query::OP_OR, terms.begin(), terms.end());
  }
  double found = 0;
  const auto pass = [&] {
    found = 0;
    for (const Xapian::Query& query : queries) {
      enquire.set_query(query);
      found += enquire.get_mset(0, 10).size();
    }
  };
  pass();
  return {{"found", found}, {"queries", RateOf(kQueries, load.seconds, pass)}};
} catch (const Xapian::Error& error) {
  throw std::runtime_error(error.get_description());
}

}  // namespace cairn::bench
