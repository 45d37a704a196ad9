#include "schema/edit/fences.h"

#include <algorithm>
#include <functional>
#include <string>

#include "core/object.h"
#include "schema/edit/schema_edits.h"
#include "schema/validate/coerce.h"
#include "schema/validate/node.h"

namespace crdsync::schema {
namespace {

/// The server lists the allowed values in its refusal, so that is where a client reads why.
const char* noticeOf(Fence kind) {
  return kind == Fence::WhileRemoving
             ? "(none: crdsync is removing this field)"
             : "(none: this version is being retired, and the new one lacks this field)";
}

bool isFence(const Json& branch, Fence kind) {
  return contains(elementsOf(member(branch, "enum")), noticeOf(kind));
}

/// The server converts a value to the type of each entry of an enum, so 0.5 would pass for 0.
Json admittingOnly(Json allowed, const Json& field) {
  Json branch = Json::object();
  for (const Json& value : allowed) {
    if (value.is_number() && Types::admittedBy(field).includes(Types::of(0.5)))
      branch["anyOf"].push_back({{"minimum", value}, {"maximum", value}});
  }
  branch["enum"] = std::move(allowed);
  return branch;
}

void addLacking(const Json& root, const Json& storage, const Json& schema, const FieldPath& here,
                bool keepsUnknown, std::vector<FieldPath>& lacking) {
  keepsUnknown |= isTrueAt(storage, kPreserves);
  const auto visit = [&](const FieldPath::Step& step) {
    const Json& field = schemaAt(schema, {step});
    if (field.is_null() || isKeptByTheServer(root, here / step)) return;
    const bool isItem = step == FieldPath::Step(FieldPath::Any::Item);
    const Json& declared = schemaAt(storage, {step});
    const Json& place = declared.is_null() && !isItem ? member(storage, "additionalProperties") : declared;
    if (!place.is_null()) {
      addLacking(root, place, field, here / step, isItem && keepsUnknown, lacking);
    } else if (!keepsUnknown) {
      lacking.push_back(here / step);
    }
  };
  for (const auto& [key, field] : membersOf(member(schema, "properties"))) visit(key);
  visit(FieldPath::Any::Key);
  visit(FieldPath::Any::Item);
}

}  // namespace

bool fence(Json& schema, const FieldPath& path, Fence kind) {
  Json* field = partAt(schema, path);
  if (path.isRoot() || field == nullptr || isKeptByTheServer(schema, path)) return false;
  const auto has = [&](Fence one) {
    return std::ranges::any_of(elementsOf(member(*field, "allOf")),
                               [&](const Json& branch) { return isFence(branch, one); });
  };
  if (has(kind) || has(Fence::WhileRetiring)) return has(kind);
  // A default is written into every object that lacks the field, so it must pass.
  Json allowed = Json::array({noticeOf(kind)});
  Patterns patterns;
  FieldPath here;
  for (const FieldPath::Step& step : path.steps()) {
    here = std::move(here) / step;
    const Json& node = schemaAt(schema, here);
    if (!node.contains("default")) continue;
    Json filled = node["default"];
    coerce(filled, Node(node, patterns), Unknown::KeptEverywhere);
    for (const Json& value : {std::cref(node["default"]), std::cref(filled)}) {
      for (const FieldPath& location : locationsIn(value, path.below(here))) {
        if (!contains(allowed, *valueAt(value, location))) allowed.push_back(*valueAt(value, location));
      }
    }
  }
  Json branch = admittingOnly(std::move(allowed), *field);
  (*field)["allOf"].push_back(std::move(branch));
  return true;
}

void removeFences(Json& schema, Fence kind) {
  if (!schema.is_object()) return;
  if (member(schema, "allOf").is_array()) {
    auto& branches = schema["allOf"].get_ref<Json::array_t&>();
    const bool hadFence =
        std::erase_if(branches, [&](const Json& branch) { return isFence(branch, kind); }) > 0;
    if (hadFence && branches.empty()) schema.erase("allOf");
  }
  for (const char* keyword : {"items", "additionalProperties"}) {
    if (schema.contains(keyword)) removeFences(schema[keyword], kind);
  }
  if (!schema.contains("properties")) return;
  for (Json& field : schema["properties"]) removeFences(field, kind);
}

std::vector<FieldPath> fieldsLackingIn(const Json& storage, const Json& schema) {
  std::vector<FieldPath> lacking;
  addLacking(storage, storage, schema, {}, false, lacking);
  return lacking;
}

}  // namespace crdsync::schema
