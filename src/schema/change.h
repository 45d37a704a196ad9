#pragma once

#include <string>
#include <string_view>

#include "core/json.h"

namespace crdsync::schema {

enum class Risk {
  None,         ///< A note.
  ToClients,    ///< Breaking, but it harms no object by itself.
  ToObjects,    ///< Breaking, and the live objects decide whether it does harm.
  ToStatus,     ///< The same under a status subresource, which holds nothing.
  Unevaluated,  ///< Breaking, and crdsync can't tell for which objects.
};

/// What a rule makes of a difference.
struct Verdict {
  std::string_view rule;
  Risk risk = Risk::None;
  std::string message;
};

/// A verdict, and where it applies.
struct Change {
  Verdict verdict;
  std::string path;
  std::string_view cause;  ///< That of the harms which this change explains best.
};

/// A schema value, short enough for a message.
std::string quote(const Json& value);
/// "SUBJECT x added", "SUBJECT x removed" or "SUBJECT changed from x to y". Null means absent.
std::string describeEdit(std::string_view subject, const Json& before, const Json& after);
Verdict unknownChange(std::string_view key);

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
