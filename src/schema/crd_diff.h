#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "crdsync/finding.h"
#include "schema/change.h"
#include "schema/crd.h"

namespace crdsync::schema {

struct VersionChange {
  std::string version;
  Change change;

  [[nodiscard]] Risk risk() const { return change.verdict.risk; }
  [[nodiscard]] Finding finding() const;
};

/// Objects that fit the live version `from` will have to fit the proposed version `to`.
struct Passage {
  Version from;
  Version to;
  std::vector<std::size_t> risks;  ///< The changes that those objects decide, as indexes.
};

/// Refers into both CRDs.
struct CrdDiff {
  std::vector<VersionChange> changes;
  std::vector<Passage> passages;
};

/// Both CRDs must be normalized.
CrdDiff diffCrds(const Json& before, const Json& after);

/// Marks a risk to objects as advisory if it lies under the version's status subresource.
Change placedIn(const Version& version, Change change);

void sortFindings(std::vector<Finding>& findings);

}  // namespace crdsync::schema
