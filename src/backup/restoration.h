#pragma once

#include <string>

#include "crdsync/backup.h"
#include "crdsync/report.h"
#include "kube/writer.h"
#include "set/context.h"

namespace crdsync::backup {

/// Puts a backup back, or with no `writer` only shows that. It reads the whole backup first, and writes
/// nothing if that is damaged or if the CRD can't hold it. Throws Error.
Report restore(const Context& context, kube::Writer* writer, const std::string& name, bool overwrite);

}  // namespace crdsync::backup
