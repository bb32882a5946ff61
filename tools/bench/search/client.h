// One pipelined connection to a server on loopback. Any failure is thrown as std::runtime_error.
#pragma once

#include <hiredis/hiredis.h>

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace cairn::bench {

using Command = std::vector<std::string>;

class Stopwatch {
 public:
  double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

// Repeats a pass of `count` operations for that long, and returns their rate.
double RateOf(size_t count, double seconds, const std::function<void()>& pass);

class Client {
 public:
  using OnReply = std::function<void(size_t number, const redisReply& reply)>;

  explicit Client(int port);
  void Run(const std::vector<Command>& commands, const OnReply& on_reply = nullptr);

 private:
  std::unique_ptr<redisContext, decltype(&redisFree)> context_;
};

}  // namespace cairn::bench
