// A key with its value, in one allocation:
//
//   header (8)   version, type, form, flags, and the name's size if that is under 63
//   size (4)     of a longer name
//   name
//   body         by form: a size (2) and the bytes; a PageRef (8), perhaps with a size (4); or a pointer
//   deadline (6) if it has one; all ones is followed by eight bytes
//
// So a 16-byte name with 32 bytes and a deadline fills one cache line, and a key whose value is on
// disk costs its name and 16 bytes. Only the holder of the key's lock may touch an entry.
#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "core/pages/item.h"
#include "core/pages/page.h"
#include "core/pages/tree.h"
#include "core/store/follower.h"
#include "io/bytes.h"
#include "persistence/record.h"

namespace cairn {

using persistence::Version;

// The numbers are part of the data format.
enum class Type : uint8_t {
  kString = 0,
  kList = 1,
  kSet = 2,
  kHash = 3,
  kSortedSet = 4,
  kStream = 5,
  kVectorSet = 6,
  kAnnexed = 7,  // Every key of an annex, and no other.
};

// Whether the store's follower is told of changes to such a key.
constexpr bool IsFollowed(Type type) { return type >= Type::kVectorSet; }

// As TYPE gives it.
std::string_view TypeName(Type type);

// The body of a large collection.
struct Trees {
  explicit Trees(Type type);

  // The one in which an item is found by its key.
  Tree& named() { return by_name ? *by_name : items; }

  Tree items;
  std::optional<Tree> by_name;  // A sorted set's items are in order of score, so it needs a second way in.
  DerivedSlot derived;
};

class Entry {
 public:
  // A value is flat, which is a string or packed items, unless it is a tree.
  enum class Form : uint8_t {
    kInline,
    kPaged,
    kPagedWithSize,  // For a page on disk whose address does not tell its bytes of data.
    kTree,
  };

  static constexpr size_t kMaxInlineBytes = 511;
  static constexpr unsigned kVersionBits = 50;

  struct Shape {
    Type type = Type::kString;
    Form form = Form::kInline;
    size_t inline_size = 0;
    Deadline deadline = kNever;
  };

  // The body is left for the caller to fill.
  static Entry* Create(std::string_view name, const Shape& shape);
  // Changes the shape, in place if the allocation is the right size. It keeps the version and as
  // much of the body's bytes as fits, and does not release what the body points to.
  [[nodiscard]] static Entry* Reshape(Entry* entry, const Shape& shape);
  // A copy that shares pages.
  static Entry* Clone(const Entry& entry, std::string_view name);
  // Moves the body to an entry with another name, and frees this one.
  [[nodiscard]] static Entry* Rename(Entry* entry, std::string_view name);
  static void Destroy(Entry* entry);

  std::string_view name() const {
    const size_t size = header_ & kLongName;
    if (size == kLongName) [[unlikely]]
      return {tail() + sizeof(uint32_t), io::Load<uint32_t>(tail())};
    return {tail(), size};
  }
  Type type() const { return static_cast<Type>(header_ >> kTypeShift & 7); }
  Form form() const { return static_cast<Form>(header_ >> kFormShift & 3); }
  Shape shape() const {
    return {type(), form(), form() == Form::kInline ? inline_bytes().size() : 0, deadline()};
  }
  size_t allocation_size() const;

  Version version() const { return header_ >> kVersionShift; }
  void set_version(Version version) { header_ = (header_ & (kLate - 1)) | version << kVersionShift; }
  // It changed after a snapshot's cut, though its version is no later. That happens where the versions
  // are another server's, or are put back. Setting the version clears this.
  bool is_late() const { return (header_ & kLate) != 0; }
  void set_late(bool late) { header_ = late ? header_ | kLate : header_ & ~kLate; }

  bool has_deadline() const { return (header_ & kHasDeadline) != 0; }
  Deadline deadline() const { return has_deadline() ? StoredDeadline() : kNever; }
  bool ExpiredAt(Deadline now) const { return has_deadline() && StoredDeadline() < now; }

  // Set whenever an item has a deadline, so that a value on disk need not be read to find out.
  bool may_have_expiring_items() const { return (header_ & kExpiringItems) != 0; }
  void set_may_have_expiring_items(bool may) {
    header_ = may ? header_ | kExpiringItems : header_ & ~kExpiringItems;
  }
  // The earliest deadline of the key and its items, or `if_unknown` when that is only on disk.
  Deadline Due(Deadline if_unknown) const;

  // The bytes of the value, or of the items' keys and values: what quotas count besides the name.
  uint64_t data_bytes() const;

  // Form::kInline.
  std::string_view inline_bytes() const { return {body() + sizeof(uint16_t), io::Load<uint16_t>(body())}; }
  char* inline_data() { return body() + sizeof(uint16_t); }

  // Both paged forms.
  bool paged() const { return form() == Form::kPaged || form() == Form::kPagedWithSize; }
  bool cold() const { return paged() && (io::Load<uint64_t>(body()) & 1) != 0; }
  Page* resident_page() const { return io::Load<Page*>(body()); }
  PageRef SharePage() const;
  Address address() const;
  // The body is empty between these two.
  PageRef TakePage() { return PageRef::Adopt(io::Load<uint64_t>(body())); }
  void PutPage(PageRef page) { io::Store(body(), page.Release()); }
  // Points a new or emptied paged body at the disk.
  [[nodiscard]] static Entry* PutCold(Entry* entry, Address address, uint64_t data_bytes);

  // Moves an inline value into a page of its own.
  [[nodiscard]] static Entry* Outline(Entry* entry);

  // A flat value that is not cold.
  std::string_view flat_bytes() const {
    return form() == Form::kInline ? inline_bytes() : resident_page()->bytes();
  }

  // Form::kTree.
  Trees& trees() const { return *io::Load<Trees*>(body()); }
  void PutTrees(std::unique_ptr<Trees> trees) { io::Store(body(), trees.release()); }

 private:
  static constexpr uint64_t kLongName = 63;
  static constexpr unsigned kTypeShift = 6;
  static constexpr unsigned kFormShift = 9;
  static constexpr uint64_t kHasDeadline = 1 << 11;
  static constexpr uint64_t kExpiringItems = 1 << 12;
  static constexpr uint64_t kLate = 1 << 13;
  static constexpr unsigned kVersionShift = 64 - kVersionBits;
  static constexpr Deadline kLongDeadline = (Deadline{1} << 48) - 1;

  static size_t BodySize(Form form, size_t inline_size) {
    return form == Form::kInline ? sizeof(uint16_t) + inline_size : form == Form::kPagedWithSize ? 12 : 8;
  }
  static size_t SizeFor(size_t name_size, const Shape& shape);

  const char* tail() const { return reinterpret_cast<const char*>(this + 1); }
  const char* body() const { return name().end(); }
  char* body() { return const_cast<char*>(name().end()); }
  size_t body_size() const { return BodySize(form(), io::Load<uint16_t>(body())); }

  Deadline StoredDeadline() const {
    const char* end = body() + body_size() + 6;
    const auto deadline = static_cast<Deadline>(io::Load<uint64_t>(end - 8) >> 16);
    return deadline == kLongDeadline ? io::Load<Deadline>(end) : deadline;
  }
  void WriteShape(const Shape& shape);

  uint64_t header_;
};

struct EntryDeleter {
  void operator()(Entry* entry) const { Entry::Destroy(entry); }
};
using OwnedEntry = std::unique_ptr<Entry, EntryDeleter>;

}  // namespace cairn
