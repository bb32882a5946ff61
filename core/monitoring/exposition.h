// Writes Prometheus's text format. Every name gets the prefix "cairn_". One thread uses a writer.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace cairn {

class Exposition {
 public:
  // Values are UTF-8.
  using Labels = std::initializer_list<std::pair<std::string_view, std::string_view>>;
  struct Bucket {
    double most = 0;
    uint64_t count = 0;  // Of those above the bucket before.
  };

  // Each begins a family, whose samples follow. A counter's name ends in "_total".
  Exposition& Counter(std::string_view name, std::string_view help) { return Begin(name, "counter", help); }
  Exposition& Gauge(std::string_view name, std::string_view help) { return Begin(name, "gauge", help); }
  Exposition& Histogram(std::string_view name, std::string_view help) {
    return Begin(name, "histogram", help);
  }

  template <typename Number>
  void Add(Number value, Labels labels = {}) {
    AddLine("", Spell(labels), static_cast<double>(value));
  }
  // The last bucket is taken to have no bound.
  void AddBuckets(std::span<const Bucket> buckets, double sum, Labels labels = {});

  std::string Take() && { return std::move(text_); }

 private:
  Exposition& Begin(std::string_view name, std::string_view type, std::string_view help);
  static std::string Spell(Labels labels);
  void AddLine(std::string_view suffix, std::string_view labels, double value);

  std::string family_;
  std::string text_;
};

}  // namespace cairn
