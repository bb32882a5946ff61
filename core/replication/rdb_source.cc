// The file is made whole before it is sent, so a slow reader holds no snapshot.
#include <fmt/core.h>
#include <glog/logging.h>

#include "core/replication/source.h"
#include "io/whole_file.h"

namespace cairn {
namespace {

using enum Frame::Kind;

constexpr size_t kPieceBytes = 256 << 10;

class RdbSource final : public Source {
 public:
  RdbSource(Engine& engine, RdbRequest request, Snapshot::OnReady on_ready)
      : engine_(engine), request_(std::move(request)), on_ready_(std::move(on_ready)) {}

  absl::StatusOr<State> Produce(resp::Reply& out) override {
    if (!file_) {
      file_ = TRY(io::OpenUnnamed(engine_.files(), request_.spool_path));
      writer_.emplace(engine_, engine_.TakeSnapshot(on_ready_), *file_, request_.options);
    }
    return writer_ ? Write(out) : Send(out);
  }

 private:
  absl::StatusOr<State> Write(resp::Reply& out);
  absl::StatusOr<State> Send(resp::Reply& out);

  Engine& engine_;
  const RdbRequest request_;
  const Snapshot::OnReady on_ready_;
  std::unique_ptr<io::File> file_;
  std::optional<RdbExport> writer_;
  unsigned percent_ = 0;
  uint64_t size_ = 0;
  uint64_t sent_ = 0;
};

absl::StatusOr<Source::State> RdbSource::Write(resp::Reply& out) {
  const absl::StatusOr<bool> more = writer_->Step();
  if (absl::IsUnavailable(more.status())) return State::kNotReady;
  TRY(more.status());
  if (*more) {
    if (std::exchange(percent_, writer_->percent()) == percent_) return State::kHasMore;
    request_.in_frames ? Frame{kProgress, io::BytesOf(static_cast<uint8_t>(percent_))}.WriteTo(out)
                       : out.Raw("\n");
    return State::kHasMore;
  }
  for (const std::string& line : writer_->Omissions()) {
    LOG(WARNING) << "In an export, " << line;
    if (request_.in_frames) Frame{kOmission, line}.WriteTo(out);
  }
  size_ = writer_->size();
  writer_.reset();
  if (!request_.in_frames) out.Raw(fmt::format("${}\r\n", size_));
  return State::kHasMore;
}

absl::StatusOr<Source::State> RdbSource::Send(resp::Reply& out) {
  std::string piece(std::min<uint64_t>(size_ - sent_, kPieceBytes), '\0');
  if (TRY(file_->Read(sent_, piece)) != piece.size())
    return absl::DataLossError("the export's file was cut short");
  sent_ += piece.size();
  request_.in_frames ? Frame{kFile, piece}.WriteTo(out) : out.Raw(piece);
  if (sent_ < size_) return State::kHasMore;
  if (request_.in_frames) Frame{kDone}.WriteTo(out);
  return State::kEnded;
}

}  // namespace

std::unique_ptr<Source> MakeRdbSource(Engine& engine, RdbRequest request, Snapshot::OnReady on_ready) {
  return std::make_unique<RdbSource>(engine, std::move(request), std::move(on_ready));
}

}  // namespace cairn
