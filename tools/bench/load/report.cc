#include "tools/bench/load/report.h"

#include <fmt/core.h>

#include <algorithm>

namespace cairn::bench {
namespace {

double Ratio(double part, double whole) { return whole == 0 ? 0 : part / whole; }

// Fills a layout that names the figures that it wants.
std::string Format(const char* layout, const Tally& tally) {
  const double seconds = std::chrono::duration<double>(tally.elapsed).count();
  const auto micros = [&](double percent) { return tally.latency_ns.Percentile(percent) / 1e3; };
  return fmt::format(fmt::runtime(layout), fmt::arg("commands", tally.commands),
                     fmt::arg("requests", tally.requests), fmt::arg("seconds", seconds),
                     fmt::arg("rate", Ratio(tally.commands, seconds)), fmt::arg("errors", tally.errors),
                     fmt::arg("nulls", tally.nulls), fmt::arg("pushes", tally.pushes),
                     fmt::arg("miss_rate", Ratio(tally.misses, tally.requests)),
                     fmt::arg("busy", 100 - 100 * Ratio(tally.idle.count(), tally.elapsed.count())),
                     fmt::arg("p50", micros(50)), fmt::arg("p99", micros(99)), fmt::arg("p999", micros(99.9)),
                     fmt::arg("max", micros(100)));
}

constexpr char kText[] =
    "  {rate:.0f} commands a second ({commands} commands, {requests} requests, {seconds:.2f} s)\n"
    "  latency in us: p50 {p50:.1f}, p99 {p99:.1f}, p99.9 {p999:.1f}, max {max:.1f}\n"
    "  {errors} errors, {nulls} nulls, {pushes} pushes, miss rate {miss_rate:.4f}; generator {busy:.0f}% "
    "busy\n";

constexpr char kJsonFields[] =
    R"("ops":{rate:.1f},"commands":{commands},"requests":{requests},"seconds":{seconds},)"
    R"("p50_us":{p50},"p99_us":{p99},"p999_us":{p999},"max_us":{max},)"
    R"("errors":{errors},"nulls":{nulls},"pushes":{pushes},"miss_rate":{miss_rate},"busy_percent":{busy:.1f})";

}  // namespace

std::string TextReport(const std::string& server, const Tally& load, const Tally* probe) {
  std::string text = server + "\n" + Format(kText, load);
  if (load.errors != 0) text += "  last error: " + load.last_error + "\n";
  if (probe != nullptr) text += "probe\n" + Format(kText, *probe);
  return text;
}

std::string JsonReport(const std::string& server, const Tally& load, const Tally* probe) {
  std::string name = server;
  std::erase_if(name, [](char c) { return c < ' ' || c > '~' || c == '"' || c == '\\'; });
  std::string json = R"({"server":")" + name + R"(",)" + Format(kJsonFields, load);
  if (probe != nullptr) json += R"(,"probe":{)" + Format(kJsonFields, *probe) + "}";
  return json + "}\n";
}

}  // namespace cairn::bench
