#include "client.h"

#include <algorithm>
#include <stdexcept>

namespace cairn::bench {
namespace {

// Two of these are in flight, so that the server has one to work on while the next is written.
constexpr size_t kBatch = 16;

}  // namespace

double RateOf(size_t count, double seconds, const std::function<void()>& pass) {
  const Stopwatch watch;
  size_t done = 0;
  for (; watch.seconds() < seconds; done += count) pass();
  return static_cast<double>(done) / watch.seconds();
}

Client::Client(int port) : context_(redisConnect("127.0.0.1", port), redisFree) {
  if (!context_ || context_->err != 0) throw std::runtime_error("cannot connect to the server");
}

void Client::Run(const std::vector<Command>& commands, const OnReply& on_reply) {
  std::vector<const char*> words;
  std::vector<size_t> sizes;
  for (size_t sent = 0, number = 0; number < commands.size(); ++number) {
    for (; number % kBatch == 0 && sent < std::min(commands.size(), number + 2 * kBatch); ++sent) {
      words.clear();
      sizes.clear();
      for (const std::string& word : commands[sent]) {
        words.push_back(word.data());
        sizes.push_back(word.size());
      }
      redisAppendCommandArgv(context_.get(), static_cast<int>(words.size()), words.data(), sizes.data());
    }
    void* raw = nullptr;
    for (int done = 0; done == 0 && redisBufferWrite(context_.get(), &done) == REDIS_OK;) {
    }
    if (redisGetReply(context_.get(), &raw) != REDIS_OK) throw std::runtime_error(context_->errstr);
    const std::unique_ptr<redisReply, decltype(&freeReplyObject)> reply(static_cast<redisReply*>(raw),
                                                                        freeReplyObject);
    if (reply->type == REDIS_REPLY_ERROR) throw std::runtime_error(commands[number][0] + ": " + reply->str);
    if (on_reply) on_reply(number, *reply);
  }
}

}  // namespace cairn::bench
