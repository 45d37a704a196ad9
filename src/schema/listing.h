#pragma once

#include <string>
#include <vector>

#include "schema/crd_diff.h"

namespace crdsync::schema {

/// How the objects of a passage can be read.
struct Listing {
  std::string version;              ///< Empty if they are not listed.
  std::vector<std::size_t> unseen;  ///< The passage's risks to values that no served version shows.
};

/// One listing for each passage of `diff`, in as few versions as show every value at risk.
std::vector<Listing> planListings(const Json& live, const CrdDiff& diff);

}  // namespace crdsync::schema
