#include "cel/json/escaping.h"
#include "cel/json/plain.h"
#include "cel/json/raw.h"
#include "cel/json/shape.h"
#include "cel/runtime/collections.h"
#include "cel/runtime/comparison.h"

namespace crdsync::cel {
namespace {

const Json::object_t& membersBehind(const Value& map) {
  return jsonBehind(map).get_ref<const Json::object_t&>();
}

bool sameJson(const Json& left, const Json& right, Context& context) {
  context.spendOnBytes(weightOf(left, context));
  return left == right;
}

class MembersShape : public Shape, public MapView {
 public:
  Value view(const Json& json, Context& /*context*/) const override {
    return json.is_object() ? Value::map(*this, &json) : wrongType();
  }
  [[nodiscard]] std::size_t size(const Value& map) const override { return membersBehind(map).size(); }
};

class MapShape final : public MembersShape {
 public:
  explicit MapShape(ShapePtr values) : values_(std::move(values)) {}

  std::optional<Value> find(const Value& map, const Value& key, Context& context) const override {
    if (!key.is(Kind::String)) return Value::noOverload();
    const auto found = membersBehind(map).find(key.text());
    if (found == membersBehind(map).end()) return std::nullopt;
    return values_->view(found->second, context);
  }

  [[nodiscard]] std::vector<Value> keys(const Value& map) const override {
    std::vector<Value> result;
    result.reserve(size(map));
    for (const auto& member : membersBehind(map)) result.push_back(Value::string(member.first));
    return result;
  }

 private:
  ShapePtr values_;
};

class ObjectShape final : public MembersShape {
 public:
  explicit ObjectShape(FieldShapes fields) : fields_(std::move(fields)) {
    for (const auto& field : fields_) {
      std::optional<std::string> escaped = escapeName(field.first);
      if (escaped && *escaped != field.first) escapedNames_.emplace(field.first, std::move(*escaped));
    }
  }

  std::optional<Value> find(const Value& map, const Value& key, Context& context) const override {
    if (!key.is(Kind::String)) return Value::noOverload();
    if (key.text().find("__") == std::string_view::npos) return field(map, key.text(), context);
    const std::optional<std::string> name = unescapeName(key.text());
    return name ? field(map, *name, context) : std::nullopt;
  }

  [[nodiscard]] std::vector<Value> keys(const Value& map) const override {
    std::vector<Value> result;
    for (const auto& member : membersBehind(map)) {
      if (!fields_.contains(member.first)) continue;
      const auto escaped = escapedNames_.find(member.first);
      result.push_back(Value::string(escaped == escapedNames_.end() ? member.first : escaped->second));
    }
    return result;
  }

  Value equals(const Value& map, const Value& other, Context& context) const override {
    for (const auto& [name, json] : membersBehind(map)) {
      context.spend(1);
      const Value same = fields_.contains(name) ? declaredEquals(map, other, Value::string(name), context)
                                                : undeclaredEquals(name, json, other, context);
      if (!same.isTrue()) return same;
    }
    return Value::boolean(true);
  }

 private:
  std::optional<Value> field(const Value& map, std::string_view name, Context& context) const {
    const auto found = membersBehind(map).find(name);
    if (found == membersBehind(map).end() || found->second.is_null()) return std::nullopt;
    const auto declared = fields_.find(name);
    if (declared == fields_.end()) return std::nullopt;
    return declared->second->view(found->second, context);
  }

  /// A field that neither side shows, such as a null one, counts as equal.
  Value declaredEquals(const Value& map, const Value& other, const Value& name, Context& context) const {
    const std::optional<Value> mine = find(map, name, context);
    const std::optional<Value> theirs = lookUp(other, name, context);
    return mine && theirs ? equal(*mine, *theirs, context) : Value::boolean(!mine && !theirs);
  }

  static Value undeclaredEquals(const std::string& name, const Json& json, const Value& other,
                                Context& context) {
    const Json* otherJson = findJsonBehind(other);
    if (otherJson == nullptr || isPlainMap(other)) return Value::noOverload();
    // The server overlooks an undeclared field that the other side lacks.
    const auto theirs = otherJson->find(name);
    return Value::boolean(theirs == otherJson->end() || sameJson(json, *theirs, context));
  }

  FieldShapes fields_;
  std::map<std::string, std::string> escapedNames_;
};

class UntypedShape final : public Shape, public MapView {
 public:
  Value view(const Json& json, Context& /*context*/) const override {
    return json.is_null() ? wrongType() : Value::map(*this, &json);
  }
  [[nodiscard]] std::size_t size(const Value& /*map*/) const override { return 0; }
  std::optional<Value> find(const Value& /*map*/, const Value& /*key*/, Context& /*context*/) const override {
    return std::nullopt;
  }
  [[nodiscard]] std::vector<Value> keys(const Value& /*map*/) const override { return {}; }
  Value equals(const Value& map, const Value& other, Context& context) const override {
    const Json* theirs = findJsonBehind(other);
    return Value::boolean(theirs != nullptr && sameJson(jsonBehind(map), *theirs, context));
  }
};

}  // namespace

ShapePtr objectShape(FieldShapes fields) { return std::make_shared<ObjectShape>(std::move(fields)); }

ShapePtr mapShape(ShapePtr values) { return std::make_shared<MapShape>(std::move(values)); }

ShapePtr untypedShape() { return std::make_shared<UntypedShape>(); }

}  // namespace crdsync::cel
