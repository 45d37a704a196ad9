#include "upgrade/phase.h"

namespace crdsync::upgrade {

Phase first(const Facts& facts) {
  return facts.needsTrial ? Phase::TryingStorage : next(Phase::TryingStorage, facts);
}

Phase next(Phase phase, const Facts& facts) {
  if (facts.lossFound) return Phase::Held;
  switch (phase) {
    case Phase::TryingStorage:
      return facts.retiresStoredVersion ? Phase::Switching
             : facts.retiresVersion     ? Phase::Unserving
                                        : Phase::Finalizing;
    case Phase::Switching:
      return Phase::Migrating;
    case Phase::Migrating:
      return Phase::Unserving;
    case Phase::Unserving:
      return Phase::RenamingManagers;
    case Phase::RenamingManagers:
      return Phase::Finalizing;
    case Phase::Finalizing:
      return Phase::Done;
    case Phase::Held:
    case Phase::Done:
      break;
  }
  return phase;
}

}  // namespace crdsync::upgrade
