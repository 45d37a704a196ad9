#pragma once

#include <set>
#include <string>
#include <vector>

#include "set/step.h"
#include "upgrade/forms.h"
#include "upgrade/phase.h"

namespace crdsync::upgrade {

/// The plan for changing one CRD that exists.
struct Intent {
  safety::Assessment assessment;
  Facts facts;
};

/// Judges the step's change against the live objects. Throws RemoteError.
Intent planUpgrade(const Context& context, const Step& step, const Targets& source, safety::Excuses& excuses,
                   bool onlyPreviews);

/// The same for a CRD that is `live` by now. If the terms allow revealing, what it reveals already does not
/// count.
Intent judge(const Context& context, const Step& step, const Json& live, safety::Terms terms);

/// The accepts that bear on the step's change.
safety::StandingAccepts acceptsOf(const Context& context, const Step& step, const Json& live);

/// The paths, as text, of the findings that someone has accepted.
std::set<std::string> acceptedPaths(const safety::Assessment& assessment);
/// The fields that the change removes without anyone having accepted that.
std::vector<FieldPath> fieldsToFence(const safety::Assessment& assessment);

/// What carrying it out involves besides the write itself, for a diff.
std::vector<std::string> describePhases(const Policy& policy, const Step& step, const Intent& intent);

}  // namespace crdsync::upgrade
