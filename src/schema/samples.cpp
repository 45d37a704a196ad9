#include "schema/samples.h"

#include <algorithm>
#include <string>
#include <utility>

#include "schema/sample_values.h"
#include "schema/validate/validate.h"

namespace crdsync::schema {
namespace {

using Kind = Attempt::Kind;

/// Where an object has a value, other than null, for the field at hand.
struct Place {
  const Json* object;
  FieldPath location;

  [[nodiscard]] const Json& value() const { return *valueAt(*object, location); }
};

/// Programs tend to treat these apart: as absent, or as a cue for a default.
std::vector<Json> specialValuesOf(const Node& node, const std::vector<Json>& defaults) {
  if (!node.allowedValues.empty()) return node.allowedValues;
  std::vector<Json> candidates = {Json::array(), Json::object(), true, false, 0, ""};
  if (node.nullable) candidates.emplace_back();
  if (isScalar(node)) candidates.insert(candidates.end(), defaults.begin(), defaults.end());
  std::vector<Json> values;
  for (Json& value : candidates) {
    if (std::ranges::find(values, value) == values.end() && validate(value, node).empty())
      values.push_back(std::move(value));
  }
  return values;
}

class Sampling {
 public:
  Sampling(const Node& root, const Node& other, const std::function<void(Sample)>& visit)
      : root_(root), other_(other), visit_(visit) {}

  void sample(const Node& node, const FieldPath& field, const std::vector<Place>& places,
              bool keepsUnknown) const {
    if (!field.isRoot()) {
      for (const Json& value : specialValuesOf(node, defaultsOf(field)))
        offer({field, Kind::ThisValue, value}, places.front(), value);
    }
    if (!node.allowedValues.empty() || node.types == Types::of(true)) return;
    if (!isScalar(node)) return sampleParts(node, field, places, keepsUnknown || node.preservesUnknown);
    if (node.types.includes(Types::of(0)) && node.types.includes(Types::of(""))) {
      for (const Json& empty : {Json(0), Json("")})
        sampleScalar(node, {field, Kind::AnyOfType, empty}, Types::of(empty), places);
      return;
    }
    sampleScalar(node, {field}, node.types, places);
    if (!node.types.includes(Types::of(0.5))) return;
    const auto number = scalarFor(node, node.types).get<double>();
    for (const double fraction : {number + 0.5, number - 0.5}) {
      if (validate(fraction, node).empty()) return offer({field, Kind::OtherType}, places.front(), fraction);
    }
  }

 private:
  /// Its own, and those that are part of a default above it.
  [[nodiscard]] std::vector<Json> defaultsOf(const FieldPath& field) const {
    std::vector<Json> defaults;
    for (FieldPath above = field; !above.isRoot(); above = above.parent()) {
      const Json& filled = root_.descendant(above)->defaultValue;
      for (const FieldPath& location : locationsIn(filled, field.below(above))) {
        if (!filled.is_null()) defaults.push_back(*valueAt(filled, location));
      }
    }
    return defaults;
  }

  void offer(Attempt attempt, const Place& place, Json value) const {
    Sample sample{std::move(attempt), *place.object, {}};
    for (const FieldPath::Step& step : place.location.steps()) {
      // A changed item could become the same as another, which a set or a keyed list can't have.
      const auto* index = std::get_if<std::size_t>(&step);
      if (index != nullptr) {
        Json& list = *valueAt(sample.object, sample.location);
        list = Json::array({std::move(list[*index])});
      }
      sample.location =
          std::move(sample.location) / (index != nullptr ? FieldPath::Step(std::size_t{0}) : step);
    }
    *valueAt(sample.object, sample.location) = std::move(value);
    visit_(std::move(sample));
  }

  void sampleScalar(const Node& node, const Attempt& attempt, Types types,
                    const std::vector<Place>& places) const {
    const auto telling = std::ranges::find_if(places, [&](const Place& place) {
      const Json& value = place.value();
      return types.includes(Types::of(value)) && value != node.defaultValue && value != 0 &&
             !(value.is_string() && asString(value).empty());
    });
    if (telling == places.end()) return offer(attempt, places.front(), scalarFor(node, types));
    offer(attempt, *telling, telling->value());
    // A webhook that drops the field may fill in a constant, which is then what all objects have.
    offer(attempt, *telling, varied(telling->value(), node));
  }

  void sampleParts(const Node& node, const FieldPath& field, const std::vector<Place>& places,
                   bool keepsUnknown) const {
    const Place& first = places.front();
    const bool isOpen = node.types.admitsObjects() && !node.mapValues &&
                        (keepsUnknown || (node.isMap && !node.forbidsUnknown));
    if (node.types.isAny() && !field.isRoot()) {
      for (const Json& value : {Json("sample"), Json(2), Json::array({"sample"})})
        offer({field, Kind::OtherType}, first, value);
    }
    if (node.isResource && !field.isRoot()) sampleMetadata(field, first);
    if (isOpen) sampleUnknownKeys(node, field, first, keepsUnknown);
    if (!isOpen && node.properties.empty() && !node.mapValues && !node.items)
      offer({field}, first, first.value());
    for (const auto& [key, property] : node.properties) {
      if (!node.isResource || !isResourceField(key)) descend(*property, field / key, places, key, false);
    }
    if (node.items) {
      sampleSecondItem(node, field, first);
      descend(*node.items, field / FieldPath::Any::Item, places, FieldPath::Any::Item, keepsUnknown);
    }
    if (!node.mapValues) return;
    sampleNewKey(node, field, first);
    descend(*node.mapValues, field / FieldPath::Any::Key, places, FieldPath::Any::Key, false);
    // The other version may give single keys of the map a schema of their own.
    if (const Node* theirs = other_.descendant(first.location)) {
      for (const auto& [key, property] : theirs->properties)
        descend(*node.mapValues, field / FieldPath::Any::Key, places, key, false);
    }
  }

  void sampleUnknownKeys(const Node& node, const FieldPath& field, const Place& place,
                         bool keepsObjects) const {
    std::vector<std::string> keys = {kSampleKey};
    // The other version may make an embedded resource of the field, which prunes this key alone.
    if (keepsObjects && !node.isResource && node.property("metadata") == nullptr)
      keys.emplace_back("metadata");
    for (const std::string& key : keys) {
      Json value = place.value().is_object() ? place.value() : Json::object();
      value[key] = keepsObjects ? Json{{"sample", "sample"}} : Json("sample");
      offer({field, Kind::UnknownKey, key}, place, std::move(value));
    }
  }

  void sampleMetadata(const FieldPath& field, const Place& place) const {
    Json value = place.value().is_object() ? place.value() : Json::object();
    value["metadata"] = {{"name", "sample"}, {"labels", {{"sample", "sample"}}}};
    offer({field, Kind::UnknownKey, "metadata"}, place, std::move(value));
  }

  void sampleSecondItem(const Node& node, const FieldPath& field, const Place& place) const {
    if (node.itemCount.most && *node.itemCount.most < 2) return;
    const Json::array_t& items = elementsOf(place.value());
    const Json item = items.empty() ? smallValueFor(*node.items) : items.front();
    offer({field, Kind::OneMore}, place, Json::array({item, varied(item, *node.items)}));
  }

  void sampleNewKey(const Node& node, const FieldPath& field, const Place& place) const {
    Json map = place.value().is_object() ? place.value() : Json::object();
    if (map.empty()) map["sample"] = smallValueFor(*node.mapValues);
    map[kSampleKey] = varied(map.front(), *node.mapValues);
    offer({field, Kind::OneMore}, place, std::move(map));
  }

  /// `step` leads from the `places` to the values of `field`.
  void descend(const Node& node, const FieldPath& field, const std::vector<Place>& places,
               const FieldPath::Step& step, bool keepsUnknown) const {
    std::vector<Place> below;
    for (const Place& place : places) {
      for (const FieldPath& location : locationsIn(place.value(), {step})) {
        Place inner{place.object, place.location / location.steps().front()};
        if (!inner.value().is_null()) below.push_back(std::move(inner));
      }
    }
    if (!below.empty()) return sample(node, field, below, keepsUnknown);

    Json object = *places.front().object;
    FieldPath location = places.front().location;
    Json& container = *valueAt(object, location);
    if (step == FieldPath::Step(FieldPath::Any::Item)) {
      container = Json::array({smallValueFor(node)});
      location = std::move(location) / std::size_t{0};
    } else {
      const auto* name = std::get_if<std::string>(&step);
      const std::string key = name != nullptr ? *name : "sample";
      if (!container.is_object()) container = Json::object();
      container[key] = smallValueFor(node);
      location = std::move(location) / key;
    }
    sample(node, field, {{&object, std::move(location)}}, keepsUnknown);
  }

  const Node& root_;
  const Node& other_;
  const std::function<void(Sample)>& visit_;
};

}  // namespace

void forEachSample(const Node& root, const Node& other, const std::vector<Json>& objects,
                   const std::function<void(Sample)>& visit) {
  std::vector<Place> places;
  places.reserve(objects.size());
  for (const Json& object : objects) places.push_back({&object, {}});
  Sampling(root, other, visit).sample(root, {}, places, false);
}

}  // namespace crdsync::schema
