#pragma once

#include <string>

#include "core/json.h"
#include "crdsync/options.h"
#include "ssa/ca_bundles.h"

namespace crdsync {

struct SetId {
  std::string ns;
  std::string name;

  /// From an object's labels. Empty if it has none of ours.
  static SetId labelledOn(const Json& metadata);

  [[nodiscard]] bool empty() const { return name.empty(); }
  [[nodiscard]] std::string text() const { return ns + "/" + name; }
  /// The name of its record and of its Lease.
  [[nodiscard]] std::string objectName() const { return "crdsync-" + name; }
  [[nodiscard]] std::string labelSelector() const;

  bool operator==(const SetId&) const = default;
};

/// Everything but the manifests and the cluster that a plan depends on.
struct Policy {
  SetId set;
  Options options;
  ssa::Wiring wiring;
  bool isAgent = false;  ///< Its options outlive the change that they were given for.

  /// Throws Error if the options are malformed or contradict each other.
  static Policy from(const Options& options, const std::string& ns);
};

}  // namespace crdsync
