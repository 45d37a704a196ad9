#pragma once

#include <string>
#include <vector>
#include "manifest/manifest.h"
#include "set/context.h"
#include "set/outcome.h"

namespace crdsync::commands {

/// A live CRD that Flux or Argo CD would delete, because it leaves its release or the release goes.
struct Departure {
  Json metadata;
  std::string file;
  std::string why;
  bool byHelm = true;
};

struct Departures {
  std::vector<Departure> certain;
  std::vector<std::string> doubts;
};

// These throw RemoteError.
Departures findDepartures(const Context& context, const Revision& revision);
/// It is held if the CRD has objects.
Outcome judgeDeparture(const Context& context, const Departure& departure);

}  // namespace crdsync::commands
