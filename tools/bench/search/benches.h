// The measurements of cairn-search-bench. Each returns figures by name.
#pragma once

#include <map>
#include <string>

namespace cairn::bench {

using Figures = std::map<std::string, double>;

struct SearchLoad {
  int port = 0;
  size_t count = 0;    // Of vectors or documents.
  double seconds = 0;  // For which queries are timed.
};

// `data` is "clusters", or the folder of Fashion-MNIST. Without a layout it fills a vector set.
Figures BenchVectors(const SearchLoad& load, const std::string& data, const std::string& layout);
Figures BenchText(const SearchLoad& load);
// The same documents and queries, in a database that it makes in `folder`.
Figures BenchXapian(const SearchLoad& load, const std::string& folder);

}  // namespace cairn::bench
