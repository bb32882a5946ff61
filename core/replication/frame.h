// What a server sends to a replica, a backup or an export: bulk strings, each a kind and a body.
// docs/format.md gives their order and their bytes. Plain values.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "persistence/group.h"
#include "resp/reply.h"

namespace cairn {

using persistence::GroupNumber;
using persistence::LogPoint;

struct Frame {
  enum class Kind : char {
    kContinue = 'C',  // A Stamp: the receiver's data is the sender's as of that group.
    kSnapshot = 'S',  // A Stamp: the records up to kWhole replace the receiver's data.
    kSize = 'N',      // A Size, which only helps to make room.
    kRecords = 'R',
    kWhole = 'W',
    kGroup = 'G',
    kMessage = 'M',   // An Envelope, a channel's name, and what was published there.
    kPulse = 'P',     // A byte: whether the sender waits for its replicas' syncs.
    kProgress = '%',  // A byte.
    kFile = 'F',
    kOmission = 'O',
    kDone = 'D',
  };

  struct Stamp {
    LogPoint group;     // In the sender's log.
    LogPoint position;  // For kContinue.
    int64_t unix_millis = 0;
  };

  struct Size {
    uint64_t keyspace = 0;
    uint64_t keys = 0;
  };

  struct Envelope {
    uint32_t space = 0;
    uint16_t is_sharded = 0;
    uint16_t hops = 0;  // Replicas that have passed it on.
    uint64_t channel_bytes = 0;
  };

  // From a bulk string's bytes.
  static std::optional<Frame> Parse(std::string_view bytes);
  void WriteTo(resp::Reply& out) const;

  // Of those kinds. Parse() has checked the sizes.
  Stamp stamp() const { return io::Load<Stamp>(body.data()); }
  Envelope envelope() const { return io::Load<Envelope>(body.data()); }
  persistence::Group group() const;

  Kind kind;
  std::string_view body;
};

// The way that a position is given as an argument.
std::string ToText(const LogPoint& position);
std::optional<LogPoint> ParsePosition(std::string_view text);

// Whether a record can be applied away from the files of the store that made it.
inline bool IsSelfContained(const persistence::Record& record) {
  return record.op != persistence::Op::kPutStored && record.op != persistence::Op::kAddLeaf;
}

}  // namespace cairn
