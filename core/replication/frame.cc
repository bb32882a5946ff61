#include "core/replication/frame.h"

#include <fmt/core.h>

#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"

namespace cairn {

std::optional<Frame> Frame::Parse(std::string_view bytes) {
  if (bytes.empty()) return std::nullopt;
  const Frame frame{static_cast<Kind>(bytes.front()), bytes.substr(1)};
  const auto if_fits = [&](bool fits) { return fits ? std::optional(frame) : std::nullopt; };
  switch (frame.kind) {
    case Kind::kContinue:
    case Kind::kSnapshot: return if_fits(frame.body.size() == sizeof(Stamp));
    case Kind::kSize: return if_fits(frame.body.size() == sizeof(Size));
    case Kind::kGroup: return if_fits(frame.body.size() >= sizeof(persistence::GroupHeader));
    case Kind::kMessage:
      return if_fits(frame.body.size() >= sizeof(Envelope) &&
                     frame.body.size() - sizeof(Envelope) >= frame.envelope().channel_bytes);
    case Kind::kPulse:
    case Kind::kProgress: return if_fits(frame.body.size() == 1);
    case Kind::kRecords:
    case Kind::kWhole:
    case Kind::kFile:
    case Kind::kOmission:
    case Kind::kDone: return frame;
  }
  return std::nullopt;
}

void Frame::WriteTo(resp::Reply& out) const {
  out.Raw(fmt::format("${}\r\n{}", 1 + body.size(), static_cast<char>(kind)));
  if (!body.empty()) out.Raw(body);
  out.Raw("\r\n");
}

persistence::Group Frame::group() const {
  persistence::Group group{.header = io::Load<persistence::GroupHeader>(body.data())};
  group.bytes.Append(body);
  return group;
}

std::string ToText(const LogPoint& position) {
  return fmt::format("{}:{}:{}", position.run, position.group, position.version);
}

std::optional<LogPoint> ParsePosition(std::string_view text) {
  const std::vector<std::string> parts = absl::StrSplit(std::string(text), ':');
  LogPoint position;
  const bool is_whole = parts.size() == 3 && absl::SimpleAtoi(parts[0], &position.run) &&
                        absl::SimpleAtoi(parts[1], &position.group) &&
                        absl::SimpleAtoi(parts[2], &position.version);
  return is_whole ? std::optional(position) : std::nullopt;
}

}  // namespace cairn
