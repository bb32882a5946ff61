// Any bytes are safe as a value or as a file. A value that passes the check can be put in a key, and what is
// then written of it reads back the same.
#include <glog/logging.h>

#include <cstdint>
#include <string>

#include "core/rdb/file_reader.h"
#include "core/rdb/value_writer.h"

namespace cairn::rdb {
namespace {

bool Read(std::string_view bytes, FormatVersion version, Key* key) {
  Input in(bytes);
  ValueReader reader(in, version);
  reader.Begin(in.Fixed<Tag>(), kNever);
  while (reader.ReadPart(key)) {
  }
  return in.ok() && !reader.was_empty();
}

std::string RoundTrip(std::string_view bytes, FormatVersion version, Key key) {
  CHECK(Read(bytes, version, &key));
  Output out(/*compresses=*/true);
  WriteValue(key, std::nullopt, out);
  return std::string(out.view());
}

void Try(std::string_view bytes, uint8_t mode) {
  Store store(/*workers=*/1, /*seed=*/0, /*now=*/1);
  Transaction transaction(store, 0, nullptr, /*shared=*/false);
  transaction.SetTime(1);
  transaction.set_mirrors(true);
  const FormatVersion version = mode % 2 == 0 ? kRedis88 : kValkey9;
  if (mode % 4 >= 2) {
    const std::string file = (version == kRedis88 ? "REDIS0014" : "VALKEY080") + std::string(bytes);
    Input in(file);
    for (FileReader reader(in, /*earliest=*/0);
         reader.ReadSome(100, transaction, [](std::string_view) { return Status(); });) {
    }
  } else if (Read(bytes, version, nullptr)) {
    const std::string first = RoundTrip(bytes, version, transaction.Open("first"));
    RoundTrip(first, kRedis88, transaction.Open("second"));
    CHECK_EQ(transaction.Open("first").entry()->data_bytes(),
             transaction.Open("second").entry()->data_bytes());
  }
}

}  // namespace
}  // namespace cairn::rdb

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (size > 0) cairn::rdb::Try({reinterpret_cast<const char*>(data) + 1, size - 1}, data[0]);
  return 0;
}
