// Measures vector and text search, and prints the figures as JSON.
#include <fmt/core.h>
#include <gflags/gflags.h>

#include <exception>
#include <utility>

#include "benches.h"

DEFINE_int32(port, 6379, "of the server, on loopback");
DEFINE_string(data, "fashion", "fashion, clusters or text");
DEFINE_string(fashion, "/usr/share/datasets/fashion-mnist", "where Debian's dataset-fashion-mnist is");
DEFINE_uint64(count, 10'000, "vectors or documents");
DEFINE_string(layout, "", "of a named index; without one, a vector set is used");
DEFINE_string(xapian, "", "for text: a new folder, to measure Xapian in place of a server");
DEFINE_double(seconds, 3, "for which queries are timed");

int main(int argc, char** argv) try {
  using namespace cairn::bench;
  gflags::ParseCommandLineFlags(&argc, &argv, true);
  const SearchLoad load{FLAGS_port, FLAGS_count, FLAGS_seconds};
  const Figures figures =
      FLAGS_data != "text"
          ? BenchVectors(load, FLAGS_data == "fashion" ? FLAGS_fashion : FLAGS_data, FLAGS_layout)
      : FLAGS_xapian.empty() ? BenchText(load)
                             : BenchXapian(load, FLAGS_xapian);
  for (char before = '{'; const auto& [name, value] : figures)
    fmt::print("{}\"{}\": {}", std::exchange(before, ','), name, value);
  fmt::print("}}\n");
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
