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
             : "(none: this version is being retired, and the new one may not keep this value)";
}
const char* noticeOf(ReadOnly why) {
  return why == ReadOnly::WhileRevealed
             ? "crdsync serves this version only to check its objects; write through another version"
             : "this CRD is read-only until crdsync has tried its new conversion webhook";
}
constexpr const char* kNullNotice =
    "(none: this version is being retired, and the new one drops a null here)";

bool makesReadOnly(const Json& rule) {
  const std::string& message = stringAt(rule, "message");
  return message == noticeOf(ReadOnly::WhileRevealed) || message == noticeOf(ReadOnly::WhileTryingTheWebhook);
}

bool isFence(const Json& branch, Fence kind) {
  return contains(elementsOf(member(branch, "enum")), noticeOf(kind));
}

bool isNullFence(const Json& branch) {
  return std::ranges::any_of(elementsOf(member(branch, "anyOf")), [](const Json& way) {
    return contains(elementsOf(member(way, "enum")), kNullNotice);
  });
}

/// A list that this empties goes too.
void eraseFrom(Json& schema, const char* keyword, const std::function<bool(const Json&)>& goes) {
  if (!member(schema, keyword).is_array()) return;
  auto& list = schema[keyword].get_ref<Json::array_t&>();
  if (std::erase_if(list, goes) > 0 && list.empty()) schema.erase(keyword);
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

/// The root may have no branches beside a status subresource, and no branch may name a field "metadata".
bool canBeNamedInABranch(const FieldPath& field) {
  return !field.lastKey().empty() && field.lastKey() != "metadata" && !field.parent().isRoot();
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

std::vector<Json> defaultsOf(const Json& schema, const FieldPath& path) {
  std::vector<Json> defaults;
  Patterns patterns;
  FieldPath here;
  for (const FieldPath::Step& step : path.steps()) {
    here = std::move(here) / step;
    const Json& node = schemaAt(schema, here);
    if (member(node, "default").is_null()) continue;
    Json filled = node["default"];
    coerce(filled, Node(node, patterns), Unknown::KeptEverywhere);
    for (const Json& value : {std::cref(node["default"]), std::cref(filled)}) {
      for (const FieldPath& location : locationsIn(value, path.below(here))) {
        if (!contains(defaults, *valueAt(value, location))) defaults.push_back(*valueAt(value, location));
      }
    }
  }
  return defaults;
}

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
  for (Json& value : defaultsOf(schema, path)) allowed.push_back(std::move(value));
  // A null is checked against the field's own enum, and against none of its branches.
  if (isTrueAt(*field, "nullable") && !field->contains("enum") && !contains(allowed, Json()))
    (*field)["enum"] = allowed;
  Json branch = admittingOnly(std::move(allowed), *field);
  (*field)["allOf"].push_back(std::move(branch));
  return true;
}

void makeWritable(Json& schema) { eraseFrom(schema, kCelRules, makesReadOnly); }

void makeReadOnly(Json& schema, ReadOnly why) {
  makeWritable(schema);
  schema["type"] = "object";  // A root need not say so, unless it has rules.
  // The first rule meets a new object. Only a rule with oldSelf is never ratcheted, and so also stops a write
  // that changes nothing, or only the status. Those convert and store the whole object too.
  for (const char* rule : {"false", "oldSelf.kind == ''"})
    schema[kCelRules].push_back({{"rule", rule}, {"message", noticeOf(why)}});
}

bool fenceNull(Json& schema, const FieldPath& path) {
  const std::string key(path.lastKey());
  Json* parent = partAt(schema, path.parent());
  if (!canBeNamedInABranch(path) || parent == nullptr || contains(defaultsOf(schema, path), Json()))
    return false;
  Json& branches = (*parent)["allOf"];
  auto own = std::find_if(branches.begin(), branches.end(), isNullFence);
  if (own == branches.end()) {
    Json ways = Json::array({{{"enum", Json::array({kNullNotice})}}, Json::object()});
    // Any value that is no object passes this.
    if (stringAt(*parent, "type") != "object") ways.push_back({{"maxProperties", 0}});
    branches.push_back({{"anyOf", std::move(ways)}});
    own = std::prev(branches.end());
  }
  // Only a null passes a "not" that nothing can pass, since it skips all branches.
  const Json onlyNull = {{"not", Json::object()}};
  const Json hasNull = {{"required", Json::array({key})}, {"properties", {{key, onlyNull}}}};
  Json& refused = (*own)["anyOf"][1]["not"]["anyOf"];
  if (!contains(elementsOf(refused), hasNull)) refused.push_back(hasNull);
  return true;
}

void removeFences(Json& schema, Fence kind) {
  if (!schema.is_object()) return;
  eraseFrom(schema, "allOf", [&](const Json& branch) {
    return isFence(branch, kind) || (kind == Fence::WhileRetiring && isNullFence(branch));
  });
  if (isFence(schema, kind)) schema.erase("enum");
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
