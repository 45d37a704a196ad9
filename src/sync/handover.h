#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "set/step.h"

namespace crdsync::sync {

/// How a pass that is busy with a migration leaves the rest of the set to a later pass. It keeps the CRDs
/// that it migrates, and from then on touches nothing else. Both passes' threads may use it.
class Handover {
 public:
  /// Each with the versions that take objects meanwhile, once that is known.
  using Crds = std::map<ObjectId, std::optional<std::vector<std::string>>>;
  using Writes = std::vector<std::pair<Step, StepResult>>;
  using WritesSoFar = std::function<Writes(const Crds& kept)>;

  /// For the pass. It would keep these CRDs, and with none it offers nothing. `writesSoFar` lists what else
  /// it has applied. Returns the CRDs of the offer in force, which is an earlier one if that was taken.
  std::set<ObjectId> offer(
      const std::set<ObjectId>& crds, WritesSoFar writesSoFar = [](const Crds&) { return Writes(); });
  /// For the pass. Runs work on the rest of the set, unless the offer was taken. It can't be taken meanwhile.
  bool unlessTaken(const std::function<void()>& work);
  void noteServed(const ObjectId& crd, const std::vector<std::string>& versions);

  /// Takes the offer if there is one just now, and returns what the pass has applied of the rest.
  std::optional<Writes> tryTake();
  [[nodiscard]] Crds kept() const;

 private:
  mutable std::mutex mutex_;
  Crds kept_;
  WritesSoFar writesSoFar_;
  int atWork_ = 0;
  bool taken_ = false;
};

}  // namespace crdsync::sync
