#include "core/rdb/payload.h"

namespace cairn::rdb {

Result<Payload> Payload::Open(std::string_view bytes) {
  constexpr Error kWrong("ERR DUMP payload version or checksum are wrong");
  if (bytes.size() < sizeof(FormatVersion) + sizeof(uint64_t)) return kWrong;
  const std::string_view summed = bytes.substr(0, bytes.size() - sizeof(uint64_t));
  const std::string_view body = summed.substr(0, summed.size() - sizeof(FormatVersion));
  const auto version = io::Load<FormatVersion>(body.end());
  // Zero says that the writer did not compute one.
  const auto checksum = io::Load<uint64_t>(summed.end());
  if (!IsReadable(version) || (checksum != 0 && checksum != Checksum(0, summed))) return kWrong;
  return Payload{body, version};
}

std::string_view Payload::Seal(Output& out) {
  out.Fixed(out.version());
  out.Fixed(Checksum(0, out.view()));
  return out.view();
}

}  // namespace cairn::rdb
