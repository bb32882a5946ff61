#include "core/server/poll_policy.h"

#include <gtest/gtest.h>

namespace cairn {
namespace {

using namespace std::chrono_literals;

class PollPolicyTest : public testing::Test {
 protected:
  // How many of 1,000 requests, which come that far apart, are followed by a poll.
  int PollsAt(io::Duration gap, io::Duration limit = 30us) {
    int polls = 0;
    for (int request = 0; request < 1000; ++request) {
      ++received_;
      const io::Duration next = now_ + gap;
      polls += policy_.ShouldPoll(received_, now_, limit) ? 1 : 0;
      while (now_ < next && policy_.ShouldPoll(received_, now_, limit)) now_ += 1us;
      now_ = next;
    }
    return polls;
  }

  PollPolicy policy_;
  uint64_t received_ = 0;
  io::Duration now_{};
};

TEST_F(PollPolicyTest, ItPollsForABusyClientAndHardlyForAQuietOne) {
  EXPECT_EQ(PollsAt(10us), 1000);
  EXPECT_LT(PollsAt(1ms), 15);
  EXPECT_GT(PollsAt(10us), 450);
  EXPECT_EQ(PollsAt(10us), 1000);
}

TEST_F(PollPolicyTest, ALimitOfZeroTurnsItOff) { EXPECT_EQ(PollsAt(10us, /*limit=*/0us), 0); }

}  // namespace
}  // namespace cairn
