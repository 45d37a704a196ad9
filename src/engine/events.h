#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/context.h"
#include "plan/step.h"

namespace crdsync::engine {

/// Collects a pass's Kubernetes Events, and sends them at best effort.
class Events {
 public:
  /// An Event for the outcome, which must be news.
  void add(const ObjectId& id, const std::string& version, const std::optional<plan::LiveState>& live,
           const plan::Outcome& outcome, const std::string& detail);
  void send(const Context& context);

 private:
  std::vector<Json> normal_;
  std::vector<Json> warnings_;
  bool failureLogged_ = false;
};

}  // namespace crdsync::engine
