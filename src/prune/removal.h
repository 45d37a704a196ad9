#pragma once

#include <optional>
#include <string>
#include <vector>

#include "set/record.h"
#include "set/step.h"

namespace crdsync::prune {

/// What becomes of one object that has left the source.
struct Removal {
  enum class Way {
    Keep,     ///< It stays, and stays in the record.
    Forget,   ///< It is gone or not ours: only the record changes.
    Release,  ///< It stays, without our labels and annotations.
    Delete,
  };

  ObjectId id;
  std::string version;
  std::string file;
  kube::Resource resource;  ///< Empty if the cluster does not serve its kind.
  Way way = Way::Keep;
  Outcome outcome;
  std::optional<LiveState> live;
  std::string takesAlong;  ///< Says which data the garbage collector would, or may, take with it.
  bool confirmed = false;
  bool moved = false;    ///< `file` is an excluded one that the record is to remember.
  bool windsUp = false;  ///< It is a CRD that left in the middle of a change, or may have.

  [[nodiscard]] std::string path() const { return resource.path(id); }
  /// Turns it into one that stays, and stays in the set.
  void keep(Outcome why) {
    way = Way::Keep;
    outcome = std::move(why);
  }
};

using Removals = std::vector<Removal>;

}  // namespace crdsync::prune
