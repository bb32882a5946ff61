// A filter's fields from a JSON object. Only the fields that it names are decoded.
#include <simdjson.h>

#include <algorithm>
#include <string>

#include "core/search/filter/filter.h"

namespace cairn::search {
namespace {

namespace json = simdjson::ondemand;

// A thread keeps its buffers for records up to this size.
constexpr size_t kKeptBytes = 1 << 20;

struct Reader {
  json::parser parser;
  std::string padded;
  std::vector<bool> found;
};

// An object has no value. Within a list, a list is only compared as zero, so its items are not read.
bool Read(json::value from, bool in_list, Value& value) {
  json::json_type type{};
  if (from.type().get(type) != simdjson::SUCCESS) return false;
  switch (type) {
    case json::json_type::null: value = Value(); return true;
    case json::json_type::number: return from.get((value = Value::Number(0)).number) == simdjson::SUCCESS;
    case json::json_type::string: return from.get((value = Value::String({})).text) == simdjson::SUCCESS;
    case json::json_type::boolean: {
      bool truth = false;
      if (from.get(truth) != simdjson::SUCCESS) return false;
      value = Value::Number(truth ? 1 : 0);
      return true;
    }
    case json::json_type::array: break;
    case json::json_type::object: return false;
  }
  value = {.kind = Value::Kind::kList};
  if (in_list) return true;
  for (auto next : from.get_array()) {
    json::value item;
    if (next.get(item) != simdjson::SUCCESS || !Read(item, true, value.items.emplace_back())) return false;
  }
  return true;
}

bool ReadFields(Reader& reader, std::string_view text, const std::vector<std::string_view>& names,
                std::vector<Value>& values) {
  reader.padded.assign(text).append(simdjson::SIMDJSON_PADDING, ' ');
  reader.found.assign(names.size(), false);
  json::document document;
  json::object object;
  if (reader.parser.iterate(reader.padded.data(), text.size(), reader.padded.size()).get(document) !=
          simdjson::SUCCESS ||
      document.get(object) != simdjson::SUCCESS) {
    return false;
  }
  size_t missing = names.size();
  for (auto field : object) {
    std::string_view name;
    if (field.unescaped_key().get(name) != simdjson::SUCCESS) return false;
    const size_t number = std::find(names.begin(), names.end(), name) - names.begin();
    if (number == names.size() || reader.found[number]) continue;
    json::value value;
    if (field.value().get(value) != simdjson::SUCCESS || !Read(value, false, values[number])) return false;
    reader.found[number] = true;
    if (--missing == 0) return true;
  }
  return false;
}

}  // namespace

bool Filter::PassesJson(std::string_view json) {
  if (fields_.empty()) return Evaluate();
  thread_local Reader kept;
  Reader own;
  return ReadFields(json.size() <= kKeptBytes ? kept : own, json, field_names_, fields_) && Evaluate();
}

}  // namespace cairn::search
