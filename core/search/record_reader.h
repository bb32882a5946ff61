// How one search reads records that it did not declare, without the token.
//
// It holds each record's lock only while it looks at it, and never waits long for one: if it cannot
// have it, the command runs again with the token. Inside EXEC or a script the locks are kept. Pages
// that are on disk are fetched together, and the command runs again when they have arrived.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "core/search/data/annex.h"
#include "core/search/filter/filter.h"
#include "core/server/session.h"
#include "core/tenancy/user.h"

namespace cairn::search {

class RecordReader {
 public:
  // `command` is the search's name. Without a filter, an id needs no record.
  RecordReader(Session& session, std::string_view command, Filter* filter);

  // Whether Admits() can refuse anything.
  bool restricts() const { return filter_ != nullptr || user_ != nullptr || may_expire_; }
  // Whether the user may read the record, and it has not expired, and it passes the filter.
  bool Admits(std::string_view id);

  // Nothing if it has gone, or has yet to be fetched.
  std::optional<std::vector<float>> VectorOf(std::string_view id, std::string_view index);

  // Before the reply. It abandons the command if any answer above was a guess.
  void Finish() const;

 private:
  // Returns false if a page has yet to be fetched.
  bool Visit(KeyspaceId keyspace, std::string_view id, bool needs_value,
             absl::FunctionRef<void(const Key&)> visit);
  void Lock(size_t partition);
  void Fetch(Address address);
  bool Passes(const Key& key);

  Session& session_;
  Transaction& transaction_;
  Filter* const filter_;
  const User* user_ = nullptr;  // Null if it may read everything.
  Request request_;
  bool may_expire_ = false;
  size_t fetches_ = 0;
};

}  // namespace cairn::search
