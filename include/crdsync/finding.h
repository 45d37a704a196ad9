#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace crdsync {

enum class Severity {
  Breaking,  ///< Could reject or drop something that was valid.
  Note,
};

/// What a finding means for the objects in the cluster.
enum class Impact {
  Unexamined,  ///< No cluster was consulted.
  None,        ///< No live object loses a value or newly fails validation.
  Harmful,     ///< Some do. Holds the CRD.
  Unlistable,  ///< The objects could not be listed. Holds the CRD.
  Advisory,    ///< It may break clients, or was not examined. Holds nothing.
};

struct Affected {
  std::size_t count = 0;
  std::vector<std::string> objects;  ///< The first few in sorted order, as NAMESPACE/NAME or NAME.
  /// For each field manager, in how many of the objects it owns the value; or, if nobody does, any value.
  std::map<std::string, std::size_t> managers;

  bool operator==(const Affected&) const = default;
};

/// One difference between two revisions of a CRD.
struct Finding {
  std::string rule;  ///< Such as "field-removed".
  Severity severity = Severity::Note;
  std::string version;  ///< Empty if it concerns the whole CRD.
  std::string path;     ///< Such as ".spec.ports[*].labels.*". Empty if it concerns no field.
  std::string message;  ///< Never holds a value of a live object.
  Impact impact = Impact::Unexamined;
  std::optional<Affected> affected;  ///< Present when the live objects were judged.
  bool accepted = false;
  std::string fix;  ///< A command that mends it, if there is one.

  [[nodiscard]] bool holds() const {
    return !accepted && (impact == Impact::Harmful || impact == Impact::Unlistable);
  }
  /// What follows "CRD:" in --accept.
  [[nodiscard]] const std::string& acceptKey() const { return path.empty() ? rule : path; }

  bool operator==(const Finding&) const = default;
};

}  // namespace crdsync
