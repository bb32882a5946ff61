#include "core/search/vector_set_syntax.h"

#include "core/search/syntax.h"

namespace cairn::search {

Result<std::vector<float>> ParseVector(Args& args) {
  if (args.Take("FP32", 1)) return ParseBlob(args.Next(), kBadVector);
  if (!args.Take("VALUES", 1)) return kBadVector;
  const size_t count = TRY(args.Between(1, std::ssize(args) - 1, kBadVector));
  return ParseNumbers(args.Next(count), kBadVector);
}

Error Mismatch(size_t given, const SetShape& shape) {
  return Error::Format("ERR Vector dimension mismatch - got {} but set has {}", given, shape.dimension);
}

Result<std::vector<float>> Reduce(const std::vector<float>& vector, const SetShape& shape) {
  if (vector.size() != shape.input_dimension) {
    return Error::Format("ERR Input dimension mismatch for projection - got {} but projection expects {}",
                         vector.size(), shape.input_dimension);
  }
  return ParseBlob(BytesOfFloats(Project(vector, shape.dimension)), kBadVector);
}

std::string_view NameOf(Coding coding) {
  constexpr std::string_view kNames[] = {"f32", "int8", "bin"};
  return kNames[static_cast<size_t>(coding)];
}

void ReplyWithAttributes(std::string_view attributes, Reply& reply) {
  attributes.empty() ? reply.Null() : reply.Bulk(attributes);
}

}  // namespace cairn::search
