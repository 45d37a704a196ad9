#include "schema/edit/lost_attempts.h"

#include <map>
#include <set>

#include "schema/edit/fences.h"

namespace crdsync::schema {
namespace {

/// The fields in which, or below which, one of the attempts was made.
std::set<FieldPath> fieldsReachedBy(const std::vector<Attempt>& attempts) {
  std::set<FieldPath> reached = {FieldPath()};
  for (const Attempt& attempt : attempts) {
    for (FieldPath field = attempt.field; !field.isRoot(); field = field.parent()) reached.insert(field);
  }
  return reached;
}

/// To accept that an object loses its unknown fields says nothing about those that it declares.
bool isAccepted(const Attempt& attempt, const std::set<FieldPath>& reached, const AcceptedPaths& accepted) {
  if (attempt.kind == Attempt::Kind::UnknownKey &&
      accepted.contains((attempt.field / FieldPath::Any::Key).text()))
    return true;
  for (FieldPath field = attempt.field; !accepted.contains(field.text());) {
    field = field.parent();
    if (reached.contains(field)) return false;
  }
  return true;
}

}  // namespace

void refuseLostAttempts(Json& schema, const std::vector<Attempt>& lost, std::vector<Attempt> kept,
                        const AcceptedPaths& accepted) {
  std::set<FieldPath> reached = fieldsReachedBy(kept);
  std::vector<Attempt> refused;
  for (const Attempt& attempt : lost)
    (isAccepted(attempt, reached, accepted) ? kept : refused).push_back(attempt);
  reached = fieldsReachedBy(kept);
  std::map<FieldPath, std::vector<Json>> keptValues;
  for (const Attempt& attempt : kept) {
    if (attempt.kind == Attempt::Kind::ThisValue) keptValues[attempt.field].push_back(attempt.value);
  }
  // A map may keep a value under one key and lose it under another.
  for (const Attempt& attempt : refused) {
    if (attempt.kind == Attempt::Kind::ThisValue) std::erase(keptValues[attempt.field], attempt.value);
  }

  for (const Attempt& attempt : refused) {
    const bool isNull = attempt.kind == Attempt::Kind::ThisValue && attempt.value.is_null();
    if (isNull && reached.contains(attempt.field) && fenceNull(schema, attempt.field)) continue;
    FieldPath outermost = attempt.field;
    while (!reached.contains(outermost.parent())) outermost = outermost.parent();
    if (outermost.isRoot()) {
      fenceVersion(schema, Fence::WhileRetiring);
    } else {
      fence(schema, outermost, Fence::WhileRetiring, keptValues[outermost]);
    }
  }
}

}  // namespace crdsync::schema
