#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "core/field_path.h"
#include "core/json.h"
#include "core/rule.h"

namespace crdsync::schema {

enum class Risk {
  None,       ///< A note.
  ToClients,  ///< Breaking, but it harms no object by itself.
  ToObjects,  ///< Breaking, and the live objects decide whether it does harm.
  ToStatus,   ///< The same under a status subresource, where the server's ratcheting keeps objects writable.
  ToConversion,  ///< Breaking, and only the conversion webhook can show for which objects.
  Unevaluated,   ///< Breaking, and taken to harm every object that has a value there.
};

/// One difference, as its rule names and rates it.
struct Difference {
  Rule rule = Rule::UnknownChange;
  Risk risk = Risk::None;
  std::string message;
};

/// A difference, and where it applies.
struct Change {
  Difference difference;
  std::optional<FieldPath> path;   ///< Nothing if it concerns no field.
  std::string_view cause;          ///< That of the harms which this change explains best.
  std::set<std::string> celRules;  ///< The expressions whose outcome it may change.
};

constexpr const char* kRatchetingEnds =
    "the API server no longer tolerates existing invalid values here (validation ratcheting), so objects "
    "that have one can't be written at all";

/// A schema value, short enough for a message.
std::string quote(const Json& value);
/// "SUBJECT x added", "SUBJECT x removed" or "SUBJECT changed from x to y". Null means absent.
std::string describeEdit(std::string_view subject, const Json& before, const Json& after);
Difference unknownChange(std::string_view key);

/// Calls `visit` with each key whose value differs between two objects.
template <class Visit>
void forEachChangedKey(const Json& before, const Json& after, const Visit& visit) {
  if (before.is_object()) {
    for (const auto& entry : before.items()) {
      if (entry.value() != member(after, entry.key())) visit(entry.key());
    }
  }
  if (after.is_object()) {
    for (const auto& entry : after.items()) {
      if (!before.contains(entry.key())) visit(entry.key());
    }
  }
}

}  // namespace crdsync::schema
