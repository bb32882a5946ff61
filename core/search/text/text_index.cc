#include "core/search/text/text_index.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

namespace cairn::search {
namespace {

constexpr uint32_t kErased = UINT32_MAX;

bool IsBetter(const TextIndex::Match& a, const TextIndex::Match& b) {
  return a.score > b.score || (a.score == b.score && a.name < b.name);
}

}  // namespace

// MaxScore (Turtle and Flood): once the best so far beat all that the weakest terms could give
// together, those terms are looked up only for documents that the others propose.
class TextIndex::Ranking {
 public:
  Ranking(const TextIndex& index, const std::vector<std::string>& terms, size_t count, const Test& test)
      : index_(index),
        count_(count),
        test_(test),
        per_length_(kSaturation * kLengthWeight * static_cast<double>(index.size()) /
                    static_cast<double>(index.total_length_)) {
    for (const std::string& text : terms) {
      const auto found = index.vocabulary_.find(text);
      if (found != index.vocabulary_.end()) AddCursor(index.terms_[found->second]);
    }
    std::sort(cursors_.begin(), cursors_.end(),
              [](const Cursor& a, const Cursor& b) { return a.bound < b.bound; });
    for (size_t i = 1; i < cursors_.size(); ++i) cursors_[i].bound += cursors_[i - 1].bound;
  }

  std::vector<Match> Run() {
    for (Number first = Earliest(); first != kErased; first = Earliest()) {
      const size_t weak = weak_;
      Gather(first);
      for (size_t word = 0; word < proposed_.size(); ++word) {
        for (uint64_t left = std::exchange(proposed_[word], 0); left != 0; left &= left - 1) {
          const size_t offset = word * 64 + std::countr_zero(left);
          Consider(first + offset, std::exchange(sums_[offset], 0), weak);
        }
      }
    }
    std::sort_heap(best_.begin(), best_.end(), IsBetter);
    return std::move(best_);
  }

 private:
  static constexpr size_t kWindow = 1024;
  // Scores are summed as whole numbers of these, so that the order of the terms does not show in them.
  static constexpr double kUnit = 0x1p-36;
  using Units = int64_t;

  struct Cursor {
    const Posting* at;
    const Posting* end;
    double weight;
    Units bound;  // Of this term and all weaker ones.
  };

  Units Score(double weight, uint32_t frequency, uint32_t length) const {
    return static_cast<Units>(weight * frequency /
                              (frequency + kSaturation * (1 - kLengthWeight) + per_length_ * length));
  }

  void AddCursor(const Term& term) {
    if (term.documents == 0) return;
    const double rarity =
        std::log1p((static_cast<double>(index_.size() - term.documents) + 0.5) / (term.documents + 0.5));
    const double weight = rarity * (kSaturation + 1) / kUnit;
    cursors_.push_back({term.postings.data(), term.postings.data() + term.postings.size(), weight,
                        Score(weight, term.top_frequency, term.least_length)});
  }

  Number Earliest() const {
    Number earliest = kErased;
    for (size_t i = weak_; i < cursors_.size(); ++i) {
      if (cursors_[i].at != cursors_[i].end) earliest = std::min(earliest, cursors_[i].at->document);
    }
    return earliest;
  }

  // Sums the strong terms' scores over a window of documents.
  void Gather(Number first) {
    const uint32_t* const lengths = index_.lengths_.data();
    for (size_t i = weak_; i < cursors_.size(); ++i) {
      const Cursor cursor = cursors_[i];
      const Posting* at = cursor.at;
      for (; at != cursor.end && at->document - first < kWindow; ++at) {
        const size_t offset = at->document - first;
        sums_[offset] += Score(cursor.weight, at->frequency, lengths[at->document]);
        proposed_[offset / 64] |= uint64_t{1} << offset % 64;
      }
      cursors_[i].at = at;
    }
  }

  static void Seek(Cursor& cursor, Number document) {
    ptrdiff_t step = 1;
    for (; step < cursor.end - cursor.at && cursor.at[step].document < document; step *= 2) cursor.at += step;
    cursor.at = std::partition_point(cursor.at, cursor.at + std::min(step, cursor.end - cursor.at),
                                     [&](const Posting& posting) { return posting.document < document; });
  }

  void Consider(Number document, Units score, size_t weak) {
    const uint32_t length = index_.lengths_[document];
    while (weak-- > 0) {
      Cursor& cursor = cursors_[weak];
      if (score + cursor.bound < threshold_) return;
      Seek(cursor, document);
      if (cursor.at != cursor.end && cursor.at->document == document) {
        score += Score(cursor.weight, cursor.at->frequency, length);
      }
    }
    if (score >= threshold_ && length != kErased) {
      Keep({static_cast<double>(score) * kUnit, index_.documents_[document].name});
    }
  }

  void Keep(const Match& match) {
    const bool full = best_.size() == count_;
    if ((full && !IsBetter(match, best_.front())) || (test_ && !(*test_)(match.name))) return;
    if (full) {
      std::pop_heap(best_.begin(), best_.end(), IsBetter);
      best_.pop_back();
    }
    best_.push_back(match);
    std::push_heap(best_.begin(), best_.end(), IsBetter);
    if (best_.size() < count_) return;
    threshold_ = static_cast<Units>(best_.front().score / kUnit);
    while (weak_ < cursors_.size() && cursors_[weak_].bound < threshold_) ++weak_;
  }

  const TextIndex& index_;
  const size_t count_;
  const Test& test_;
  const double per_length_;
  std::vector<Cursor> cursors_;  // Weakest first.
  size_t weak_ = 0;
  Units threshold_ = 0;
  std::vector<Match> best_;  // A heap, with the worst on top.
  std::array<Units, kWindow> sums_{};
  std::array<uint64_t, kWindow / 64> proposed_{};
};

size_t TextIndex::bytes() const {
  return weight_ * (sizeof(Posting) + sizeof(Number)) + terms_.size() * sizeof(Term) +
         documents_.size() * sizeof(Document) +
         (vocabulary_.capacity() + numbers_.capacity()) * sizeof(*numbers_.begin());
}

void TextIndex::Put(std::string_view name, const std::vector<std::string>& terms) {
  Erase(name);
  const auto number = static_cast<Number>(documents_.size());
  const auto length = static_cast<uint32_t>(terms.size());
  std::vector<Number> distinct;
  for (const std::string& text : terms) {
    auto known = vocabulary_.find(text);
    if (known == vocabulary_.end()) {
      terms_.push_back({.text = CountedString(text.data(), text.size())});
      known = vocabulary_.emplace(terms_.back().text, terms_.size() - 1).first;
    }
    Term& term = terms_[known->second];
    if (term.postings.empty() || term.postings.back().document != number) {
      term.postings.push_back({number, 0});
      term.least_length = std::min(term.least_length, length);
      ++term.documents;
      distinct.push_back(known->second);
    }
    term.top_frequency = std::max(term.top_frequency, ++term.postings.back().frequency);
  }
  documents_.push_back({CountedString(name), {distinct.begin(), distinct.end()}});
  numbers_.emplace(documents_.back().name, number);
  lengths_.push_back(length);
  total_length_ += length;
  weight_ += distinct.size() + 1;
}

void TextIndex::Erase(std::string_view name) {
  const auto erased = numbers_.extract(name);
  if (!erased) return;
  const Document document = std::move(documents_[erased.mapped()]);
  for (const Number term : document.terms) --terms_[term].documents;
  total_length_ -= std::exchange(lengths_[erased.mapped()], kErased);
  erased_weight_ += document.terms.size() + 1;
  if (erased_weight_ > weight_ / 4) Compact();
}

void TextIndex::Compact() {
  TextIndex kept;
  std::vector<Number> new_documents(documents_.size());
  kept.numbers_.reserve(size());
  for (Number old = 0; old < documents_.size(); ++old) {
    if (lengths_[old] == kErased) continue;
    new_documents[old] = kept.documents_.size();
    kept.numbers_.emplace(kept.documents_.emplace_back(std::move(documents_[old])).name, new_documents[old]);
    kept.lengths_.push_back(lengths_[old]);
  }
  std::vector<Number> new_terms(terms_.size());
  for (Number old = 0; old < terms_.size(); ++old) {
    Term gone = std::move(terms_[old]);
    if (gone.documents == 0) continue;
    new_terms[old] = kept.terms_.size();
    Term& term = kept.terms_.emplace_back(Term{.text = std::move(gone.text), .documents = gone.documents});
    kept.vocabulary_.emplace(term.text, new_terms[old]);
    term.postings.reserve(term.documents);
    for (const Posting& posting : gone.postings) {
      if (lengths_[posting.document] == kErased) continue;
      term.postings.push_back({new_documents[posting.document], posting.frequency});
      term.top_frequency = std::max(term.top_frequency, posting.frequency);
      term.least_length = std::min(term.least_length, lengths_[posting.document]);
    }
  }
  for (Document& document : kept.documents_) {
    for (Number& term : document.terms) term = new_terms[term];
  }
  kept.total_length_ = total_length_;
  kept.weight_ = weight_ - erased_weight_;
  *this = std::move(kept);
}

std::vector<TextIndex::Match> TextIndex::Search(std::vector<std::string> terms, size_t count,
                                                const Test& test) const {
  if (total_length_ == 0 || count == 0) return {};
  std::sort(terms.begin(), terms.end());
  terms.erase(std::unique(terms.begin(), terms.end()), terms.end());
  return Ranking(*this, terms, count, test).Run();
}

}  // namespace cairn::search
