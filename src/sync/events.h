#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kube/writer.h"
#include "set/context.h"
#include "set/step.h"

namespace crdsync::sync {

/// Collects a pass's Kubernetes Events, and sends them at best effort.
class Events {
 public:
  /// An Event for the outcome, which must be news.
  void add(const ObjectId& id, const std::string& version, const std::optional<LiveState>& live,
           const Outcome& outcome, const std::string& detail);
  void warn(const ObjectId& id, const std::string& version, const std::optional<LiveState>& live,
            const std::string& reason, const std::string& detail);
  void send(const Context& context, kube::Writer& writer);

 private:
  void queue(bool warning, const ObjectId& id, const std::string& version,
             const std::optional<LiveState>& live, const std::string& reason, const std::string& detail);

  std::vector<Json> normal_;
  std::vector<Json> warnings_;
  bool failureLogged_ = false;
};

}  // namespace crdsync::sync
