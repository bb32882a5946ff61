#include "persistence/directories.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "io/try.h"
#include "io/whole_file.h"

namespace cairn::persistence {
namespace {

constexpr std::string_view kManifestName = "/manifest";
constexpr std::string_view kMemberName = "/member";

std::string MemberText(uint64_t store_id, uint64_t place) {
  return fmt::format("cairn format {} store {:016x} directory {}\n", kFormatVersion, store_id, place + 1);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Directories>> Directories::Open(io::FileSystem& files,
                                                               const std::vector<std::string>& paths,
                                                               uint64_t new_store_id,
                                                               const DamageReport& despite) {
  std::unique_ptr<Directories> self(new Directories(files));
  const bool may_create = new_store_id != 0;
  bool found = false;
  for (const std::string& path : paths) {
    TRY(may_create ? files.MakeDirectory(path) : files.List(path).status());
    auto lock = files.Lock(path + "/lock");
    if (absl::IsUnavailable(lock.status())) {
      return absl::UnavailableError(fmt::format("{} is in use by another Cairn, or is listed twice", path));
    }
    self->locks_.push_back(TRY(lock));
    self->paths_.push_back(path);

    if (TRY(io::ReadIfPresent(files, path + std::string(kUnfinishedStore)))) {
      return absl::FailedPreconditionError(
          fmt::format("{} holds a restore or salvage that did not finish; empty it and try again", path));
    }
    const std::string manifest_path = path + std::string(kManifestName);
    const auto bytes = TRY(io::ReadIfPresent(files, manifest_path));
    if (!bytes) continue;
    if (std::exchange(found, true)) {
      return absl::FailedPreconditionError(
          fmt::format("{} and {} hold different stores", self->paths_.front(), path));
    }
    auto manifest = Manifest::Decode(*bytes);
    if (absl::IsDataLoss(manifest.status()) && despite) {
      despite(absl::DataLossError(manifest_path + " is damaged"));
      manifest = Manifest::DecodeSpare(*bytes);
    }
    if (!manifest.ok()) {
      return absl::Status(manifest.status().code(),
                          fmt::format("{} {}", manifest_path, std::string(manifest.status().message())));
    }
    self->manifest_ = *std::move(manifest);
    std::swap(self->paths_.front(), self->paths_.back());
  }
  if (!found) TRY(self->Create(new_store_id));
  TRY(self->CheckMembers(may_create));
  return self;
}

absl::Status Directories::Create(uint64_t store_id) {
  bool used = !TRY(ListSegments()).empty();
  for (const std::string& path : paths_)
    used |= TRY(io::ReadIfPresent(files_, path + std::string(kMemberName))).has_value();
  if (used) return absl::DataLossError("there are Cairn's files but no manifest: is a directory missing?");
  if (store_id == 0) return absl::NotFoundError(fmt::format("{} holds no Cairn store", paths_.front()));
  return Save({.store_id = store_id});
}

absl::Status Directories::CheckMembers(bool may_add) {
  std::vector<std::string> ordered(std::max<size_t>(manifest_.directories, paths_.size()));
  ordered.front() = paths_.front();
  std::vector<std::string> added;
  for (size_t i = 1; i < paths_.size(); ++i) {
    const auto text = TRY(io::ReadIfPresent(files_, paths_[i] + std::string(kMemberName)));
    if (!text) {
      added.push_back(paths_[i]);
      continue;
    }
    size_t place = 1;
    while (place < ordered.size() && *text != MemberText(manifest_.store_id, place)) ++place;
    if (place == ordered.size() || !ordered[place].empty()) {
      return absl::FailedPreconditionError(
          fmt::format("{} is not a part of the store in {}", paths_[i], paths_[0]));
    }
    ordered[place] = paths_[i];
  }
  for (size_t place = 1; place < ordered.size(); ++place) {
    if (!ordered[place].empty()) continue;
    if (place < manifest_.directories) {
      return absl::DataLossError(fmt::format("directory {} of the store's {} is missing or empty", place + 1,
                                             manifest_.directories));
    }
    if (!may_add)
      return absl::FailedPreconditionError(fmt::format("{} is not a part of the store", added.back()));
    ordered[place] = std::move(added.back());
    added.pop_back();
  }
  paths_ = std::move(ordered);
  if (!may_add || manifest_.directories == paths_.size()) return absl::OkStatus();
  // A start that failed may have left the manifest, and the markers that it does not count, unsynced.
  TRY(files_.SyncDirectory(paths_.front()));
  for (size_t place = manifest_.directories; place < paths_.size(); ++place) {
    TRY(io::ReplaceFile(files_, paths_[place] + std::string(kMemberName),
                        MemberText(manifest_.store_id, place)));
  }
  Manifest grown = manifest_;
  grown.directories = paths_.size();
  return Save(std::move(grown));
}

absl::StatusOr<std::map<SegmentName, std::string>> Directories::ListSegments() const {
  std::map<SegmentName, std::string> segments;
  for (const std::string& path : paths_) {
    for (const std::string& file_name : TRY(files_.List(path))) {
      if (const auto name = SegmentName::Parse(file_name)) segments[*name] = path;
    }
  }
  return segments;
}

absl::Status Directories::Save(Manifest manifest) {
  TRY(io::ReplaceFile(files_, paths_.front() + std::string(kManifestName), manifest.Encode()));
  manifest_ = std::move(manifest);
  return absl::OkStatus();
}

}  // namespace cairn::persistence
