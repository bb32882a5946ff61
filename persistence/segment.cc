#include "persistence/segment.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "io/aligned_buffer.h"
#include "io/bytes.h"
#include "io/try.h"

namespace cairn::persistence {
namespace {

constexpr std::array<std::string_view, 3> kPrefixes = {"log-", "pages-", "index-"};
constexpr std::array<char, 8> kMagic = {'c', 'a', 'i', 'r', 'n', 's', 'e', 'g'};

struct Header {
  std::array<char, 8> magic = kMagic;
  uint32_t format = kFormatVersion;
  SegmentId id = 0;
  uint16_t kind = 0;
  uint64_t number = 0;
  uint64_t store_id = 0;
  uint64_t salt = 0;
  uint64_t blocks = 0;
};

}  // namespace

std::optional<SegmentName> SegmentName::Parse(std::string_view file_name) {
  for (size_t kind = 0; kind < kPrefixes.size(); ++kind) {
    if (!file_name.starts_with(kPrefixes[kind])) continue;
    SegmentName name{.kind = static_cast<SegmentKind>(kind)};
    const std::string digits(file_name.substr(kPrefixes[kind].size()));
    if (absl::SimpleAtoi(digits, &name.number) && name.ToString() == file_name) return name;
  }
  return std::nullopt;
}

std::string SegmentName::ToString() const {
  return fmt::format("{}{:012}", kPrefixes[static_cast<size_t>(kind)], number);
}

absl::Status Segment::WriteHeader(uint64_t store_id) const {
  const io::AlignedBuffer block(kBlockSize);
  io::Store(block.data(), Header{.id = id,
                                 .kind = static_cast<uint16_t>(name.kind),
                                 .number = name.number,
                                 .store_id = store_id,
                                 .salt = salt,
                                 .blocks = blocks});
  SealBlock(block.data(), 0, 0, {.used = sizeof(Header)});
  return file->Write(0, {block.data(), kBlockSize});
}

// In small writes, which the log's own syncs do not queue behind for long.
absl::Status Segment::ZeroFrom(uint64_t block) const {
  const io::AlignedBuffer zeros(std::min<uint64_t>(file_size(), 256 << 10));
  std::fill_n(zeros.data(), zeros.size(), 0);
  for (uint64_t offset = FileOffset(block); offset < file_size(); offset += zeros.size()) {
    TRY(file->Write(offset, {zeros.data(), std::min(zeros.size(), file_size() - offset)}));
  }
  return absl::OkStatus();
}

absl::StatusOr<SegmentPtr> Segment::Open(io::FileSystem& files, const std::string& directory,
                                         SegmentName name, uint64_t store_id, io::OpenMode mode) {
  auto segment = std::make_shared<Segment>();
  segment->name = name;
  segment->directory = directory;
  const auto refuse = [&](std::string_view why) {
    return absl::DataLossError(fmt::format("{} {}", segment->path(), why));
  };
  segment->file = TRY(files.Open(segment->path(), mode, io::Caching::kDirect));

  const io::AlignedBuffer block(kBlockSize);
  if (TRY(segment->file->Read(0, block.span())) != kBlockSize || !CheckBlock(block.data(), 0, 0)) {
    return refuse("has a damaged header");
  }
  const auto header = io::Load<Header>(block.data());
  if (header.magic != kMagic || header.format != kFormatVersion) return refuse("has an unknown format");
  if (header.store_id != store_id) return refuse("belongs to another store");
  if (header.kind != static_cast<uint16_t>(name.kind) || header.number != name.number) {
    return refuse("was renamed from another segment");
  }
  segment->id = header.id;
  segment->salt = header.salt;
  segment->blocks = header.blocks;
  if (TRY(segment->file->Size()) < segment->file_size()) return refuse("was cut short");
  return segment;
}

absl::Status Segment::Damage(uint64_t block) const {
  return absl::DataLossError(fmt::format("{} is damaged at byte {}", path(), FileOffset(block)));
}

}  // namespace cairn::persistence
