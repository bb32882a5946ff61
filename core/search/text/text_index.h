// Named documents as lists of postings, and the best of them for a query by BM25.
//
// Invariant: the counts that scores use are exact, while the postings of erased documents stay until
// they are a quarter of all. Any number of threads may use the const members while none uses the others.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/pages/counted.h"

namespace cairn::search {

class TextIndex {
 public:
  static constexpr double kSaturation = 1.2;     // k1
  static constexpr double kLengthWeight = 0.75;  // b

  struct Match {
    double score = 0;
    std::string_view name;
  };
  // Asked only of a document that would be among the best so far.
  using Test = std::optional<absl::FunctionRef<bool(std::string_view name)>>;

  size_t size() const { return numbers_.size(); }
  size_t bytes() const;

  void Put(std::string_view name, const std::vector<std::string>& terms);
  void Erase(std::string_view name);

  // Documents with any of the terms: best first, and then by name. A repeated term counts once.
  std::vector<Match> Search(std::vector<std::string> terms, size_t count, const Test& test) const;

 private:
  using Number = uint32_t;
  struct Posting {
    Number document;
    uint32_t frequency;
  };
  struct Term {
    CountedString text;
    CountedVector<Posting> postings;  // In order of document.
    uint32_t documents = 0;
    // Of any of the postings, which together bound the term's score.
    uint32_t top_frequency = 0;
    uint32_t least_length = UINT32_MAX;
  };
  struct Document {
    CountedString name;
    CountedVector<Number> terms;
  };
  class Ranking;

  void Compact();

  CountedDeque<Term> terms_;
  CountedMap<std::string_view, Number> vocabulary_;
  CountedDeque<Document> documents_;
  CountedMap<std::string_view, Number> numbers_;
  CountedVector<uint32_t> lengths_;  // By document, in terms. kErased if it has gone.
  uint64_t total_length_ = 0;
  // Of postings and documents together.
  size_t weight_ = 0;
  size_t erased_weight_ = 0;
};

}  // namespace cairn::search
