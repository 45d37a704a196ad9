#include "cel/runtime/collections.h"

#include "cel/runtime/comparison.h"

namespace crdsync::cel {
namespace {

constexpr std::size_t kBytesPerMapEntry = 4 * sizeof(Value);

bool canBeKey(const Value& key) { return order(key, key).has_value(); }

class BuiltList final : public ListView {
 public:
  [[nodiscard]] std::size_t size(const Value& list) const override { return elements(list).size(); }
  Value at(const Value& list, std::size_t index, Context& /*context*/) const override {
    return elements(list)[index];
  }

 private:
  static const std::vector<Value>& elements(const Value& list) {
    return *static_cast<const std::vector<Value>*>(list.data());
  }
};

class BuiltMap final : public MapView {
 public:
  [[nodiscard]] std::size_t size(const Value& map) const override { return entries(map).size(); }

  std::optional<Value> find(const Value& map, const Value& key, Context& /*context*/) const override {
    if (!canBeKey(key)) return std::nullopt;
    const auto found = entries(map).find(key);
    return found == entries(map).end() ? std::nullopt : std::optional(found->second);
  }

  [[nodiscard]] std::vector<Value> keys(const Value& map) const override {
    std::vector<Value> result;
    result.reserve(size(map));
    for (const auto& entry : entries(map)) result.push_back(entry.first);
    return result;
  }

 private:
  static const MapBuilder::Entries& entries(const Value& map) {
    return *static_cast<const MapBuilder::Entries*>(map.data());
  }
};

const BuiltList builtList;
const BuiltMap builtMap;
const std::vector<Value> noElements;

}  // namespace

Value ListView::equals(const Value& list, const Value& other, Context& context) const {
  for (std::size_t index = 0, count = size(list); index < count; ++index) {
    const Value same = equal(elementAt(list, index, context), elementAt(other, index, context), context);
    if (!same.isTrue()) return same;
  }
  return Value::boolean(true);
}

Value ListView::concatenate(const Value& list, const Value& other, Context& context) const {
  // As on the server, `[] + set` is still a set.
  if (size(list) == 0) return other;
  std::vector<Value> elements = elementsOf(list, context);
  for (const Value& element : elementsOf(other, context)) append(elements, element, context);
  return makeList(std::move(elements), context);
}

Value MapView::equals(const Value& map, const Value& other, Context& context) const {
  for (const Value& key : keysOf(map, context)) {
    const std::optional<Value> mine = find(map, key, context);
    const std::optional<Value> theirs = lookUp(other, key, context);
    if (!mine || !theirs) return Value::boolean(false);
    if (const Value same = equal(*mine, *theirs, context); !same.isTrue()) return same;
  }
  return Value::boolean(true);
}

std::vector<Value> elementsOf(const Value& list, Context& context) {
  const std::size_t count = sizeOf(list);
  context.requireRoom(count * sizeof(Value));
  std::vector<Value> elements;
  elements.reserve(count);
  for (std::size_t index = 0; index < count; ++index) elements.push_back(elementAt(list, index, context));
  return elements;
}

std::vector<Value> keysOf(const Value& map, Context& context) {
  context.spend(sizeOf(map));
  return map.mapView().keys(map);
}

Value makeList(std::vector<Value> elements, Context& context) {
  if (elements.empty()) return Value::list(builtList, &noElements);
  const std::size_t bytes = elements.size() * sizeof(Value);
  return Value::list(builtList, &context.keep(std::move(elements), bytes));
}

void append(std::vector<Value>& elements, const Value& element, Context& context) {
  context.requireRoom((elements.size() + 1) * sizeof(Value));
  elements.push_back(element);
}

bool isBuilt(const Value& collection) {
  return collection.is(Kind::List) ? &collection.listView() == &builtList
                                   : &collection.mapView() == &builtMap;
}

bool MapBuilder::KeyOrder::operator()(const Value& left, const Value& right) const {
  const auto family = [](const Value& key) { return key.isNumber() ? Kind::Int : key.kind(); };
  return family(left) == family(right) ? *order(left, right) < 0 : family(left) < family(right);
}

std::optional<Value> MapBuilder::insert(const Value& key, const Value& value, Repeats repeats,
                                        Context& context) {
  if (key.is(Kind::Null) || key.is(Kind::Bytes)) return Value::error("unsupported type of map key");
  if (!canBeKey(key)) throw Undecided("crdsync does not support this type of map key");
  context.requireRoom((entries_.size() + 1) * kBytesPerMapEntry);
  context.spendOnBytes(key.bytesToRead());
  const auto [entry, isNew] = entries_.try_emplace(key, value);
  if (!isNew && (repeats == Repeats::Fail || entry->first.kind() != key.kind())) {
    return Value::error("repeated map key");
  }
  entry->second = value;
  return std::nullopt;
}

Value MapBuilder::build(Context& context) && {
  const std::size_t bytes = entries_.size() * kBytesPerMapEntry;
  return Value::map(builtMap, &context.keep(std::move(entries_), bytes));
}

}  // namespace crdsync::cel
