#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace crdsync::cel {

/// A part of `self` or `oldSelf` on which the outcome of a rule may depend.
struct Read {
  std::vector<std::string> fields;  ///< The way to it, by the names in JSON. Empty for the whole value.
  bool onlyPresence = false;        ///< The rule asks `has` about it, and does not look inside.
};

/// All that `rule` may read. A rule that does not parse may read anything.
std::vector<Read> readsOf(std::string_view rule);

}  // namespace crdsync::cel
