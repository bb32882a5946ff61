// Writes replies in RESP2 or RESP3. A handler names the RESP3 type, and RESP2 gets its stand-in.
// One thread uses a writer at a time.
#pragma once

#include <charconv>
#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cairn::resp {

enum class Protocol : uint8_t { kResp2 = 2, kResp3 = 3 };

// Encoded replies. Large strings are not copied in but attached, with an owner that keeps them alive.
class Output {
 public:
  struct Attachment {
    size_t offset = 0;  // Among the copied bytes.
    std::string_view bytes;
    std::shared_ptr<const void> owner;
  };

  Output() = default;
  Output(Output&& other) noexcept { swap(other); }
  Output& operator=(Output other) noexcept {
    swap(other);
    return *this;
  }
  ~Output();
  void swap(Output& other) noexcept;

  bool empty() const { return end_ == begin_; }
  size_t size() const { return copied().size() + attached_size_; }
  size_t capacity() const { return limit_ - begin_; }
  std::string_view copied() const { return {begin_, static_cast<size_t>(end_ - begin_)}; }
  const std::vector<Attachment>& attachments() const { return attachments_; }

  std::string ToString() const;
  void Clear() { Truncate(0); }

 private:
  friend class Reply;

  void Truncate(size_t copied_size);

  char* begin_ = nullptr;
  char* end_ = nullptr;
  char* limit_ = nullptr;
  std::vector<Attachment> attachments_;
  size_t attached_size_ = 0;
};

// The text that Redis gives a double, as DoubleText has it.
std::string FormatDouble(double value);

class Reply {
 public:
  // A place in the output, to go back to or to put a length at.
  enum class Mark : size_t {};

  // The bytes that one writer may copy before it overflows.
  static constexpr size_t kMaxBytes = size_t{1} << 30;

  explicit Reply(Protocol protocol = Protocol::kResp2) : protocol_(protocol) {}

  Protocol protocol() const { return protocol_; }
  bool resp3() const { return protocol_ == Protocol::kResp3; }
  void set_protocol(Protocol protocol) { protocol_ = protocol; }

  void Ok() { Raw("+OK\r\n"); }
  // Line breaks in either become spaces. An error's text begins with its code, such as "ERR".
  void Simple(std::string_view text) { Line('+', text); }
  void Error(std::string_view text) { Line('-', text); }
  void Integer(int64_t value) { Header(':', value); }
  void Null() { resp3() ? Raw("_\r\n") : Raw("$-1\r\n"); }
  void NullArray() { resp3() ? Raw("_\r\n") : Raw("*-1\r\n"); }
  void Bool(bool value) { resp3() ? Raw(value ? "#t\r\n" : "#f\r\n") : Integer(value ? 1 : 0); }
  void Double(double value);
  void BigNumber(std::string_view digits) { resp3() ? Line('(', digits) : Bulk(digits); }
  void Verbatim(std::string_view text, std::string_view format = "txt");

  void Bulk(std::string_view bytes) {
    char* at = PutHeader(Reserve(kMaxHeader + bytes.size() + 2), '$', static_cast<int64_t>(bytes.size()));
    if (!bytes.empty()) std::memcpy(at, bytes.data(), bytes.size());
    output_.end_ = PutLineEnd(at + bytes.size());
  }
  void BulkOrNull(const std::optional<std::string_view>& bytes) { bytes ? Bulk(*bytes) : Null(); }
  // Whether a string of this size is better attached than copied.
  bool PrefersAttached(size_t size) const { return size >= 16 << 10 || output_.copied().size() >= 1 << 20; }
  void AttachBulk(std::string_view bytes, std::shared_ptr<const void> owner);

  void Array(size_t count) { Header('*', static_cast<int64_t>(count)); }
  void Set(size_t count) { Header(resp3() ? '~' : '*', static_cast<int64_t>(count)); }
  void Push(size_t count) { Header(resp3() ? '>' : '*', static_cast<int64_t>(count)); }
  void Map(size_t pairs) { resp3() ? Header('%', static_cast<int64_t>(pairs)) : Array(2 * pairs); }

  // For a count that is known only after the elements: take mark() before them.
  void ArrayAt(Mark mark, size_t count) { InsertHeader(mark, '*', count); }
  void SetAt(Mark mark, size_t count) { InsertHeader(mark, resp3() ? '~' : '*', count); }
  void MapAt(Mark mark, size_t pairs) { resp3() ? InsertHeader(mark, '%', pairs) : ArrayAt(mark, 2 * pairs); }
  // For a short string that is known only after what follows it.
  void BulkAt(Mark mark, std::string_view bytes);

  // Bytes that are already encoded.
  void Raw(std::string_view bytes) {
    char* at = Reserve(bytes.size() + 1);
    std::memcpy(at, bytes.data(), bytes.size());
    output_.end_ = at + bytes.size();
  }

  Mark mark() const { return Mark{output_.copied().size()}; }
  // Drops what was written after `mark`, and with it any overflow.
  void Rewind(Mark mark);
  // Once true, what is written is lost, and a loop that writes without bound should stop.
  bool overflowed() const { return overflowed_; }

  Output& output() { return output_; }

 private:
  static constexpr size_t kMaxHeader = sizeof(":-9223372036854775808\r\n");

  static char* PutLineEnd(char* at) {
    at[0] = '\r';
    at[1] = '\n';
    return at + 2;
  }
  static char* PutHeader(char* at, char type, int64_t number) {
    *at++ = type;
    if (const auto small = static_cast<uint64_t>(number); small < 100) [[likely]] {
      *at = static_cast<char>('0' + small / 10);
      at += small >= 10 ? 1 : 0;
      *at = static_cast<char>('0' + small % 10);
      return PutLineEnd(at + 1);
    }
    return PutLineEnd(PutNumber(at, number));
  }
  static char* PutNumber(char* at, int64_t number);

  char* Reserve(size_t size) {
    if (static_cast<size_t>(output_.limit_ - output_.end_) < size) [[unlikely]]
      Grow(size);
    return output_.end_;
  }
  void Header(char type, int64_t number) { output_.end_ = PutHeader(Reserve(kMaxHeader), type, number); }
  void Grow(size_t size);
  void Line(char type, std::string_view text);
  void Insert(Mark mark, std::string_view bytes);
  void InsertHeader(Mark mark, char type, size_t count);

  Output output_;
  Protocol protocol_;
  bool overflowed_ = false;
  size_t overflow_start_ = 0;
};

}  // namespace cairn::resp
