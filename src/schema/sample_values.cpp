#include "schema/sample_values.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

#include "schema/validate/validate.h"

namespace crdsync::schema {
namespace {

// A double holds each whole number up to here, and its neighbours.
constexpr double kLargestExact = 1e15;

/// Text that is parsed mostly stays in its form if one digit changes, or else one letter.
std::vector<Json> neighboursOf(std::string text) {
  std::size_t place = text.find_last_of("0123456789");
  if (place == std::string::npos)
    place = text.find_first_of("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ");
  if (place == std::string::npos) return {};
  const bool isLowest = std::string_view("01aA").find(text[place]) != std::string_view::npos;
  text[place] = static_cast<char>(text[place] + (isLowest ? 1 : -1));
  return {text};
}

std::vector<Json> neighboursOfScalar(const Json& value) {
  if (value.is_string()) return neighboursOf(asString(value));
  if (!value.is_number() || std::abs(value.get<double>()) > kLargestExact) return {};
  const auto whole = value.get<std::int64_t>();
  return {whole + 1, whole - 1, whole * 2};
}

/// The first valid one of the `choices` and of some common values, or else the first. Neither an empty value
/// nor the default will do, since those may come back from a webhook that has dropped them.
Json choose(std::vector<Json> choices, const Node& node, Types types, const Json& avoided) {
  // A plain string often holds a duration or a number.
  choices.insert(choices.end(), {2, 1, 3, true, false, "1m0s", "2", "sample", "2001-02-03T04:05:06Z",
                                 "c2FtcGxl", "2001-02-03", 0.5, "10.0.0.0/8", "10.0.0.1"});
  for (const auto& limit : {node.range.least, node.range.most}) {
    if (limit && std::abs(*limit) < kLargestExact) choices.emplace_back(static_cast<std::int64_t>(*limit));
  }
  choices.insert(choices.end(), node.allowedValues.begin(), node.allowedValues.end());
  // Each value of these has a sample of its own.
  const bool hasFewValues = !node.allowedValues.empty() || types == Types::of(true);
  std::erase_if(choices, [&](const Json& choice) {
    return choice.is_null() || choice == avoided || !types.includes(Types::of(choice)) ||
           (!hasFewValues && (choice == node.defaultValue || choice == 0));
  });
  const auto valid =
      std::ranges::find_if(choices, [&](const Json& choice) { return validate(choice, node).empty(); });
  if (valid != choices.end()) return *valid;
  return hasFewValues && !avoided.is_null() ? avoided : choices.front();
}

}  // namespace

Json scalarFor(const Node& node, Types types) { return choose({}, node, types, nullptr); }

Json smallValueFor(const Node& node) {
  if (isScalar(node)) return scalarFor(node, node.types);
  if (!node.types.admitsObjects())
    return node.items ? Json::array({smallValueFor(*node.items)}) : Json::array();
  Json object = node.isResource ? Json{{"apiVersion", "v1"}, {"kind", "ConfigMap"}} : Json::object();
  for (const std::string& key : node.required) {
    if (const Node* field = node.property(key)) object.emplace(key, smallValueFor(*field));
  }
  return object;
}

Json varied(Json value, const Node& node) {
  if (value.is_object()) {
    for (auto& [key, member] : value.get_ref<Json::object_t&>()) {
      if (const Node* field = node.property(key)) member = varied(std::move(member), *field);
    }
    return value;
  }
  if (value.is_null() || value.is_array()) return value;
  return choose(neighboursOfScalar(value), node, Types::of(value.is_number() ? Json(0) : value), value);
}

}  // namespace crdsync::schema
