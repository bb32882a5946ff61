#include "core/monitoring/exposition.h"

#include <fmt/core.h>

#include <iterator>

#include "absl/strings/str_replace.h"

namespace cairn {

Exposition& Exposition::Begin(std::string_view name, std::string_view type, std::string_view help) {
  family_ = fmt::format("cairn_{}", name);
  fmt::format_to(std::back_inserter(text_), "# HELP {0} {1}\n# TYPE {0} {2}\n", family_, help, type);
  return *this;
}

std::string Exposition::Spell(Labels labels) {
  std::string text;
  for (const auto& [name, value] : labels) {
    text +=
        fmt::format("{}{}=\"{}\"", text.empty() ? "" : ",", name,
                    absl::StrReplaceAll(std::string(value), {{"\\", "\\\\"}, {"\"", "\\\""}, {"\n", "\\n"}}));
  }
  return text;
}

void Exposition::AddLine(std::string_view suffix, std::string_view labels, double value) {
  fmt::format_to(std::back_inserter(text_), "{}{}{}{}{} {}\n", family_, suffix, labels.empty() ? "" : "{",
                 labels, labels.empty() ? "" : "}", value);
}

void Exposition::AddBuckets(std::span<const Bucket> buckets, double sum, Labels labels) {
  const std::string own = Spell(labels);
  double count = 0;
  for (const Bucket& bucket : buckets) {
    count += static_cast<double>(bucket.count);
    const std::string bound = &bucket == &buckets.back() ? "+Inf" : fmt::format("{}", bucket.most);
    AddLine("_bucket", fmt::format("{}{}le=\"{}\"", own, own.empty() ? "" : ",", bound), count);
  }
  AddLine("_sum", own, sum);
  AddLine("_count", own, count);
}

}  // namespace cairn
