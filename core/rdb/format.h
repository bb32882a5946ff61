// The numbers of Redis's RDB format, which dump.rdb and the payloads of DUMP share.
#pragma once

#include <cstdint>
#include <string_view>

namespace cairn::rdb {

using FormatVersion = uint16_t;
inline constexpr FormatVersion kRedis72 = 11;  // The newest that Valkey also reads.
inline constexpr FormatVersion kRedis74 = 12;  // Fields have deadlines.
inline constexpr FormatVersion kRedis88 = 14;
inline constexpr FormatVersion kValkey9 = 80;

constexpr bool IsReadable(FormatVersion version) { return version <= kRedis88 || version == kValkey9; }

// The byte before a value, or before anything else in a file.
enum class Tag : uint8_t {
  kString = 0,
  kList = 1,
  kSet = 2,
  kSortedSetWithText = 3,
  kHash = 4,
  kSortedSet = 5,
  kModule = 7,
  kHashZipmap = 9,
  kListZiplist = 10,
  kSetIntset = 11,
  kSortedSetZiplist = 12,
  kHashZiplist = 13,
  kListOfZiplists = 14,
  kStream1 = 15,
  kHashListpack = 16,
  kSortedSetListpack = 17,
  kListOfListpacks = 18,
  kStream2 = 19,  // Counts what was added and read.
  kSetListpack = 20,
  kStream3 = 21,  // Consumers have an active time.
  kValkeyHashWithDeadlines = 22,
  kHashWithDeadlines = 24,
  kHashListpackWithDeadlines = 25,
  kStream4 = 26,  // Has the receipts of idempotent XADD.
  kStream5 = 27,  // Groups have released entries.
  kArray = 28,

  kSlotInfo = 244,
  kLibrary = 245,
  kModuleData = 247,
  kIdleTime = 248,
  kFrequency = 249,
  kAuxiliary = 250,
  kSizeHint = 251,
  kDeadlineMillis = 252,
  kDeadlineSeconds = 253,
  kSelectDatabase = 254,
  kEnd = 255,
};

// A length's first byte. Its top two bits may instead say that a string is encoded.
inline constexpr uint8_t kLength14 = 0x40;
inline constexpr uint8_t kLength32 = 0x80;
inline constexpr uint8_t kLength64 = 0x81;
inline constexpr uint8_t kInteger8 = 0xc0;
inline constexpr uint8_t kInteger16 = 0xc1;
inline constexpr uint8_t kInteger32 = 0xc2;
inline constexpr uint8_t kCompressed = 0xc3;

// The length before each of a module's values, and after the last.
enum ModuleOpcode : uint8_t {
  kModuleEnd,
  kModuleSigned,
  kModuleUnsigned,
  kModuleFloat,
  kModuleDouble,
  kModuleString
};

// Continues a checksum, which starts at 0.
uint64_t Checksum(uint64_t so_far, std::string_view bytes);

}  // namespace cairn::rdb
