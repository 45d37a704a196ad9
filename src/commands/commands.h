#pragma once

#include <functional>
#include <string>
#include <vector>

#include "source/revisions.h"
#include "sync/executor.h"

namespace crdsync::commands {

// The one-shot commands. `context.stop` is their deadline: what is unfinished then is reported as failed.
// Only those that are given an Executor or a Writer can write.

/// `readAgain`, if given, is for after a wait for the Lease: whoever had it may have applied a later commit.
Report apply(const Context& context, sync::Executor& executor, const source::SourceTraits& traits,
             Revision revision, const std::function<Revision()>& readAgain = nullptr);
/// Changes those of the revision's CRDs that exist, and then leaves each to the tools that had it.
Report applyAndHandBack(const Context& context, kube::Writer writer, const source::SourceTraits& traits,
                        Revision revision);
/// Notes in the set's record, if it is that of this source, that a commit was refused. Best effort.
void recordRefusal(const Context& context, sync::Executor& executor, const std::string& source,
                   const UnreadableRevision& refusal);
Report destroy(const Context& context, sync::Executor& executor);
Report migrate(const Context& context, sync::Executor& executor, const std::vector<std::string>& crdNames);

Report diff(const Context& context, const source::SourceTraits& traits, const Revision& revision);
/// No name means every CRD.
Report audit(const Context& context, const std::vector<std::string>& crdNames);
Report previewMigration(const Context& context, const std::vector<std::string>& crdNames);
Report previewDestroy(const Context& context);
Report status(const Context& context);
Report waitUntilServed(const Context& context, const std::vector<std::string>& crdNames);

/// Compares two revisions with no cluster.
Report compareRevisions(const Revision& base, const Revision& head, const Options& options);

/// Reads the source. If it has many CRDs, the set's live ones are listed meanwhile: together, those two are
/// most of a command that finds nothing to do.
Revision readSource(const Context& context, const Source& source,
                    source::RevisionReader::Purpose purpose = source::RevisionReader::Purpose::Applying);

}  // namespace crdsync::commands
