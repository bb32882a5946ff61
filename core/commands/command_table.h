// Finds commands by name, in any letter case. It is filled before the workers start and never
// changes afterwards, so any thread may read it.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "core/commands/command.h"
#include "io/bytes.h"

namespace cairn {

// A row, with what the table works out from it.
struct CommandInfo : Command {
  uint16_t id = 0;        // Dense, for arrays of statistics and permissions.
  uint8_t first_key = 0;  // The argument that is always a key, if any.
  bool single_key = false;
  // Too quick to be worth reading the clock for.
  bool brief = false;
  // Of a sorted set's: whether it needs its item's place in the order of scores too.
  bool item_by_score = false;
  uint8_t words = 1;  // In its name.
  std::string_view group;
  const CommandInfo* parent = nullptr;
  std::vector<const CommandInfo*> subcommands;

  bool has_keys() const { return keys[0].kind != Keys::Kind::kNone; }
  Args ArgsOf(Argv argv) const { return Args(argv.subspan(words)); }
};

class CommandTable {
 public:
  CommandTable() = default;
  CommandTable(const CommandTable&) = delete;

  // A subcommand's container gets a row of its own if it has none, and a HELP subcommand.
  void Add(const Family& family);

  // Requests must name the command `to` from now on, or cannot name it if that is empty. False if none
  // goes by `from`, or another goes by `to`.
  bool Rename(std::string_view from, std::string_view to);

  // A top-level command, by the name in its row.
  const CommandInfo* Find(std::string_view name) const { return Find(by_row_, name); }
  // The command or subcommand that a request names. An unknown subcommand gives its container.
  const CommandInfo* Resolve(Argv argv) const { return Resolve(by_request_, argv); }
  const CommandInfo* ResolveByRow(Argv argv) const { return Resolve(by_row_, argv); }
  // Also "object|encoding".
  const CommandInfo* FindByFullName(std::string_view name) const;

  // Whether the request can run as the command that Resolve() gave, and if not, the error for it.
  static bool Fits(const CommandInfo& command, Argv argv) {
    return command.Accepts(argv.size()) && (command.subcommands.empty() || argv.size() == 1);
  }
  static Error Misfit(const CommandInfo* command, Argv argv);

  // By id.
  const std::deque<CommandInfo>& all() const { return commands_; }

 private:
  struct Slot {
    uint64_t word = 0;
    uint64_t letter_bits = 0;
    uint32_t size = 0;
    uint32_t spelling = 0;  // In spellings_.
    const CommandInfo* command = nullptr;
  };
  using Index = std::vector<Slot>;
  static constexpr unsigned kSlotBits = 11;
  static constexpr size_t kSlots = size_t{1} << kSlotBits;
  static constexpr uint64_t kCaseBits = 0x2020202020202020;

  // The name's first and last bytes: all of them, up to eight.
  static uint64_t WordOf(std::string_view name) {
    if (name.size() >= 4)
      return io::Load<uint32_t>(name.data()) | uint64_t{io::Load<uint32_t>(name.end() - 4)} << 32;
    if (name.size() >= 2)
      return io::Load<uint16_t>(name.data()) | uint64_t{io::Load<uint16_t>(name.end() - 2)} << 16;
    return name.empty() ? 0 : static_cast<uint8_t>(name[0]);
  }
  static size_t IndexOf(uint64_t word) { return (word | kCaseBits) * 0x9e3779b97f4a7c15 >> (64 - kSlotBits); }
  static bool SameName(std::string_view a, std::string_view b);
  static const CommandInfo* FindSubcommand(const CommandInfo& container, std::string_view name);

  const CommandInfo* Find(const Index& slots, std::string_view name) const {
    const uint64_t word = WordOf(name);
    for (size_t index = IndexOf(word);; index = (index + 1) % kSlots) {
      const Slot& slot = slots[index];
      if (slot.command == nullptr) return nullptr;
      if ((word | slot.letter_bits) == slot.word && name.size() == slot.size &&
          (name.size() <= sizeof word || SameName(name, spellings_[slot.spelling]))) {
        return slot.command;
      }
    }
  }
  const CommandInfo* Resolve(const Index& slots, Argv argv) const {
    const CommandInfo* const command = Find(slots, argv[0]);
    if (command == nullptr || command->subcommands.empty() || argv.size() == 1) [[likely]]
      return command;
    return FindSubcommand(*command, argv[1]);
  }
  Slot MakeSlot(std::string_view name, const CommandInfo& command);
  static void Insert(Index& slots, const Slot& slot);

  CommandInfo& AddRow(const Command& row, const Family& family);
  CommandInfo& ContainerOf(const CommandInfo& subcommand, const Family& family);

  std::deque<CommandInfo> commands_;
  std::deque<std::string> made_names_;
  std::vector<std::string> spellings_;
  Index by_row_ = Index(kSlots);
  Index by_request_ = Index(kSlots);
};

// In any letter case.
std::optional<Categories> FindCategory(std::string_view name);

// The reply to a container's HELP, which has no handler.
void ReplyWithHelp(const CommandInfo& container, Reply& reply);

}  // namespace cairn
