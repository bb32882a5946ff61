// A server, and what the tests of its search commands share.
#pragma once

#include "reference.h"
#include "tests/support/server_test.h"

namespace cairn::test {

inline Words ValuesOf(const Vector& vector) {
  return {"FP32", std::string(reinterpret_cast<const char*>(vector.data()), vector.size() * sizeof(float))};
}

// Of a reply that is id, score, id, score...
inline Words IdsOf(const Response& reply) {
  EXPECT_EQ(reply.type, '*') << reply;
  Words ids;
  for (size_t i = 0; i < reply.items.size(); i += 2) ids.push_back(reply.items[i].text);
  return ids;
}
inline Scores ScoresOf(const Response& reply) {
  Scores scores;
  for (size_t i = 0; const std::string& id : IdsOf(reply))
    scores[id] = std::stod(reply.items[2 * i++ + 1].text);
  return scores;
}

class SearchFixture : public ServerTest {
 protected:
  int64_t IndexInfo(const std::string& index, const std::string& field) {
    const Response info = Call("INDEX.INFO", index);
    for (size_t i = 0; i < info.items.size(); i += 2) {
      if (info.items[i].text == field) return info.items[i + 1].integer();
    }
    ADD_FAILURE() << "no " << field << " in " << info;
    return -1;
  }

  std::mt19937 random_{5};
};

}  // namespace cairn::test
