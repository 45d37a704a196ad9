#pragma once

#include <string>
#include <vector>

#include "engine/planning.h"

// The one-shot commands. `context.stop` is their deadline: what is unfinished then is reported as failed.
namespace crdsync::engine {

Report apply(const Context& context, const SourceTraits& traits, Revision revision);

/// Notes in the set's record, if it is that of this source, that a commit was refused. Best effort.
void recordRefusal(const Context& context, const std::string& source, const UnreadableRevision& refusal);

Report diff(const Context& context, const SourceTraits& traits, const Revision& revision);

Report destroy(const Context& context);
Report previewDestroy(const Context& context);

Report status(const Context& context);
Report waitUntilServed(const Context& context, const std::vector<std::string>& crdNames);
Report migrateAll(const Context& context, const std::vector<std::string>& crdNames);

}  // namespace crdsync::engine
