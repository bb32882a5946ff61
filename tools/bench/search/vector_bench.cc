// Inserts vectors, finds the least EF that gives the wanted recall, and times queries with it.
#include <zlib.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <random>
#include <stdexcept>

#include "benches.h"
#include "client.h"
#include "core/search/vectors/rows.h"

namespace cairn::bench {
namespace {

using Vectors = std::vector<std::vector<float>>;

constexpr size_t kQueries = 1000;
constexpr size_t kNearest = 10;
constexpr double kWantedRecall = 0.97;
// A server that never reaches that is timed where it comes this close to its best.
constexpr double kNearBest = 0.005;
constexpr std::array kEfforts = {10, 12, 14, 16, 18,  20,  24,  28,  32,  36, 40,
                                 48, 56, 64, 80, 100, 128, 160, 200, 300, 500};

Vectors ReadImages(const std::string& path, size_t count) {
  constexpr int kHeaderBytes = 16;
  const std::unique_ptr<gzFile_s, decltype(&gzclose)> file(gzopen(path.c_str(), "rb"), gzclose);
  if (!file) throw std::runtime_error(path + " is missing: install dataset-fashion-mnist");
  gzseek(file.get(), kHeaderBytes, SEEK_SET);
  Vectors images(count);
  for (std::vector<float>& image : images) {
    std::array<uint8_t, 784> pixels;
    if (gzfread(pixels.data(), pixels.size(), 1, file.get()) != 1)
      throw std::runtime_error(path + " has too few images");
    image.assign(pixels.begin(), pixels.end());
  }
  return images;
}

// Like embeddings: overlapping clusters in 24 dimensions, spread over 128 with some noise.
Vectors Clusters(size_t count, unsigned seed) {
  std::mt19937 random(0);
  const auto normal = [&](size_t rows, size_t columns) {
    Vectors matrix(rows, std::vector<float>(columns));
    std::normal_distribution<float> draw;
    for (std::vector<float>& row : matrix)
      std::generate(row.begin(), row.end(), [&] { return draw(random); });
    return matrix;
  };
  const Vectors centres = normal(100, 24);
  const Vectors axes = normal(128, 24);
  random.seed(seed);
  Vectors vectors = normal(count, axes.size());
  for (std::vector<float>& vector : vectors) {
    std::vector<float> point = normal(1, 24).front();
    std::transform(point.begin(), point.end(), centres[random() % centres.size()].begin(), point.begin(),
                   std::plus());
    for (size_t i = 0; i < axes.size(); ++i)
      vector[i] += std::inner_product(point.begin(), point.end(), axes[i].begin(), 0.0F);
  }
  return vectors;
}

// By exact cosine. The vectors are taken a block at a time, which stays in the cache for all queries.
std::vector<std::vector<search::Neighbor>> TrueNearest(Vectors vectors, Vectors queries) {
  constexpr size_t kBlock = 128;
  search::Rows rows(search::Coding::kFloat, queries.front().size());
  for (std::vector<float>& vector : vectors) {
    search::Normalize(vector);
    rows.Append({search::BytesOfFloats(vector)});
  }
  std::vector<search::Probe> probes(queries.size());
  for (size_t query = 0; query < queries.size(); ++query) {
    search::Normalize(queries[query]);
    rows.Aim(queries[query], probes[query]);
  }
  std::vector<std::vector<search::Neighbor>> nearest(queries.size());
  for (size_t first = 0; first < rows.size(); first += kBlock) {
    std::vector<search::Node> block(std::min(kBlock, rows.size() - first));
    std::iota(block.begin(), block.end(), first);
    for (size_t query = 0; query < queries.size(); ++query) {
      std::vector<search::Neighbor>& best = nearest[query];
      for (const search::Neighbor& measured : rows.Measure(probes[query], block)) {
        if (best.size() == kNearest && best.back() < measured) continue;
        best.insert(std::upper_bound(best.begin(), best.end(), measured), measured);
        best.resize(std::min(best.size(), kNearest));
      }
    }
  }
  return nearest;
}

std::vector<Command> Searches(const Vectors& queries, bool in_set, int effort) {
  std::vector<Command> commands;
  for (const std::vector<float>& query : queries) {
    const std::string blob(search::BytesOfFloats(query));
    const std::string ef = std::to_string(effort);
    commands.push_back(in_set ? Command{"VSIM", "set", "FP32", blob, "COUNT", "10", "EF", ef}
                              : Command{"VSEARCH", "NS", "index", "K", "10", "EF", ef, "FP32", blob});
  }
  return commands;
}

double InsertRate(Client& client, const Vectors& vectors, bool in_set) {
  std::vector<Command> commands;
  for (const std::vector<float>& vector : vectors) {
    const std::string blob(search::BytesOfFloats(vector));
    const std::string id = std::to_string(commands.size());
    commands.push_back(in_set ? Command{"VADD", "set", "FP32", blob, id}
                              : Command{"VSET", id, "NS", "index", "FP32", blob});
  }
  // The time runs until all of them can be found.
  commands.push_back(Searches({vectors.back()}, in_set, kEfforts[0]).front());
  const Stopwatch watch;
  client.Run(commands);
  return static_cast<double>(vectors.size()) / watch.seconds();
}

}  // namespace

Figures BenchVectors(const SearchLoad& load, const std::string& data, const std::string& layout) {
  const bool made_up = data == "clusters";
  const Vectors vectors =
      made_up ? Clusters(load.count, 1) : ReadImages(data + "/train-images-idx3-ubyte.gz", load.count);
  const Vectors queries =
      made_up ? Clusters(kQueries, 2) : ReadImages(data + "/t10k-images-idx3-ubyte.gz", kQueries);
  const auto truth = TrueNearest(vectors, queries);
  const bool in_set = layout.empty();
  Client client(load.port);
  if (!in_set) client.Run({{"INDEX.SET", "index", "LAYOUT", layout}});
  const double inserts = InsertRate(client, vectors, in_set);

  std::vector<double> recalls;
  while (recalls.size() < kEfforts.size() && (recalls.empty() || recalls.back() < kWantedRecall)) {
    double hits = 0;
    client.Run(Searches(queries, in_set, kEfforts[recalls.size()]),
               [&](size_t query, const redisReply& reply) {
                 for (size_t i = 0; i < reply.elements; i += in_set ? 1 : 2) {
                   for (const search::Neighbor& near : truth[query])
                     hits += near.node == std::stoul(reply.element[i]->str) ? 1 : 0;
                 }
               });
    recalls.push_back(hits / (kQueries * kNearest));
  }
  const double enough = recalls.back() >= kWantedRecall ? kWantedRecall : recalls.back() - kNearBest;
  const size_t step =
      std::find_if(recalls.begin(), recalls.end(), [&](double recall) { return recall >= enough; }) -
      recalls.begin();

  std::vector<Command> searches = Searches(queries, in_set, kEfforts[step]);
  const auto rate = [&] {
    return RateOf(searches.size(), load.seconds / (in_set ? 2 : 1), [&] { client.Run(searches); });
  };
  double best = rate();
  if (in_set) {
    // On one core Redis is quicker without a thread for each query.
    for (Command& search : searches) search.emplace_back("NOTHREAD");
    best = std::max(best, rate());
  }
  return {{"inserts", inserts}, {"queries", best}, {"recall", recalls[step]}, {"effort", kEfforts[step]}};
}

}  // namespace cairn::bench
