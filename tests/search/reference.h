// Plain calculations of what the indexes should answer.
#pragma once

#include <algorithm>
#include <cmath>
#include <map>
#include <random>
#include <set>
#include <string>
#include <vector>

namespace cairn::test {

using Vector = std::vector<float>;
using Scores = std::map<std::string, double>;

inline Vector RandomVector(std::mt19937& random, size_t dimension) {
  Vector vector(dimension);
  for (float& value : vector) value = std::normal_distribution<float>()(random);
  return vector;
}

inline double Cosine(const Vector& a, const Vector& b) {
  double dot = 0;
  double square_a = 0;
  double square_b = 0;
  const float* y = b.data();
  for (const float *x = a.data(), *end = x + a.size(); x != end; ++x, ++y) {
    dot += *x * *y;
    square_a += *x * *x;
    square_b += *y * *y;
  }
  return dot / std::sqrt(square_a * square_b);
}

inline Scores Cosines(const std::map<std::string, Vector>& vectors, const Vector& query) {
  Scores scores;
  for (const auto& [id, vector] : vectors) scores[id] = Cosine(vector, query);
  return scores;
}

inline Scores Bm25(const std::map<std::string, std::vector<std::string>>& documents,
                   const std::set<std::string>& query) {
  const auto count = static_cast<double>(documents.size());
  double mean_length = 0;
  for (const auto& [id, words] : documents) mean_length += static_cast<double>(words.size()) / count;
  Scores scores;
  for (const std::string& term : query) {
    Scores frequencies;
    for (const auto& [id, words] : documents) {
      if (const auto found = std::count(words.begin(), words.end(), term))
        frequencies[id] = static_cast<double>(found);
    }
    const auto having = static_cast<double>(frequencies.size());
    for (const auto& [id, frequency] : frequencies) {
      const double norm = 1.2 * (0.25 + 0.75 * static_cast<double>(documents.at(id).size()) / mean_length);
      scores[id] +=
          std::log(1 + (count - having + 0.5) / (having + 0.5)) * frequency * 2.2 / (frequency + norm);
    }
  }
  return scores;
}

inline std::vector<std::string> Best(const Scores& scores, size_t count) {
  std::vector<std::pair<double, const std::string*>> ranked;
  for (const auto& [id, score] : scores) ranked.emplace_back(-score, &id);
  count = std::min(count, ranked.size());
  std::partial_sort(ranked.data(), ranked.data() + count, ranked.data() + ranked.size());
  std::vector<std::string> ids(count);
  for (size_t i = 0; i < count; ++i) ids[i] = *ranked[i].second;
  return ids;
}

}  // namespace cairn::test
