#pragma once

#include <optional>
#include <string>
#include <vector>

#include "backup/keeper.h"
#include "safety/assessment.h"

namespace crdsync::upgrade {

/// Whether a finding that harms objects, or may, has been accepted.
bool letsGo(const safety::Assessment& assessment);

/// Backs up what one step of a change lets go. Its calls throw backup::Failure.
class Safekeeping {
 public:
  enum class Before {
    CrdWrite,  ///< Nothing is lost unless that one write succeeds.
    Rewrite,   ///< Each object loses its values when its turn comes.
  };

  /// `keeper` must outlive it.
  Safekeeping(const Context& context, const backup::Keeper& keeper, const std::string& name,
              const Json& liveCrd, Before before);

  /// Lists the objects again, and saves what `assessor` finds at stake in them.
  void saveListed(safety::Assessor& assessor, const safety::Assessment& assessment);
  /// Adds objects that were written since, the latest first.
  void saveWritten(std::vector<backup::Entry> entries, const safety::Assessment& assessment);

 private:
  const backup::Keeper& keeper_;
  Json crdMetadata_;
  backup::Recorder recorder_;
};

/// Judges going from `live` to `proposed`, and saves what that lets go.
void saveAtRisk(const Context& context, Safekeeping safekeeping, const Json& live, const Json& proposed,
                safety::Terms terms);

}  // namespace crdsync::upgrade
