// Writes one namespace of a snapshot to an RDB file. One thread steps it, and each step blocks.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/engine/snapshot_reader.h"
#include "core/rdb/file_writer.h"

namespace cairn {

class RdbExport {
 public:
  struct Options {
    NamespaceId space = kDefaultNamespace;
    bool only_functions = false;
    rdb::FileWriter::Options file;
  };

  RdbExport(Engine& engine, std::shared_ptr<Snapshot> snapshot, io::File& file, const Options& options);

  // Whether a file that begins with these bytes was written from this store.
  static bool IsFrom(const Engine& engine, std::string_view start);

  // Returns false once the file is whole. Errors are as for Snapshot::Next().
  absl::StatusOr<bool> Step();

  unsigned percent() const { return reader_.percent(); }
  uint64_t size() const { return size_; }
  // What the namespace has and the file does not, a line for each kind.
  std::vector<std::string> Omissions() const;

 private:
  struct Omitted {
    uint64_t count = 0;
    std::string first_key;
  };

  absl::Status WriteKeys(std::string_view records);
  void Write(KeyspaceId keyspace, Key key);

  const Options options_;
  SnapshotReader reader_;
  rdb::FileWriter writer_;
  // Each key is rebuilt here for as long as it takes to write it.
  Store scratch_;
  Transaction transaction_;
  io::ByteBuffer records_;
  uint64_t size_ = 0;
  std::map<Type, Omitted> omitted_;
};

}  // namespace cairn
