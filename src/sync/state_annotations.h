#pragma once

#include <algorithm>
#include <vector>

#include "kube/writer.h"
#include "sync/plan.h"

namespace crdsync::sync {

/// Writes the outcomes of a plan's steps to their objects' annotations. Each index is that of a step.
class StateAnnotations {
 public:
  /// All arguments must outlive it.
  StateAnnotations(const Context& context, kube::Writer& writer, const Plan& plan, Results& results);

  /// From now on, the object is annotated no more often than this.
  void limit(std::size_t index, Annotate most) { when_[index] = std::min(when_[index], most); }

  /// Of the CRDs, or of all other objects.
  void writeAll(bool crds);
  void write(std::size_t index);
  /// Writes to a CRD that the server has yet to establish.
  void nudge(std::size_t index);

 private:
  const Context& context_;
  kube::Writer& writer_;
  const Plan& plan_;
  Results& results_;
  std::vector<Annotate> when_;
};

}  // namespace crdsync::sync
