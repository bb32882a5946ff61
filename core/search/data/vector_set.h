// One of Redis's vector sets as the store holds it: a header, and an item for each element, in order
// of name. docs/format.md gives the bytes. The graph is derived from these items, so whoever reads or
// builds a set through this class need know nothing of it.
//
// Vectors are kept as Redis keeps them: quantised, with the length that they had.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/search/vectors/code.h"
#include "core/store/collection.h"

namespace cairn::search {

// Fixed when a set is made.
struct SetShape {
  Coding coding = Coding::kInt8;  // Any but kProduct.
  uint32_t dimension = 0;
  uint32_t input_dimension = 0;  // Of vectors before REDUCE, or 0.
  uint32_t degree = 16;          // M.
};

struct SetElement {
  std::string_view name;
  std::string_view code;  // CodeBytes() of them.
  float length = 1;
  float range = 0;  // The largest magnitude in the unit vector, unless the coding is kFloat.
  std::string_view attributes;
  uint16_t effort = 0;  // VADD's EF, or 0 for the default.
};

// The nameless element for a vector of the set's dimension. `code` holds its code.
SetElement Quantize(Coding coding, std::vector<float> vector, std::string& code);
std::vector<float> Dequantize(const SetShape& shape, const SetElement& element);
// What a graph ranks it by.
inline Code CodeOf(const SetShape& shape, const SetElement& element) {
  return {element.code, shape.coding == Coding::kInt8 ? UnitScaleOfInt8(element.code) : 1};
}
// REDUCE: the first rows of a Hadamard matrix, over the root of the vector's dimension.
std::vector<float> Project(std::span<const float> vector, size_t dimension);

class VectorSet {
 public:
  struct Header {
    SetShape shape;
    uint64_t id = 0;
    uint64_t additions = 0;
    uint64_t with_attributes = 0;
  };

  // The key is missing or a vector set. It may read a page.
  static Result<VectorSet> Of(const Key& key);
  static Result<VectorSet> Open(Transaction& transaction, std::string_view name) {
    return Of(transaction.Open(name));
  }

  // The element that an item holds. Nothing for the header.
  static std::optional<std::string_view> ElementNameOf(std::string_view item_name);
  static SetElement Decode(const SetShape& shape, std::string_view name, std::string_view item_value);

  bool exists() const { return items_.exists(); }
  size_t size() const { return exists() ? items_.size() - 1 : 0; }
  const Header& header() const { return header_; }
  const SetShape& shape() const { return header_.shape; }
  const Collection& items() const { return items_; }

  // What these return is valid until the set changes, and must not be passed to Put().
  std::optional<SetElement> Find(std::string_view name) const;
  SetElement At(size_t position) const;
  // The number of elements before `name`, or with `inclusive` up to it.
  size_t CountBefore(std::string_view name, bool inclusive) const;
  void Walk(size_t first, size_t count, absl::FunctionRef<void(const SetElement&)> visit) const;

  // Of a missing key. An element must follow.
  void Create(const SetShape& shape);
  // Returns whether the element is new. Its range, and a code of floats, are finite.
  bool Put(const SetElement& element);
  // Both return whether there is such an element. The key goes with its last.
  bool SetAttributes(std::string_view name, std::string_view attributes);
  bool Erase(std::string_view name);

 private:
  explicit VectorSet(const Key& key) : items_(key, Type::kVectorSet) {}

  bool Store(const SetElement& element);
  void StoreHeader();

  Collection items_;
  Header header_;
};

}  // namespace cairn::search
