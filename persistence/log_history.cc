#include "persistence/log_history.h"

#include <algorithm>

#include "io/try.h"

namespace cairn::persistence {
namespace {

// A block that is being extended may be read torn, and is whole a moment later.
constexpr unsigned kTriesToRead = 8;

absl::Status NotKept() { return absl::NotFoundError("the log does not reach that position"); }

// Nothing unless the group has that mark.
std::optional<Group> RestAfter(const LogPoint& position, const Group& group) {
  std::optional<io::ByteBuffer> rest;
  group.ForEachRecord([&](const Record& record) {
    if (rest) {
      AppendRecord(*rest, record, /*same_key=*/false);
    } else if (record.op == Op::kMark && LogPoint::OfMark(record) == position) {
      rest.emplace();
    }
  });
  if (!rest) return std::nullopt;
  const std::string_view lane = rest->view();
  return Group::Of(group.header, {&lane, lane.empty() ? 0U : 1U});
}

}  // namespace

absl::Status LogHistory::Rewind(const std::function<bool(const LogPoint&)>& is_early_enough) {
  last_readable_ = log_.acknowledged();
  const std::vector<SegmentPtr> all = segments_.LogFrom(0);
  std::vector<SegmentPtr> used;
  const uint64_t last_number = log_.end().first_log;
  std::copy_if(all.begin(), all.end(), std::back_inserter(used),
               [&](const SegmentPtr& segment) { return segment->name.number <= last_number; });
  first_.reset();
  for (auto start = used.end(); start != used.begin(); --start) {
    if (start != used.end() && start[-1]->name.number + 1 != start[0]->name.number) break;
    reader_.emplace(files_, std::vector(start - 1, used.end()));
    absl::StatusOr<std::optional<Group>> group = reader_->Next();
    first_ = group.ok() ? *std::move(group) : std::nullopt;
    if (first_ && is_early_enough(first_->header.point)) break;
  }
  if (!first_) return NotKept();
  next_ = first_->header.point.group;
  return absl::OkStatus();
}

absl::StatusOr<Group> LogHistory::Next() {
  std::optional<Group> group = first_ ? std::exchange(first_, std::nullopt) : TRY(reader_->Next());
  if (!group) return absl::DataLossError("the log ends before a group that was acknowledged");
  ++next_;
  return *std::move(group);
}

absl::StatusOr<Group> LogHistory::Read(GroupNumber number) {
  absl::StatusOr<Group> group;
  for (unsigned tries = 0; !group.ok() && tries < kTriesToRead; ++tries) {
    if (!reader_ || tries > 0 || number < next_ || number > last_readable_) {
      group = NotKept();
      if (!Rewind([&](const LogPoint& first) { return first.group <= number; }).ok() || number < next_)
        continue;
    }
    do {
      group = Next();
    } while (group.ok() && next_ <= number);
  }
  return group;
}

absl::StatusOr<LogHistory::Place> LogHistory::Find(const LogPoint& position) {
  if (const LogWriter::Cut end = log_.end(); end.position == position) return Place{end.point.group};
  // No group has a lower version than a position in it.
  TRY(Rewind([&](const LogPoint& first) { return first.version < position.version; }));
  for (const GroupNumber last = last_readable_; next_ <= last;) {
    const Group group = TRY(Read(next_));
    const LogPoint& point = group.header.point;
    if (point == position) return Place{point.group};
    if (point.version < position.version) continue;
    if (std::optional<Group> rest = RestAfter(position, group)) return Place{point.group, std::move(rest)};
  }
  return NotKept();
}

}  // namespace cairn::persistence
