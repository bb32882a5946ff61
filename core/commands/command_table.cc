#include "core/commands/command_table.h"

#include "absl/strings/match.h"
#include "core/commands/text.h"

namespace cairn {
namespace {

using namespace command_flag;

constexpr size_t kMaxQuotedBytes = 128;

std::string_view OwnName(const CommandInfo& subcommand) {
  return subcommand.name.substr(subcommand.name.find('|') + 1);
}

std::string_view Excerpt(std::string_view text, size_t size) { return UpToNul(text.substr(0, size)); }

Categories ImpliedCategories(const Command& row) {
  Categories implied = row.Has(kFast) ? category::kFast : category::kSlow;
  if (row.Has(kWrite)) implied |= category::kWrite;
  if (row.Has(kReadOnly) && !row.Has(kRunsCommands)) implied |= category::kRead;
  if (row.Has(kAdmin)) implied |= category::kAdmin | category::kDangerous;
  if (row.Has(kPubSub)) implied |= category::kPubSub;
  if (row.Has(kBlocking)) implied |= category::kBlocking;
  return implied;
}

}  // namespace

void CommandTable::Add(const Family& family) {
  for (const Command& row : family.commands) AddRow(row, family);
}

CommandInfo& CommandTable::AddRow(const Command& row, const Family& family) {
  CHECK(FindByFullName(row.name) == nullptr) << row.name << " has two rows";
  CommandInfo& command = commands_.emplace_back(CommandInfo{row});
  command.id = commands_.size() - 1;
  command.group = family.group;
  command.categories |= family.categories | ImpliedCategories(row);
  command.brief = row.Has(kFast | kNameOnly) && !row.Has(kWide);
  command.item_by_score = row.Has(kWrite) || row.name.ends_with("rank");
  const Keys& keys = row.keys[0];
  if (keys.kind == Keys::Kind::kRange && keys.keyword.empty() && keys.first < std::abs(row.arity)) {
    command.first_key = keys.first;
    command.single_key = keys.last == 0 && row.keys[1].kind == Keys::Kind::kNone && !row.Has(kWide);
  }

  if (row.name.find('|') != std::string_view::npos) {
    CommandInfo& container = ContainerOf(command, family);
    command.words = 2;
    command.parent = &container;
    container.subcommands.push_back(&command);
    if (container.subcommands.size() == 1) {
      AddRow({.name = made_names_.emplace_back(std::string(container.name) + "|help"),
              .arity = 2,
              .flags = kLoading | kStale,
              .summary = "Lists the subcommands."},
             family);
    }
    return command;
  }
  const Slot slot = MakeSlot(row.name, command);
  Insert(by_row_, slot);
  Insert(by_request_, slot);
  return command;
}

CommandTable::Slot CommandTable::MakeSlot(std::string_view name, const CommandInfo& command) {
  const uint64_t word = WordOf(spellings_.emplace_back(LowerCase(name)));
  return {word, word ^ WordOf(UpperCase(name)), static_cast<uint32_t>(name.size()),
          static_cast<uint32_t>(spellings_.size() - 1), &command};
}

void CommandTable::Insert(Index& slots, const Slot& slot) {
  size_t index = IndexOf(slot.word);
  while (slots[index].command != nullptr) index = (index + 1) % kSlots;
  slots[index] = slot;
}

bool CommandTable::Rename(std::string_view from, std::string_view to) {
  const CommandInfo* const command = Find(by_request_, from);
  const CommandInfo* const holder = Find(by_request_, to);
  if (command == nullptr || (holder != nullptr && holder != command)) return false;
  for (const Slot& slot : std::exchange(by_request_, Index(kSlots))) {
    if (slot.command != nullptr && slot.command != command) Insert(by_request_, slot);
  }
  if (!to.empty()) Insert(by_request_, MakeSlot(to, *command));
  return true;
}

CommandInfo& CommandTable::ContainerOf(const CommandInfo& subcommand, const Family& family) {
  const std::string_view name = subcommand.name.substr(0, subcommand.name.find('|'));
  if (const CommandInfo* const existing = Find(name)) return commands_[existing->id];
  return AddRow({.name = name, .arity = -2, .summary = "A container for subcommands."},
                {.group = family.group});
}

bool CommandTable::SameName(std::string_view a, std::string_view b) {
  return absl::EqualsIgnoreCase({a.data(), a.size()}, {b.data(), b.size()});
}

const CommandInfo* CommandTable::FindSubcommand(const CommandInfo& container, std::string_view name) {
  for (const CommandInfo* subcommand : container.subcommands) {
    if (SameName(name, OwnName(*subcommand))) return subcommand;
  }
  return &container;
}

const CommandInfo* CommandTable::FindByFullName(std::string_view name) const {
  const size_t bar = name.find('|');
  const CommandInfo* const command = Find(name.substr(0, bar));
  if (command == nullptr || bar == std::string_view::npos) return command;
  const CommandInfo* const subcommand = FindSubcommand(*command, name.substr(bar + 1));
  return subcommand == command ? nullptr : subcommand;
}

Error CommandTable::Misfit(const CommandInfo* command, Argv argv) {
  if (command == nullptr) {
    std::string quoted;
    for (size_t i = 1; i < argv.size() && quoted.size() < kMaxQuotedBytes; ++i) {
      quoted += fmt::format("'{}' ", Excerpt(argv[i], kMaxQuotedBytes - quoted.size()));
    }
    return Error::Format("ERR unknown command '{}'{}{}", Excerpt(argv[0], kMaxQuotedBytes),
                         quoted.empty() ? "" : ", with args beginning with: ", quoted);
  }
  if (!command->subcommands.empty() && argv.size() > 1) {
    return Error::Format("ERR unknown subcommand '{}'. Try {} HELP.", Excerpt(argv[1], kMaxQuotedBytes),
                         UpperCase(command->name));
  }
  return WrongArity(command->Has(kFromModule) ? UpperCase(command->name) : command->name);
}

std::optional<Categories> FindCategory(std::string_view name) {
  const auto* const found = std::find(category::kNames.begin(), category::kNames.end(), LowerCase(name));
  if (found == category::kNames.end()) return std::nullopt;
  return Categories{1} << (found - category::kNames.begin());
}

void ReplyWithHelp(const CommandInfo& container, Reply& reply) {
  reply.Array(1 + 2 * container.subcommands.size());
  reply.Simple(UpperCase(container.name) + " <subcommand> [<arg> [value] [opt] ...]. Subcommands are:");
  for (const CommandInfo* subcommand : container.subcommands) {
    reply.Simple(fmt::format("{}{}{}", UpperCase(OwnName(*subcommand)), subcommand->syntax.empty() ? "" : " ",
                             subcommand->syntax));
    reply.Simple(fmt::format("    {}", subcommand->summary));
  }
}

}  // namespace cairn
