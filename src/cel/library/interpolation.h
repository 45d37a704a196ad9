#pragma once

#include "cel/library/functions.h"

namespace crdsync::cel {

/// `text.format(list)`, as version 2 of cel-go's string library has it. Later versions, and the
/// specification, write numbers, lists and maps differently, but Kubernetes stays with this one.
Value interpolate(Arguments in, Context& context);

/// `strings.quote(text)`
Value quoteString(Arguments in, Context& context);

}  // namespace crdsync::cel
