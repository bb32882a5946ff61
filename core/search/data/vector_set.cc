#include "core/search/data/vector_set.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <tuple>

#include "core/search/data/packing.h"

namespace cairn::search {
namespace {

constexpr std::string_view kHeaderName = "";
constexpr char kElementTag = 'e';

std::string ItemNameOf(std::string_view name) { return std::string(1, kElementTag).append(name); }

}  // namespace

// In single precision and in this order, which is what gives Redis's digits.
SetElement Quantize(Coding coding, std::vector<float> vector, std::string& code) {
  float square = 0;
  const float* at = vector.data();
  const float* const end = at + vector.size();
  for (; end - at >= 4; at += 4) square += at[0] * at[0] + at[1] * at[1] + at[2] * at[2] + at[3] * at[3];
  for (; at != end; ++at) square += *at * *at;
  SetElement element{.length = square > 0 ? std::sqrt(square) : 1};
  for (float& value : vector) value /= element.length;
  if (coding == Coding::kFloat) {
    code = BytesOfFloats(vector);
  } else {
    element.range = EncodeInt8(vector, code);
    if (coding == Coding::kBits) code = EncodeBits(vector);
  }
  element.code = code;
  return element;
}

std::vector<float> Dequantize(const SetShape& shape, const SetElement& element) {
  std::vector<float> vector(shape.dimension);
  const char* const code = element.code.data();
  for (size_t i = 0; i < vector.size(); ++i) {
    if (shape.coding == Coding::kBits) {
      vector[i] = (code[i / 8] >> i % 8 & 1) != 0 ? 1 : -1;
    } else if (shape.coding == Coding::kInt8) {
      vector[i] = static_cast<float>(static_cast<int8_t>(code[i])) * element.range / 127 * element.length;
    } else {
      vector[i] = io::Load<float>(code + i * sizeof(float)) * element.length;
    }
  }
  return vector;
}

std::vector<float> Project(std::span<const float> vector, size_t dimension) {
  // The fast transform, of the vector folded to the smallest power of two that has all the wanted rows.
  std::vector<double> sums(std::bit_ceil(dimension));
  for (size_t i = 0; i < vector.size(); ++i) sums[i % sums.size()] += vector[i];
  for (size_t half = 1; half < sums.size(); half *= 2) {
    for (size_t i = 0; i < sums.size(); ++i) {
      if ((i & half) == 0)
        std::tie(sums[i], sums[i + half]) = std::pair(sums[i] + sums[i + half], sums[i] - sums[i + half]);
    }
  }
  const double scale = 1 / std::sqrt(static_cast<double>(vector.size()));
  std::vector<float> projected(dimension);
  for (size_t i = 0; i < dimension; ++i) projected[i] = static_cast<float>(sums[i] * scale);
  return projected;
}

Result<VectorSet> VectorSet::Of(const Key& key) {
  if (key.IsOtherThan(Type::kVectorSet)) return kWrongType;
  VectorSet set(key);
  if (!key.exists()) return set;
  const std::optional<Item> item = set.items_.Find(kHeaderName);
  if (!item) return Error("IOERR this vector set has lost its header");
  Header& header = set.header_;
  Unpack(item->value, header.shape.coding, header.shape.dimension, header.shape.input_dimension,
         header.shape.degree, header.id, header.additions, header.with_attributes);
  return set;
}

void VectorSet::StoreHeader() {
  items_.Put({kHeaderName, Pack(shape().coding, shape().dimension, shape().input_dimension, shape().degree,
                                header_.id, header_.additions, header_.with_attributes)});
}

std::optional<std::string_view> VectorSet::ElementNameOf(std::string_view item_name) {
  return item_name.starts_with(kElementTag) ? std::optional(item_name.substr(1)) : std::nullopt;
}

SetElement VectorSet::Decode(const SetShape& shape, std::string_view name, std::string_view item_value) {
  SetElement element{.name = name};
  const std::string_view rest = Unpack(item_value, element.effort, element.length, element.range);
  element.code = rest.substr(0, CodeBytes(shape.coding, shape.dimension));
  element.attributes = rest.substr(element.code.size());
  return element;
}

std::optional<SetElement> VectorSet::Find(std::string_view name) const {
  const std::optional<Item> item = items_.Find(ItemNameOf(name));
  return item ? std::optional(Decode(shape(), item->key.substr(1), item->value)) : std::nullopt;
}

SetElement VectorSet::At(size_t position) const {
  const Item item = items_.At(position + 1);
  return Decode(shape(), item.key.substr(1), item.value);
}

size_t VectorSet::CountBefore(std::string_view name, bool inclusive) const {
  return items_.LowerBound({.key = ItemNameOf(name).append(inclusive ? 1 : 0, '\0')}) - 1;
}

void VectorSet::Walk(size_t first, size_t count, absl::FunctionRef<void(const SetElement&)> visit) const {
  items_.Walk(first + 1, count, Direction::kForward,
              [&](const Item& item) { visit(Decode(shape(), item.key.substr(1), item.value)); });
}

void VectorSet::Create(const SetShape& shape) {
  header_ = {.shape = shape, .id = items_.key().transaction().random()() >> 33};
  StoreHeader();
}

bool VectorSet::Store(const SetElement& element) {
  const std::optional<SetElement> old = Find(element.name);
  header_.with_attributes += (element.attributes.empty() ? 0 : 1) - (old && !old->attributes.empty() ? 1 : 0);
  items_.Put(
      {ItemNameOf(element.name),
       Pack(element.effort, element.length, element.range).append(element.code).append(element.attributes)});
  StoreHeader();
  return !old;
}

bool VectorSet::Put(const SetElement& element) {
  ++header_.additions;
  return Store(element);
}

bool VectorSet::SetAttributes(std::string_view name, std::string_view attributes) {
  std::optional<SetElement> element = Find(name);
  if (!element) return false;
  // Store() copies the code before it changes anything.
  element->attributes = attributes;
  Store(*element);
  return true;
}

bool VectorSet::Erase(std::string_view name) {
  const std::optional<SetElement> old = Find(name);
  if (!old) return false;
  if (size() == 1) return items_.key().Delete();
  const bool had_attributes = !old->attributes.empty();
  items_.Erase(ItemNameOf(name));
  if (had_attributes) {
    --header_.with_attributes;
    StoreHeader();
  }
  return true;
}

}  // namespace cairn::search
