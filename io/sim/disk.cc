#include "io/sim/disk.h"

#include <glog/logging.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "io/system_error.h"
#include "io/try.h"

namespace cairn::io::sim {
namespace {

constexpr uint64_t RoundUp(uint64_t bytes, uint64_t unit) { return (bytes + unit - 1) / unit * unit; }
constexpr uint64_t RoomFor(uint64_t size) { return RoundUp(size, kDirectAlignment); }
std::string DirectoryOf(const std::string& path) { return path.substr(0, path.rfind('/')); }

}  // namespace

class Disk::Handle final : public File {
 public:
  Handle(Disk& disk, std::string path, OpenMode mode, Caching caching)
      : disk_(disk),
        process_(disk.process_),
        path_(std::move(path)),
        inode_(disk.names_.at(path_)),
        mode_(mode),
        caching_(caching) {}
  ~Handle() override {
    if (holds_lock && process_ == disk_.process_) disk_.locked_.erase(path_);
  }

  absl::StatusOr<size_t> Read(uint64_t offset, std::span<char> into) override {
    CheckAlignment(offset, into.data(), into.size());
    TRY(CheckAlive());
    ++disk_.reads_;
    return offset >= inode_->cached.size() ? 0 : inode_->cached.copy(into.data(), into.size(), offset);
  }

  absl::Status Write(uint64_t offset, std::string_view bytes) override {
    CheckAlignment(offset, bytes.data(), bytes.size());
    TRY(Allocate(offset + bytes.size()));
    const bool fails = disk_.Strikes(Fault::kFailedWrite);
    if (fails) bytes = bytes.substr(0, disk_.random_.Below(bytes.size() / kSectorBytes + 1) * kSectorBytes);
    bytes.copy(&inode_->cached[offset], bytes.size());
    const uint64_t first = offset / kSectorBytes * kSectorBytes;
    inode_->unsynced.push_back(
        {first, inode_->cached.substr(first, RoundUp(offset + bytes.size(), kSectorBytes) - first)});
    return fails ? SystemError(EIO, "cannot write", path_) : absl::OkStatus();
  }

  absl::Status Sync() override {
    TRY(BeginSync());
    if (!disk_.IgnoresSyncOf(*inode_)) inode_->Settle(disk_.random_, 100);
    return absl::OkStatus();
  }

  absl::Status SyncWrite(uint64_t offset) {
    TRY(BeginSync());
    const auto write =
        std::find_if(inode_->unsynced.rbegin(), inode_->unsynced.rend(),
                     [&](const Inode::Unsynced& unsynced) { return unsynced.offset == offset; });
    if (write != inode_->unsynced.rend()) {
      write->synced = !disk_.IgnoresSyncOf(*inode_);
      return absl::OkStatus();
    }
    // Another sync has dealt with it, and a failed one is reported to all who wait.
    return sync_failed_ ? SystemError(EIO, "cannot sync", path_) : absl::OkStatus();
  }

  absl::Status Allocate(uint64_t size) override {
    CHECK(mode_ != OpenMode::kReadOnly) << path_;
    TRY(CheckAlive());
    TRY(disk_.BeginChange(path_));
    std::string& cached = inode_->cached;
    if (size <= cached.size()) return absl::OkStatus();
    if (RoomFor(size) - RoomFor(cached.size()) > disk_.available())
      return SystemError(ENOSPC, "cannot grow", path_);
    cached.resize(size);
    return absl::OkStatus();
  }

  absl::StatusOr<uint64_t> Size() override {
    TRY(CheckAlive());
    return inode_->cached.size();
  }

  // This disk has no clock, so all of its files are equally old.
  absl::StatusOr<int64_t> ModifiedSeconds() override { return 0; }

  bool holds_lock = false;

 private:
  absl::Status CheckAlive() const {
    return process_ == disk_.process_ ? absl::OkStatus() : SystemError(ESTALE, "cannot use", path_);
  }
  void CheckAlignment(uint64_t offset, const char* bytes, size_t size) const {
    CHECK(caching_ == Caching::kBuffered ||
          (offset | reinterpret_cast<uintptr_t>(bytes) | size) % kDirectAlignment == 0)
        << "unaligned direct I/O on " << path_;
  }
  absl::Status BeginSync() {
    TRY(CheckAlive());
    TRY(disk_.BeginChange(path_));
    if (!disk_.Strikes(Fault::kFailedSync)) return absl::OkStatus();
    sync_failed_ = true;
    inode_->Settle(disk_.random_, 50);
    inode_->cached = inode_->durable;
    return SystemError(EIO, "cannot sync", path_);
  }

  Disk& disk_;
  const uint64_t process_;
  const std::string path_;
  const std::shared_ptr<Inode> inode_;
  const OpenMode mode_;
  const Caching caching_;
  bool sync_failed_ = false;
};

void Disk::Inode::Settle(Random& random, unsigned percent) {
  if (random.Percent(percent)) durable.resize(cached.size());
  for (const Unsynced& write : unsynced) {
    const size_t step = write.synced || percent == 100 ? write.bytes.size() : kSectorBytes;
    for (size_t at = 0; at < write.bytes.size(); at += step) {
      if (!write.synced && !random.Percent(percent)) continue;
      const std::string_view part = std::string_view(write.bytes).substr(at, step);
      durable.resize(std::max(durable.size(), write.offset + at + part.size()));
      part.copy(&durable[write.offset + at], part.size());
    }
  }
  unsynced.clear();
}

void Disk::NameChange::ApplyTo(Names& names) const {
  if (const auto found = names.find(from); found != names.end() && found->second == inode) names.erase(found);
  if (!to.empty()) names[to] = inode;
}

absl::Status Disk::CheckAlive(std::string_view path) const {
  return halted_ ? SystemError(ESHUTDOWN, "cannot use", path) : absl::OkStatus();
}

bool Disk::IgnoresSyncOf(const Inode& inode) const {
  return ignores_sync_ && std::any_of(names_.begin(), names_.end(), [&](const auto& named) {
           return named.second.get() == &inode && ignores_sync_(named.first);
         });
}

bool Disk::Strikes(Fault fault) {
  if (!armed_ || armed_->fault != fault || armed_->chances-- > 0) return false;
  armed_.reset();
  return true;
}

absl::Status Disk::BeginChange(std::string_view path) {
  TRY(CheckAlive(path));
  if (Strikes(Fault::kPowerCut)) CutPower();
  if (Strikes(Fault::kKill)) Kill();
  return CheckAlive(path);
}

absl::Status Disk::Change(NameChange change) {
  const std::string& path = change.from.empty() ? change.to : change.from;
  TRY(BeginChange(path));
  const auto directory = directories_.find(DirectoryOf(path));
  if (!change.from.empty() && names_.contains(path)) change.inode = names_[path];
  if (directory == directories_.end() || !change.inode) return SystemError(ENOENT, "cannot find", path);
  change.ApplyTo(names_);
  directory->second.push_back(std::move(change));
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<File>> Disk::Open(const std::string& path, OpenMode mode, Caching caching) {
  TRY(CheckAlive(path));
  if (mode == OpenMode::kCreate) TRY(Change({.to = path, .inode = std::make_shared<Inode>()}));
  if (!names_.contains(path)) return SystemError(ENOENT, "cannot open", path);
  return std::make_unique<Handle>(*this, path, mode, caching);
}

absl::StatusOr<std::unique_ptr<File>> Disk::Lock(const std::string& path) {
  if (locked_.contains(path)) return absl::UnavailableError(path + " is locked");
  auto file =
      TRY(Open(path, names_.contains(path) ? OpenMode::kReadOnly : OpenMode::kCreate, Caching::kBuffered));
  static_cast<Handle&>(*file).holds_lock = true;
  locked_.insert(path);
  return file;
}

absl::Status Disk::Rename(const std::string& from, const std::string& to) {
  CHECK_EQ(DirectoryOf(from), DirectoryOf(to));
  return Change({.from = from, .to = to});
}

absl::Status Disk::Remove(const std::string& path) { return Change({.from = path}); }

absl::Status Disk::SyncDirectory(const std::string& path) {
  TRY(BeginChange(path));
  if (!directories_.contains(path)) return SystemError(ENOENT, "cannot sync", path);
  if (Strikes(Fault::kFailedSync)) return SystemError(EIO, "cannot sync", path);
  if (ignores_sync_ && ignores_sync_(path)) return absl::OkStatus();
  for (const NameChange& change : std::exchange(directories_[path], {})) change.ApplyTo(durable_names_);
  return absl::OkStatus();
}

absl::Status Disk::MakeDirectory(const std::string& path) {
  TRY(CheckAlive(path));
  directories_.try_emplace(path);
  return absl::OkStatus();
}

absl::StatusOr<std::vector<std::string>> Disk::List(const std::string& path) {
  TRY(CheckAlive(path));
  if (!directories_.contains(path)) return SystemError(ENOENT, "cannot list", path);
  std::vector<std::string> names;
  for (const auto& [name, inode] : names_) {
    if (DirectoryOf(name) == path) names.push_back(name.substr(path.size() + 1));
  }
  return names;
}

absl::StatusOr<DiskSpace> Disk::Space(const std::string& path) {
  TRY(CheckAlive(path));
  return DiskSpace{.capacity = capacity_, .available = available()};
}

absl::Status Disk::SyncWrite(File& file, uint64_t offset) {
  return static_cast<Handle&>(file).SyncWrite(offset);
}

void Disk::Kill() {
  halted_ = true;
  ++process_;
  locked_.clear();
}

void Disk::CutPower() {
  Kill();
  const unsigned names_kept = random_.Pick({0, 50, 90});
  for (auto& [directory, changes] : directories_) {
    for (const NameChange& change : std::exchange(changes, {})) {
      if (random_.Percent(names_kept)) change.ApplyTo(durable_names_);
    }
  }
  names_ = durable_names_;
  for (const auto& [name, inode] : names_) {
    inode->Settle(random_, random_.Pick({0, 50, 90, 99, 100}));
    inode->cached = inode->durable;
  }
}

uint64_t Disk::used() const {
  uint64_t bytes = 0;
  for (const auto& [name, inode] : names_) bytes += RoomFor(inode->cached.size());
  return bytes;
}

std::vector<std::string> Disk::Paths(std::string_view part) const {
  std::vector<std::string> paths;
  for (const auto& [name, inode] : names_) {
    if (name.find(part) != std::string::npos) paths.push_back(name);
  }
  return paths;
}

void Disk::FlipBit(const std::string& path, uint64_t offset, unsigned bit) {
  Inode& inode = *names_.at(path);
  const auto flip = [&](std::string& bytes, uint64_t at) {
    if (at < bytes.size()) bytes[at] = static_cast<char>(bytes[at] ^ 1 << bit);
  };
  CHECK_LT(offset, inode.cached.size());
  flip(inode.cached, offset);
  flip(inode.durable, offset);
  for (Inode::Unsynced& write : inode.unsynced) flip(write.bytes, offset - write.offset);
}

}  // namespace cairn::io::sim
