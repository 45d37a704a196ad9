#pragma once

#include <functional>
#include <string>

#include "set/step.h"

namespace crdsync::commands {

std::string timedOut(const Context& context);

/// Sorted. Throws RemoteError.
std::vector<std::string> allCrdNames(const Context& context);
std::vector<std::string> sortedOnce(const std::vector<std::string>& names);

/// Runs passes until none is due or the time is up. `pass` returns when the next is due. Returns what then
/// kept a whole pass from finishing, or "".
std::string passUntilSettled(const Context& context, const std::function<TimePoint()>& pass);

/// Turns what is still pending into failures, and adds `error` unless it is "".
void failUnfinished(const Context& context, Report& report, const std::string& error);

}  // namespace crdsync::commands
