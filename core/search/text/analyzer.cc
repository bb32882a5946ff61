#include "core/search/text/analyzer.h"

#include <glog/logging.h>
#include <libstemmer.h>
#include <unicode/brkiter.h>
#include <unicode/normalizer2.h>

#include <algorithm>
#include <map>
#include <memory>

#include "absl/strings/ascii.h"

namespace cairn::search {
namespace {

struct StemmerDeleter {
  void operator()(sb_stemmer* stemmer) const { sb_stemmer_delete(stemmer); }
};

// Null for kNoLanguage.
sb_stemmer* StemmerFor(std::string_view language) {
  thread_local std::map<std::string, std::unique_ptr<sb_stemmer, StemmerDeleter>, std::less<>> stemmers;
  auto found = stemmers.find(language);
  if (found == stemmers.end()) {
    const std::string name(language);
    found = stemmers.emplace(name, sb_stemmer_new(name.c_str(), nullptr)).first;
  }
  return found->second.get();
}

void CheckIcu(UErrorCode status) { CHECK(U_SUCCESS(status)) << "ICU: " << u_errorName(status); }

void AddWords(std::string_view text, std::vector<std::string>& words) {
  UErrorCode status = U_ZERO_ERROR;
  thread_local const std::unique_ptr<icu::BreakIterator> breaks(
      icu::BreakIterator::createWordInstance(icu::Locale::getRoot(), status));
  const icu::Normalizer2* const folder = icu::Normalizer2::getNFKCCasefoldInstance(status);
  CheckIcu(status);

  const auto whole = icu::UnicodeString::fromUTF8({text.data(), static_cast<int32_t>(text.size())});
  breaks->setText(whole);
  for (int32_t start = breaks->first(), end = 0; (end = breaks->next()) != icu::BreakIterator::DONE;
       start = end) {
    if (breaks->getRuleStatus() < UBRK_WORD_NONE_LIMIT) continue;
    icu::UnicodeString word = folder->normalize(whole.tempSubStringBetween(start, end), status);
    CheckIcu(status);
    // The stemmers know only the plain apostrophe.
    if (!word.isEmpty()) word.findAndReplace(u"\u2019", u"'").toUTF8String(words.emplace_back());
  }
}

}  // namespace

bool IsLanguage(std::string_view name) {
  for (const char** known = sb_stemmer_list(); *known != nullptr; ++known) {
    if (name == *known) return true;
  }
  return name == kNoLanguage;
}

std::vector<std::string> TermsOf(std::string_view text, std::string_view language) {
  std::vector<std::string> terms;
  // No word spans a space, and ASCII letters and digits between two are one word with nothing to normalise.
  for (size_t start = 0, end = 0; start < text.size(); start = end + 1) {
    end = std::min(text.find(' ', start), text.size());
    const std::string_view run = text.substr(start, end - start);
    if (!std::all_of(run.begin(), run.end(), absl::ascii_isalnum)) {
      AddWords(run, terms);
    } else if (!run.empty()) {
      absl::AsciiStrToLower(&terms.emplace_back(run));
    }
  }
  sb_stemmer* const stemmer = StemmerFor(language);
  if (stemmer == nullptr) return terms;
  for (std::string& term : terms) {
    const sb_symbol* const stem = sb_stemmer_stem(stemmer, reinterpret_cast<const sb_symbol*>(term.data()),
                                                  static_cast<int>(term.size()));
    CHECK(stem != nullptr) << "Out of memory in the stemmer";
    term.assign(reinterpret_cast<const char*>(stem), sb_stemmer_length(stemmer));
  }
  return terms;
}

}  // namespace cairn::search
