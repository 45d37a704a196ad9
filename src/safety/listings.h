#pragma once

#include <string>
#include <vector>

#include "schema/diff/crd_diff.h"

namespace crdsync::safety {

/// How the objects of a passage can be read.
struct Listing {
  std::string version;              ///< Empty if they are not listed.
  std::vector<std::size_t> unseen;  ///< The passage's risks to values that no served version shows.
};

/// One listing for each passage of `diff`, in as few versions as show every value at risk.
std::vector<Listing> planListings(const schema::Crd& live, const schema::CrdDiff& diff);

}  // namespace crdsync::safety
