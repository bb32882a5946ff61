// A file system in memory that knows what would survive a power cut.
//
// Invariant: a power cut keeps every synced byte and name. Of the rest, each 512-byte sector keeps any
// one of its versions, and each change to a directory is kept or lost on its own. A killed process
// loses nothing. After either, every call fails until Revive(), and open files fail for good.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "io/file.h"
#include "io/sim/random.h"

namespace cairn::io::sim {

enum class Fault : uint8_t {
  kPowerCut,
  kKill,
  kFailedWrite,  // It may have written a part.
  kFailedSync,   // It drops some of the file's unsynced sectors, as a kernel may.
};

class Disk final : public FileSystem {
 public:
  static constexpr size_t kSectorBytes = 512;

  explicit Disk(uint64_t seed) : random_(seed) {}
  Disk(const Disk&) = delete;

  absl::StatusOr<std::unique_ptr<File>> Open(const std::string& path, OpenMode mode,
                                             Caching caching) override;
  absl::StatusOr<std::unique_ptr<File>> Lock(const std::string& path) override;
  absl::Status Rename(const std::string& from, const std::string& to) override;
  absl::Status Remove(const std::string& path) override;
  absl::Status SyncDirectory(const std::string& path) override;
  absl::Status MakeDirectory(const std::string& path) override;
  absl::StatusOr<std::vector<std::string>> List(const std::string& path) override;
  absl::StatusOr<DiskSpace> Space(const std::string& path) override;

  // For the loop: syncs the last write at this offset of one of its files, and nothing else.
  static absl::Status SyncWrite(File& file, uint64_t offset);

  void CutPower();
  void Kill();
  void Revive() { halted_ = false; }
  bool halted() const { return halted_; }

  // The fault strikes once, at the first chance after that many more. Any change to a file or
  // directory is a chance for a power cut or a kill.
  void Arm(Fault fault, uint64_t chances) { armed_ = {fault, chances}; }
  void Disarm() { armed_.reset(); }
  bool armed() const { return armed_.has_value(); }

  // Durable writes through a loop do not complete meanwhile.
  void HoldSyncs(bool held = true) { holds_syncs_ = held; }
  bool holds_syncs() const { return holds_syncs_; }
  // A sync of a file or directory that has such a path at the time succeeds and does nothing.
  void IgnoreSyncs(std::function<bool(std::string_view path)> ignored) { ignores_sync_ = std::move(ignored); }

  // All directories share one device.
  void set_capacity(uint64_t bytes) { capacity_ = bytes; }
  // Something else takes all the room but `left` bytes, or gives it back.
  void Fill(uint64_t left = 0) { foreign_bytes_ += available() - std::min(left, available()); }
  void Unfill() { foreign_bytes_ = 0; }
  uint64_t used() const;
  uint64_t reads() const { return reads_; }

  // The files whose path contains `part`, in order.
  std::vector<std::string> Paths(std::string_view part = {}) const;
  std::string_view Contents(const std::string& path) const { return names_.at(path)->cached; }
  void FlipBit(const std::string& path, uint64_t offset, unsigned bit = 0);

 private:
  class Handle;
  struct Inode {
    // Whole sectors, as they were after a write.
    struct Unsynced {
      uint64_t offset;
      std::string bytes;
      bool synced = false;
    };

    // Moves that share of the unsynced sectors to `durable`, and drops the others.
    void Settle(Random& random, unsigned percent);

    std::string cached;
    std::string durable;
    std::vector<Unsynced> unsynced;
  };
  using Names = std::map<std::string, std::shared_ptr<Inode>>;
  // A creation has no `from`, and a removal no `to`.
  struct NameChange {
    void ApplyTo(Names& names) const;

    std::string from;
    std::string to;
    std::shared_ptr<Inode> inode;
  };
  struct Armed {
    Fault fault;
    uint64_t chances;
  };

  uint64_t available() const { return capacity_ - std::min(capacity_, used() + foreign_bytes_); }
  absl::Status CheckAlive(std::string_view path) const;
  // Before any change: a power cut or a kill may strike here.
  absl::Status BeginChange(std::string_view path);
  bool IgnoresSyncOf(const Inode& inode) const;
  bool Strikes(Fault fault);
  absl::Status Change(NameChange change);

  Random random_;
  Names names_;
  Names durable_names_;
  std::map<std::string, std::vector<NameChange>> directories_;  // With their unsynced changes.
  std::set<std::string> locked_;
  uint64_t process_ = 0;
  bool halted_ = false;
  std::optional<Armed> armed_;
  bool holds_syncs_ = false;
  std::function<bool(std::string_view)> ignores_sync_;
  uint64_t capacity_ = uint64_t{1} << 40;
  uint64_t foreign_bytes_ = 0;
  uint64_t reads_ = 0;
};

}  // namespace cairn::io::sim
