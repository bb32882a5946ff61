#include "persistence/record.h"

namespace cairn::persistence {

bool RecordReader::Next() {
  using namespace record_format;
  if (decoder_.rest().empty()) return false;
  const auto first = decoder_.Fixed<uint8_t>();
  const size_t op = first & ~kSameKey;
  if (op >= kOpCount) return ok_ = false;

  record_.op = static_cast<Op>(op);
  same_key_ = (first & kSameKey) != 0;
  if (!same_key_) {
    record_.version = decoder_.Fixed<uint32_t>();
    record_.version |= uint64_t{decoder_.Fixed<uint16_t>()} << 32;
    record_.version |= uint64_t{decoder_.Fixed<uint8_t>()} << 48;
    record_.keyspace = decoder_.Varint();
    record_.key = decoder_.Bytes(decoder_.Varint());
  }
  const unsigned fields = FieldsOf(record_.op);
  record_.type = fields & kType ? decoder_.Fixed<uint8_t>() : 0;
  const uint64_t deadline = fields & kDeadline ? decoder_.Varint() : 0;
  record_.deadline = deadline == 0 ? kNoDeadline : static_cast<int64_t>(deadline - 1);
  record_.position = fields & kPosition ? decoder_.Varint() : 0;
  record_.count = fields & kCount ? decoder_.Varint() : 0;
  record_.address = Address::FromBits(fields & kAddress ? decoder_.Fixed<uint64_t>() : 0);
  record_.name = fields & kName ? decoder_.Bytes(decoder_.Varint()) : std::string_view();
  record_.value = fields & kValue ? decoder_.Bytes(decoder_.Varint() >> 1) : std::string_view();
  return decoder_.ok();
}

}  // namespace cairn::persistence
