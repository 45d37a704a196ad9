#include "schema/samples.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>
#include <utility>

#include "schema/validate/validate.h"

namespace crdsync::schema {
namespace {

constexpr const char* kUnknownKey = "crdsyncSample";

bool isScalar(const Node& node) { return !node.types.admitsObjects() && !node.types.admitsArrays(); }

/// By preference one that is valid. The default won't do, since it comes back even if it was dropped.
Json scalarFor(const Node& node) {
  // A plain string often holds a duration or a number, which a webhook parses.
  std::vector<Json> choices = {
      2,     1,          true,         "1m0s", "2",       "sample", "2001-02-03T04:05:06Z",
      false, "c2FtcGxl", "2001-02-03", 0.5,    "10.0.0.1"};
  for (const auto& limit : {node.range.least, node.range.most}) {
    if (limit && std::abs(*limit) < 1e15) choices.emplace_back(static_cast<std::int64_t>(*limit));
  }
  choices.insert(choices.end(), node.allowedValues.begin(), node.allowedValues.end());
  std::erase_if(choices, [&](const Json& choice) {
    return choice.is_null() || choice == node.defaultValue || !node.types.includes(Types::of(choice));
  });
  const auto valid =
      std::ranges::find_if(choices, [&](const Json& choice) { return validate(choice, node).empty(); });
  return valid != choices.end() ? *valid : choices.front();
}

/// With the required fields, which a webhook may count on.
Json smallValueFor(const Node& node) {
  if (isScalar(node)) return scalarFor(node);
  if (!node.types.admitsObjects())
    return node.items ? Json::array({smallValueFor(*node.items)}) : Json::array();
  Json object = node.isResource ? Json{{"apiVersion", "v1"}, {"kind", "ConfigMap"}} : Json::object();
  for (const std::string& key : node.required) {
    if (const Node* field = node.property(key)) object.emplace(key, smallValueFor(*field));
  }
  return object;
}

/// Where an object has a value, other than null, for the field at hand.
struct Place {
  const Json* object;
  FieldPath location;

  [[nodiscard]] const Json& value() const { return *valueAt(*object, location); }
};

class Sampling {
 public:
  Sampling(const Node& other, const std::function<void(Sample)>& visit) : other_(other), visit_(visit) {}

  void sample(const Node& node, const FieldPath& field, const std::vector<Place>& places,
              bool keepsUnknown) const {
    const Place& first = places.front();
    std::vector<Json> each = node.allowedValues;
    if (each.empty() && node.types == Types::of(true)) each = {true, false};
    const bool isListed = !each.empty();
    std::erase(each, Json());
    if (node.nullable && node.allowedValues.empty() && !field.isRoot()) each.emplace_back();
    for (const Json& value : each) offer({field, Attempt::Kind::ThisValue, value}, first, value);
    if (isListed) return;
    if (!isScalar(node)) return sampleParts(node, field, places, keepsUnknown || node.preservesUnknown);
    const auto chosen =
        std::ranges::find_if(places, [&](const Place& place) { return place.value() != node.defaultValue; });
    if (chosen == places.end()) return offer({field}, first, scalarFor(node));
    offer({field}, *chosen, chosen->value());
  }

 private:
  void offer(Attempt attempt, const Place& place, Json value, const FieldPath& within = {}) const {
    Sample sample{std::move(attempt), *place.object, place.location};
    *valueAt(sample.object, place.location) = std::move(value);
    for (const FieldPath::Step& step : within.steps()) sample.location = std::move(sample.location) / step;
    visit_(std::move(sample));
  }

  void sampleParts(const Node& node, const FieldPath& field, const std::vector<Place>& places,
                   bool keepsUnknown) const {
    const bool isOpen = node.types.admitsObjects() && !node.mapValues &&
                        (keepsUnknown || (node.isMap && !node.forbidsUnknown));
    if (isOpen) sampleUnknownKeys(node, field, places.front(), keepsUnknown);
    if (!isOpen && node.properties.empty() && !node.mapValues && !node.items)
      offer({field}, places.front(), places.front().value());
    for (const auto& [key, property] : node.properties) {
      if (!node.isResource || !isResourceField(key)) descend(*property, field / key, places, key, false);
    }
    if (node.items)
      descend(*node.items, field / FieldPath::Any::Item, places, FieldPath::Any::Item, keepsUnknown);
    if (!node.mapValues) return;
    descend(*node.mapValues, field / FieldPath::Any::Key, places, FieldPath::Any::Key, false);
    // The other version may give single keys of the map a schema of their own.
    if (const Node* theirs = other_.descendant(places.front().location)) {
      for (const auto& [key, property] : theirs->properties)
        descend(*node.mapValues, field / FieldPath::Any::Key, places, key, false);
    }
  }

  void sampleUnknownKeys(const Node& node, const FieldPath& field, const Place& place,
                         bool keepsObjects) const {
    std::vector<std::string> keys = {kUnknownKey};
    // The other version may make an embedded resource of the field, which prunes this key alone.
    if (keepsObjects && !node.isResource && node.property("metadata") == nullptr)
      keys.emplace_back("metadata");
    for (const std::string& key : keys) {
      Json value = place.value().is_object() ? place.value() : Json::object();
      value[key] = keepsObjects ? Json{{kUnknownKey, "sample"}} : Json("sample");
      offer({field, Attempt::Kind::UnknownKey}, place, std::move(value), {key});
    }
  }

  /// `step` leads from the `places` to the values of `field`.
  void descend(const Node& node, const FieldPath& field, const std::vector<Place>& places,
               const FieldPath::Step& step, bool keepsUnknown) const {
    const bool isItem = step == FieldPath::Step(FieldPath::Any::Item);
    const auto* name = std::get_if<std::string>(&step);
    std::vector<Place> below;
    for (const Place& place : places) {
      for (const FieldPath& location : locationsIn(place.value(), {step})) {
        Place inner{place.object, place.location / location.steps().front()};
        if (!inner.value().is_null()) below.push_back(std::move(inner));
      }
    }
    if (!below.empty()) return sample(node, field, below, keepsUnknown);

    Json object = *places.front().object;
    const FieldPath& location = places.front().location;
    Json& container = *valueAt(object, location);
    const std::string key = name != nullptr ? *name : "sample";
    if (isItem) {
      container = Json::array({smallValueFor(node)});
    } else {
      if (!container.is_object()) container = Json::object();
      container[key] = smallValueFor(node);
    }
    const FieldPath::Step made = isItem ? FieldPath::Step(std::size_t{0}) : FieldPath::Step(key);
    sample(node, field, {{&object, location / made}}, keepsUnknown);
  }

  const Node& other_;
  const std::function<void(Sample)>& visit_;
};

}  // namespace

void forEachSample(const Node& root, const Node& other, const std::vector<Json>& objects,
                   const std::function<void(Sample)>& visit) {
  std::vector<Place> places;
  places.reserve(objects.size());
  for (const Json& object : objects) places.push_back({&object, {}});
  Sampling(other, visit).sample(root, {}, places, false);
}

}  // namespace crdsync::schema
