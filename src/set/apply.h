#pragma once

#include <string>

#include "kube/writer.h"
#include "set/step.h"

namespace crdsync {

// The writes to one object of the source.

/// The longest crdsync.io/message.
constexpr std::size_t kMessageBytes = 4000;

/// The object as it is sent, without preconditions. `live` is null if there is none.
Json bodyToApply(const Policy& policy, const Step& step, const Json& live, const std::string& commit);

/// Applies `body` over `live`, and notes that in `result`. Throws RemoteError, with a Secret's values masked.
void applyOver(const Context& context, kube::Writer& writer, const Step& step, const Json& live, Json body,
               StepResult& result);

/// Sets the state annotations, and notes that in `result`. Throws RemoteError, with a Secret's values masked.
void writeState(const Context& context, kube::Writer& writer, const Step& step, State state,
                const std::string& message, StepResult& result);

/// The error without a Secret's values, and without what a rule may quote from a live custom object.
RemoteError masked(const RemoteError& error, const Step& step);

}  // namespace crdsync
