#pragma once

#include <optional>
#include <string>

#include "kube/writer.h"
#include "set/outcome.h"
#include "set/step.h"
#include "set/target.h"
#include "upgrade/forms.h"

namespace crdsync::upgrade {

// A CRD may leave the source in the middle of a change, and then no manifest says how to go on. Winding up
// leaves a CRD that can stay for ever. It narrows no schema and writes no object, so it can lose no value.

/// Whether the set left the CRD with fences, or with versions that were to be served only for a while. The
/// CRD's metadata is enough. Throws RemoteError if the CRD's notes are in a later format.
bool needsWindingUp(const Json& crd, const SetId& set);

struct WindingUp {
  Json live;
  Form form;  ///< As far as the objects and the webhook allow.
  Outcome outcome;
};

/// Nothing if the CRD needs none. Throws RemoteError.
std::optional<WindingUp> planWindingUp(const Context& context, const std::string& crdName,
                                       const Targets& source);

/// Writes nothing if the CRD is so already. Throws RemoteError.
void windUp(const Context& context, kube::Writer& writer, const WindingUp& plan);

/// For a pass that ends while the CRD is read-only for an untried webhook: gives the CRD its broken webhook
/// again, and leaves the rest of the change to the next pass. Throws RemoteError.
void takeBackReplacement(const Context& context, kube::Writer& writer, const Step& step);

}  // namespace crdsync::upgrade
