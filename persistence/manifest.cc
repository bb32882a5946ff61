#include "persistence/manifest.h"

#include <fmt/core.h>
#include <xxhash.h>

#include "io/bytes.h"
#include "persistence/coding.h"

namespace cairn::persistence {
namespace {

constexpr std::string_view kMagic = "cairnman";

}  // namespace

std::string Manifest::Encode() const {
  std::string bytes(kMagic);
  const auto put = [&](uint64_t value) { bytes += io::BytesOf(value); };
  put(kFormatVersion);
  put(store_id);
  put(directories);
  put(known_durable);
  bytes += io::BytesOf(checkpoint.point);
  put(checkpoint.unix_millis);
  put(checkpoint.first_log);
  put(checkpoint.chunks.size());
  for (const Address chunk : checkpoint.chunks) put(chunk.bits());
  put(checkpoint.uses.size());
  for (const Checkpoint::Use& use : checkpoint.uses) {
    put(static_cast<uint64_t>(use.segment.kind));
    put(use.segment.number);
    put(use.live_bytes);
  }
  put(XXH3_64bits(bytes.data(), bytes.size()));
  return bytes + bytes;
}

absl::StatusOr<Manifest> Manifest::Decode(std::string_view bytes) {
  if (bytes.substr(0, bytes.size() / 2) != bytes.substr(bytes.size() / 2))
    return absl::DataLossError("is damaged");
  return DecodeCopy(bytes.substr(bytes.size() / 2));
}

absl::StatusOr<Manifest> Manifest::DecodeSpare(std::string_view bytes) {
  absl::StatusOr<Manifest> first = DecodeCopy(bytes.substr(0, bytes.size() / 2));
  return first.ok() ? first : DecodeCopy(bytes.substr(bytes.size() / 2));
}

absl::StatusOr<Manifest> Manifest::DecodeCopy(std::string_view bytes) {
  const size_t checked = bytes.size() - sizeof(uint64_t);
  if (!bytes.starts_with(kMagic) ||
      io::Load<uint64_t>(&bytes[checked]) != XXH3_64bits(bytes.data(), checked)) {
    return absl::DataLossError("is damaged");
  }
  Decoder decoder(bytes.substr(kMagic.size()));
  const auto get = [&] { return decoder.Fixed<uint64_t>(); };
  if (const uint64_t format = get(); format != kFormatVersion) {
    return absl::FailedPreconditionError(
        fmt::format("has format {}, and this Cairn reads format {}", format, kFormatVersion));
  }
  Manifest manifest{.store_id = get(), .directories = get(), .known_durable = get()};
  Checkpoint& checkpoint = manifest.checkpoint;
  checkpoint.point = decoder.Fixed<LogPoint>();
  checkpoint.unix_millis = static_cast<int64_t>(get());
  checkpoint.first_log = get();
  for (uint64_t left = get(); left > 0 && decoder.ok(); --left) {
    checkpoint.chunks.push_back(Address::FromBits(get()));
  }
  for (uint64_t left = get(); left > 0 && decoder.ok(); --left) {
    checkpoint.uses.push_back({.segment = {static_cast<SegmentKind>(get()), get()}, .live_bytes = get()});
  }
  if (!decoder.ok()) return absl::DataLossError("is damaged");
  return manifest;
}

}  // namespace cairn::persistence
