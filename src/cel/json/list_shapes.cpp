#include <algorithm>
#include <set>

#include "cel/json/escaping.h"
#include "cel/json/raw.h"
#include "cel/json/shape.h"
#include "cel/runtime/collections.h"
#include "cel/runtime/comparison.h"

namespace crdsync::cel {
namespace {

const Json::array_t& itemsBehind(const Value& list) {
  return jsonBehind(list).get_ref<const Json::array_t&>();
}

/// What JSON can't hold, such as a duration, becomes a binary value, which no shape accepts.
Json withoutType(const Value& value) {
  switch (value.kind()) {
    case Kind::Null:
      return nullptr;
    case Kind::Bool:
      return value.asBool();
    case Kind::Int:
      return value.asInt();
    case Kind::Double:
      return value.asDouble();
    case Kind::String:
      return std::string(value.text());
    default:
      const Json* json = findJsonBehind(value);
      return json == nullptr ? Json::binary({}) : *json;
  }
}

class ListShape : public Shape, public ListView {
 public:
  explicit ListShape(ShapePtr items) : items_(std::move(items)) {}

  Value view(const Json& json, Context& /*context*/) const override {
    return json.is_array() ? Value::list(*this, &json) : wrongType();
  }
  [[nodiscard]] std::size_t size(const Value& list) const override { return itemsBehind(list).size(); }
  Value at(const Value& list, std::size_t index, Context& context) const override {
    return items_->view(itemsBehind(list)[index], context);
  }

  /// The result has this shape, so the other list's elements take this one's type.
  Value concatenate(const Value& list, const Value& other, Context& context) const override {
    std::size_t weight = weightOf(jsonBehind(list), context);
    Json::array_t added;
    for (const Value& element : elementsOf(other, context)) {
      weight += weightOf(added.emplace_back(withoutType(element)), context);
      context.requireRoom(weight);
    }
    Json result = jsonBehind(list);
    merge(result.get_ref<Json::array_t&>(), std::move(added));
    return Value::list(*this, &context.keep(std::move(result), weight));
  }

 protected:
  virtual void merge(Json::array_t& items, Json::array_t added) const {
    std::ranges::move(added, std::back_inserter(items));
  }

 private:
  ShapePtr items_;
};

/// The server looks typed values up among the JSON ones. So 1 in a set of numbers, which is typed 1.0, and
/// a date in a set of dates, are never found.
class SetShape final : public ListShape {
 public:
  using ListShape::ListShape;

  Value equals(const Value& list, const Value& other, Context& context) const override {
    context.spendOnBytes(weightOf(jsonBehind(list), context));
    std::set<Identity> present;
    for (const Json& item : itemsBehind(list)) present.insert(identityOf(item));
    for (const Value& element : elementsOf(other, context)) {
      if (!canBeLookedUp(element)) return unsupportedItems();
      context.spendOnBytes(element.bytesToRead());
      if (!present.contains(identityOf(withoutType(element)))) return Value::boolean(false);
    }
    return Value::boolean(true);
  }

  Value concatenate(const Value& list, const Value& other, Context& context) const override {
    if (!std::ranges::all_of(elementsOf(other, context), canBeLookedUp)) return unsupportedItems();
    return ListShape::concatenate(list, other, context);
  }

 private:
  static bool canBeLookedUp(const Value& item) {
    return !item.is(Kind::Map) && !item.is(Kind::List) && !item.is(Kind::Bytes);
  }
  static Value unsupportedItems() {
    return Value::error("a set of objects, lists or bytes can't be compared or joined");
  }

  using Identity = std::pair<bool, std::string>;
  static Identity identityOf(const Json& item) {
    return {item.is_string(), item.is_string() ? asString(item) : toJsonText(item)};
  }

  void merge(Json::array_t& items, Json::array_t added) const override {
    std::set<Identity> present;
    for (const Json& item : items) present.insert(identityOf(item));
    for (Json& item : added) {
      if (item.is_binary() || present.insert(identityOf(item)).second) items.push_back(std::move(item));
    }
  }
};

class KeyedListShape final : public ListShape {
 public:
  KeyedListShape(ShapePtr items, std::vector<std::string> keys)
      : ListShape(std::move(items)), keys_(std::move(keys)) {
    // The server looks for the escaped names in the JSON, so a key such as `namespace` tells nothing apart.
    for (std::string& key : keys_) key = escapeName(key).value_or(key);
  }

  Value equals(const Value& list, const Value& other, Context& context) const override {
    context.spendOnBytes(weightOf(jsonBehind(list), context));
    const std::map<std::string, std::size_t> positions = positionsIn(itemsBehind(list));
    for (const Value& element : elementsOf(other, context)) {
      const Json* item = findJsonBehind(element);
      const auto found = item == nullptr ? positions.end() : positions.find(keyOf(*item));
      if (found == positions.end()) return Value::boolean(false);
      const Value same = equal(at(list, found->second, context), element, context);
      if (!same.isTrue()) return same;
    }
    return Value::boolean(true);
  }

 private:
  [[nodiscard]] std::string keyOf(const Json& item) const {
    std::string key;
    for (const std::string& name : keys_) key.append(toJsonText(member(item, name))).append(",");
    return key;
  }

  [[nodiscard]] std::map<std::string, std::size_t> positionsIn(const Json::array_t& items) const {
    std::map<std::string, std::size_t> positions;
    for (std::size_t index = 0; index < items.size(); ++index) positions[keyOf(items[index])] = index;
    return positions;
  }

  void merge(Json::array_t& items, Json::array_t added) const override {
    const std::map<std::string, std::size_t> positions = positionsIn(items);
    for (Json& item : added) {
      const auto found = item.is_object() ? positions.find(keyOf(item)) : positions.end();
      (found == positions.end() ? items.emplace_back() : items[found->second]) = std::move(item);
    }
  }

  std::vector<std::string> keys_;
};

}  // namespace

ShapePtr listShape(ShapePtr items) { return std::make_shared<ListShape>(std::move(items)); }

ShapePtr setShape(ShapePtr items) { return std::make_shared<SetShape>(std::move(items)); }

ShapePtr keyedListShape(ShapePtr items, std::vector<std::string> keys) {
  return std::make_shared<KeyedListShape>(std::move(items), std::move(keys));
}

}  // namespace crdsync::cel
