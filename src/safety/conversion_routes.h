#pragma once

#include <string>
#include <vector>

#include "schema/crd.h"
#include "set/upgrade_notes.h"

namespace crdsync::safety {

/// A write, through the version `via`, of objects that are stored as `from`.
struct ConversionRoute {
  std::string from;
  std::string via;
  bool mayLose = false;  ///< Every loss counts, and not only those that don't happen today.
  bool validates = false;
  bool meetsDefaults = false;    ///< Clients take this way today, so it matters what new defaults alter.
  bool endsElsewhere = false;    ///< Clients take this way today, but into another storage version.
  bool comparesReads = false;    ///< Clients read through `via` today, and may come to see something else.
  bool alsoStaysInFrom = false;  ///< Until the storage version has changed, the write is stored as `from`.

  [[nodiscard]] bool comparesWithToday() const { return meetsDefaults || endsElsewhere; }
};

/// The writes whose conversion the change alters, at its end or on its way there. A webhook may convert each
/// ordered pair of versions in its own way, so no route speaks for another.
std::vector<ConversionRoute> routesToTry(const schema::Crd& live, const schema::Crd& proposed,
                                         const UpgradeNotes& notes, const std::string& rewriteVia);

}  // namespace crdsync::safety
