#include "schema/edit/lost_attempts.h"

#include <utility>

#include "core/object.h"
#include "schema/edit/fences.h"

namespace crdsync::schema {
namespace {

using Kind = Attempt::Kind;

/// What the attempts that were kept have shown.
class Evidence {
 public:
  explicit Evidence(const std::vector<TriedAttempt>& attempts) {
    for (const auto& [attempt, fate] : attempts) {
      if (fate != Fate::Kept) continue;
      for (FieldPath field = attempt.field; !field.isRoot(); field = field.parent()) reached_.insert(field);
      if (attempt.kind == Kind::AnyValue || attempt.kind == Kind::AnyOfType)
        carried_.emplace(attempt.field, attempt.value);
    }
  }

  /// Whether anything was kept in the field, or below it.
  [[nodiscard]] bool reaches(const FieldPath& field) const {
    return field.isRoot() || reached_.contains(field);
  }

  /// A refusal loses nothing. But it also shows nothing of the values that the attempt stands for.
  [[nodiscard]] bool makesUpForRefusalOf(const Attempt& attempt) const {
    if (attempt.kind == Kind::AnyValue || attempt.kind == Kind::AnyOfType)
      return carried_.contains({attempt.field, attempt.value});
    return reaches(attempt.field);
  }

 private:
  std::set<FieldPath> reached_;
  std::set<std::pair<FieldPath, Json>> carried_;
};

/// To accept that an object loses its unknown fields says nothing about those that it declares.
bool isAccepted(const Attempt& attempt, const Evidence& evidence, const AcceptedPaths& accepted) {
  const bool addsAKey = attempt.kind == Kind::UnknownKey || attempt.kind == Kind::OneMore;
  if (addsAKey && accepted.contains((attempt.field / FieldPath::Any::Key).text())) return true;
  for (FieldPath field = attempt.field; !accepted.contains(field.text());) {
    field = field.parent();
    if (evidence.reaches(field)) return false;
  }
  return true;
}

/// False if no schema can tell the attempt from the other values of its field.
bool fenceNarrowly(Json& schema, const Attempt& attempt) {
  switch (attempt.kind) {
    case Kind::ThisValue:
      return attempt.value.is_null() ? fenceNull(schema, attempt.field)
                                     : fenceValue(schema, attempt.field, attempt.value);
    case Kind::AnyOfType:
      // No value of that type meets these limits, and no value of another type is held to them.
      return fenceAllBut(schema, attempt.field,
                         attempt.value.is_string() ? Json{{"minLength", 1}, {"maxLength", 0}}
                                                   : Json{{"minimum", 1}, {"maximum", 0}});
    case Kind::OneMore:
      return stringAt(schemaAt(schema, attempt.field), "type") == "array" &&
             fenceAllBut(schema, attempt.field, {{"maxItems", 1}});
    default:
      return false;
  }
}

/// Every fence lets a default pass, so to refuse that takes the fence of an object which has no default.
FieldPath nearestWithoutDefault(const Json& schema, FieldPath field) {
  while (!defaultsOf(schema, field).empty()) field = field.parent();
  return field;
}

}  // namespace

std::set<FieldPath> refuseLostAttempts(Json& schema, std::vector<TriedAttempt> attempts,
                                       const AcceptedPaths& accepted) {
  Evidence evidence(attempts);
  for (auto& [attempt, fate] : attempts) {
    if (isAccepted(attempt, evidence, accepted)) fate = Fate::Kept;
  }
  evidence = Evidence(attempts);

  std::set<FieldPath> fenced;
  for (const auto& [attempt, fate] : attempts) {
    if (fate == Fate::Kept || (fate == Fate::Refused && evidence.makesUpForRefusalOf(attempt))) continue;
    const bool isDefault =
        attempt.kind == Kind::ThisValue && contains(defaultsOf(schema, attempt.field), attempt.value);
    FieldPath field = attempt.field;
    const bool isRefilled =
        isDefault && fate != Fate::Changed && attempt.value == member(schemaAt(schema, field), "default");
    if (isDefault && !isRefilled && (fate == Fate::Changed || evidence.reaches(field))) {
      field = nearestWithoutDefault(schema, field);
    } else if (evidence.reaches(field)) {
      // The next write fills in a default that was dropped.
      if (isRefilled) continue;
      if (fenceNarrowly(schema, attempt)) {
        fenced.insert(field);
        continue;
      }
    }
    while (!evidence.reaches(field.parent())) field = field.parent();
    if (field.isRoot()) fenceVersion(schema, Fence::WhileRetiring);
    fence(schema, field, Fence::WhileRetiring);
    fenced.insert(field);
  }
  // This makes room for the fences in a CRD that is nearly as large as the server allows.
  for (const FieldPath& field : fenced) partAt(schema, field)->erase("description");
  return fenced;
}

}  // namespace crdsync::schema
