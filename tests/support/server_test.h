// The fixture for tests of a whole server, and matchers for its replies.
//
// The server starts at its first use, with two workers. Wall time stands still unless a test moves
// it, or a Call() has to wait for a timer.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <chrono>
#include <string>

#include "tests/support/machine.h"

namespace cairn::test {

using namespace std::chrono_literals;

using ResponseMatcher = testing::Matcher<const Response&>;

// `text` is in the notation of Response::ToString(), such as R"(["a" :1 nil])".
ResponseMatcher Is(const std::string& text);
inline ResponseMatcher IsOk() { return Is("+OK"); }
inline ResponseMatcher IsNull() { return Is("nil"); }
inline ResponseMatcher IsInteger(int64_t value) { return Is(":" + std::to_string(value)); }
inline ResponseMatcher IsBulk(const std::string& bytes) { return Is('"' + bytes + '"'); }
// An error that begins so.
ResponseMatcher IsError(const std::string& start);

// Bytes that do not compress, and that differ with `seed`.
std::string Noise(size_t size, uint64_t seed);

class ServerTest : public testing::Test {
 protected:
  ServerTest();

  // Command-line flags, for the next start.
  template <typename... Parts>
  void Configure(const Parts&... flags) {
    machine_.AddFlags(WordsOf(flags...));
  }

  // On the default connection, which is new after each start.
  template <typename... Parts>
  Response Call(const Parts&... parts) {
    return client().Call(parts...);
  }
  template <typename... Parts>
  PendingReply Send(const Parts&... parts) {
    return client().Send(parts...);
  }
  TestClient& client();
  // Connections are dealt to the workers in turn.
  TestClient& Connect() { return machine().Connect(); }
  // A number that INFO gives.
  int64_t Info(const std::string& field);

  void RunUntilIdle() { machine().RunUntilIdle(); }
  void RunFor(io::Duration time) { machine().RunFor(time); }
  // Jumps, where RunFor() goes through every tick.
  void AdvanceTime(io::Duration time) {
    machine().clock().Advance(time);
    RunUntilIdle();
  }

  void Restart();
  void KillAndRecover();
  void CutPowerAndRecover();

  // Starts the server, unless that has been done before.
  Machine& machine();
  Server& server() { return machine().server(); }
  io::sim::Disk& disk() { return machine_.disk(); }
  io::sim::Clock& clock() { return machine_.clock(); }

 private:
  void Start();

  Machine machine_{/*seed=*/1};
  bool started_ = false;
  TestClient* client_ = nullptr;
};

}  // namespace cairn::test
