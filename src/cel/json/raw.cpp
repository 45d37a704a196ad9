#include "cel/json/raw.h"

#include "cel/runtime/collections.h"

namespace crdsync::cel {

const Json* findJsonBehind(const Value& value) {
  const bool isShaped = (value.is(Kind::List) && dynamic_cast<const Shape*>(&value.listView()) != nullptr) ||
                        (value.is(Kind::Map) && dynamic_cast<const Shape*>(&value.mapView()) != nullptr);
  return isShaped ? &jsonBehind(value) : nullptr;
}

std::size_t weightOf(const Json& json, Context& context) {
  constexpr std::size_t kBytesPerNode = 64;
  std::size_t weight = kBytesPerNode + asString(json).size();
  if (!json.is_structured()) return weight;
  const Context::Descent descent(context);
  for (auto member = json.begin(); member != json.end(); ++member) {
    weight += weightOf(*member, context) + (json.is_object() ? member.key().size() : 0);
  }
  return weight;
}

}  // namespace crdsync::cel
