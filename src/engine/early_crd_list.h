#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <thread>
#include <vector>

#include "kube/client.h"

namespace crdsync::engine {

/// Lists the metadata of the set's CRDs while the source is still being parsed. Together, those two are most
/// of a one-shot command that finds nothing to do.
class EarlyCrdList {
 public:
  EarlyCrdList(kube::Client& client, std::string labelSelector)
      : client_(client), selector_(std::move(labelSelector)) {}

  /// Starts the list once the source has enough CRDs to need one. Safe from any thread.
  void countCrd();

  /// The pages, the first time it is called. Nothing if the list was not started or failed.
  std::optional<std::vector<Json>> take(const std::stop_token& stop);

 private:
  kube::Client& client_;
  std::string selector_;
  std::atomic<std::size_t> crds_ = 0;
  std::optional<std::vector<Json>> pages_;
  std::jthread thread_;
};

}  // namespace crdsync::engine
