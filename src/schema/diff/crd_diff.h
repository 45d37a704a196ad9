#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "crdsync/finding.h"
#include "schema/crd.h"
#include "schema/diff/change.h"

namespace crdsync::schema {

struct VersionChange {
  std::string version;
  Change change;

  [[nodiscard]] Risk risk() const { return change.difference.risk; }
  [[nodiscard]] Finding finding() const;
};

/// Objects that fit the live version `from` will have to fit the proposed version `to`.
struct Passage {
  Version from;
  Version to;
  std::vector<std::size_t> risks;  ///< The changes that those objects decide, as indexes.
};

struct CrdDiff {
  std::vector<VersionChange> changes;
  std::vector<Passage> passages;
};

CrdDiff diffCrds(const Crd& before, const Crd& after);

/// Every difference between the specs of two revisions of a CRD, sorted, with Impact::Unexamined.
std::vector<Finding> compareCrds(const Crd& before, const Crd& after);

/// Marks a risk to objects as advisory if it lies under the version's status subresource.
Change placedIn(const Version& version, Change change);

void sortFindings(std::vector<Finding>& findings);

}  // namespace crdsync::schema
