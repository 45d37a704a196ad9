#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <vector>

#include "cel/runtime/context.h"
#include "cel/runtime/value.h"

namespace crdsync::cel {

/// How to read one sort of list. A list Value pairs a view with a pointer, so making one allocates nothing.
/// A view is shared between threads. Where two lists meet, the view of the left one decides.
class ListView {
 public:
  virtual ~ListView() = default;

  [[nodiscard]] virtual std::size_t size(const Value& list) const = 0;
  /// `index` is in range. The element may be an error.
  virtual Value at(const Value& list, std::size_t index, Context& context) const = 0;
  /// A bool or an error. `other` is a list of the same size. By default, order counts.
  virtual Value equals(const Value& list, const Value& other, Context& context) const;
  /// `other` is a list. By default, its elements are appended.
  virtual Value concatenate(const Value& list, const Value& other, Context& context) const;
};

/// How to read one sort of map or object. See ListView.
class MapView {
 public:
  virtual ~MapView() = default;

  [[nodiscard]] virtual std::size_t size(const Value& map) const = 0;
  /// The result may be an error.
  virtual std::optional<Value> find(const Value& map, const Value& key, Context& context) const = 0;
  [[nodiscard]] virtual std::vector<Value> keys(const Value& map) const = 0;
  /// A bool or an error. `other` is a map of the same size.
  virtual Value equals(const Value& map, const Value& other, Context& context) const;
};

/// Of a list or a map.
inline std::size_t sizeOf(const Value& collection) {
  return collection.is(Kind::List) ? collection.listView().size(collection)
                                   : collection.mapView().size(collection);
}

inline Value elementAt(const Value& list, std::size_t index, Context& context) {
  context.spend(1);
  return list.listView().at(list, index, context);
}

inline std::optional<Value> lookUp(const Value& map, const Value& key, Context& context) {
  return map.mapView().find(map, key, context);
}

std::vector<Value> elementsOf(const Value& list, Context& context);
std::vector<Value> keysOf(const Value& map, Context& context);

Value makeList(std::vector<Value> elements, Context& context);
/// Appends, within the limit on memory.
void append(std::vector<Value>& elements, const Value& element, Context& context);

/// Whether the list or map was built by the rule, and not read from its input.
bool isBuilt(const Value& collection);

class MapBuilder {
 public:
  enum class Repeats { Replace, Fail };

  /// Nothing, or the error.
  std::optional<Value> insert(const Value& key, const Value& value, Repeats repeats, Context& context);
  Value build(Context& context) &&;

  struct KeyOrder {
    bool operator()(const Value& left, const Value& right) const;
  };
  using Entries = std::map<Value, Value, KeyOrder>;

 private:
  Entries entries_;
};

}  // namespace crdsync::cel
