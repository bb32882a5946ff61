#include "tests/support/server_test.h"

#include <glog/logging.h>

#include <stdexcept>

namespace cairn::test {
namespace {

MATCHER_P(Reads, text, "is " + text.substr(0, 400)) { return arg.ToString() == text; }
MATCHER_P(FailsWith, start, "is an error that begins with " + start) {
  return arg.is_error() && arg.text.starts_with(start);
}

// GoogleTest ends the test at an exception, also from within a helper.
void Require(const absl::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.ToString());
}

}  // namespace

ResponseMatcher Is(const std::string& text) { return Reads(text); }
ResponseMatcher IsError(const std::string& start) { return FailsWith(start); }

std::string Noise(size_t size, uint64_t seed) {
  io::sim::Random random(seed);
  std::string bytes;
  while (bytes.size() < size) {
    const uint64_t word = random.Next();
    bytes.append(reinterpret_cast<const char*>(&word), sizeof word);
  }
  bytes.resize(size);
  return bytes;
}

ServerTest::ServerTest() {
  FLAGS_minloglevel = google::GLOG_FATAL;
  Configure("--threads", 2);
}

Machine& ServerTest::machine() {
  if (!started_) Start();
  return machine_;
}

TestClient& ServerTest::client() {
  if (client_ == nullptr || client_->closed()) client_ = &Connect();
  return *client_;
}

int64_t ServerTest::Info(const std::string& field) {
  const std::string text = Call("INFO", "everything").text;
  const size_t found = text.find("\n" + field + ":");
  if (found == std::string::npos) throw std::runtime_error("INFO has no " + field);
  return std::stoll(text.substr(found + field.size() + 2));
}

void ServerTest::Start() {
  started_ = true;
  client_ = nullptr;
  Require(machine_.Start());
}

void ServerTest::Restart() {
  Require(machine().Stop());
  Start();
}

void ServerTest::KillAndRecover() {
  machine().Kill();
  Start();
}

void ServerTest::CutPowerAndRecover() {
  machine().CutPower();
  Start();
}

}  // namespace cairn::test
