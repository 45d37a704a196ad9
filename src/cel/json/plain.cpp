#include "cel/json/plain.h"

#include "cel/json/raw.h"
#include "cel/runtime/collections.h"

namespace crdsync::cel {
namespace {

class PlainShape final : public Shape, public ListView, public MapView {
 public:
  Value view(const Json& json, Context& /*context*/) const override {
    if (json.is_object()) return Value::map(*this, &json);
    if (json.is_array()) return Value::list(*this, &json);
    if (json.is_string()) return Value::string(asString(json));
    if (json.is_boolean()) return Value::boolean(json.get<bool>());
    if (json.is_number_integer()) return Value::integer(json.get<std::int64_t>());
    return json.is_number() ? Value::real(json.get<double>()) : Value();
  }

  [[nodiscard]] std::size_t size(const Value& collection) const override {
    return jsonBehind(collection).size();
  }

  Value at(const Value& list, std::size_t index, Context& context) const override {
    return view(jsonBehind(list)[index], context);
  }

  std::optional<Value> find(const Value& map, const Value& key, Context& context) const override {
    const Json::object_t& members = membersOf(jsonBehind(map));
    const auto found = key.is(Kind::String) ? members.find(key.text()) : members.end();
    return found == members.end() ? std::nullopt : std::optional(view(found->second, context));
  }

  [[nodiscard]] std::vector<Value> keys(const Value& map) const override {
    std::vector<Value> result;
    for (const auto& member : membersOf(jsonBehind(map))) result.push_back(Value::string(member.first));
    return result;
  }
};

const PlainShape& plainShape() {
  static const PlainShape shape;
  return shape;
}

}  // namespace

Value withPlainContent(const Value& optional, Context& context) {
  const Json* json = optional.content() == nullptr ? nullptr : findJsonBehind(*optional.content());
  return json == nullptr ? optional : context.optional(plainShape().view(*json, context));
}

bool isPlainMap(const Value& value) { return value.is(Kind::Map) && &value.mapView() == &plainShape(); }

}  // namespace crdsync::cel
