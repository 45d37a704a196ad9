#pragma once

#include <string>

#include "engine/context.h"
#include "engine/work.h"

namespace crdsync::engine {

/// Which form of a CRD that drops versions to send. Any other object is always Final.
enum class Phase { OldVersionsServed, OldVersionsHidden, Final };

/// The form that the step's first write takes.
Phase firstPhase(const plan::Step& step, const Json& live);

/// Whether an earlier pass has made that write, for a retirement that it did not finish.
bool isRetiringAlready(const Context& context, const plan::Step& step, const Json& live);

/// The object as it is sent, without preconditions.
Json bodyToApply(const Context& context, const plan::Step& step, const Json& live, const std::string& commit,
                 Phase phase);

/// Applies the step over `live`, which is null if there is none, and updates what the step knows of the
/// object. Throws RemoteError, with a Secret's values masked.
void applyOver(const Context& context, Work& work, const Json& live, const std::string& commit, Phase phase);

/// The same for a body that the caller has made, which leaves the step still to be applied.
void applyBody(const Context& context, Work& work, const Json& live, const Json& body);

/// The CRD, which must be as the step last saw or applied it. Throws RemoteError.
Json readOwnCrd(const Context& context, const Work& work);

/// For the refusals that only a plain patch can get past, that patch. Otherwise null.
Json patchAround(const kube::ApiError& error, const Context& context, const Work& work, const Json& live,
                 const Json& body);

/// Brings the state annotations in line with the outcome, if they are ours to keep and differ.
void annotate(const Context& context, Work& work);

/// Makes the server look at a CRD again. If it restarts between accepting the names and establishing the
/// CRD, it does the latter only at the CRD's next update, or after five minutes.
void nudge(const Context& context, Work& work);

/// The error without the values of the step's object, if that is a Secret.
RemoteError masked(const RemoteError& error, const plan::Step& step);

}  // namespace crdsync::engine
