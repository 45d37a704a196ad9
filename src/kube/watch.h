#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "core/json.h"

namespace crdsync::kube {

struct WatchEvent {
  bool deleted = false;
  Json object;  ///< With its metadata alone, if the watch asked for no more.
};

/// Cuts a watch's body into events, wherever the network cut it.
class WatchDecoder {
 public:
  WatchDecoder(std::string resourceVersion, std::function<void(WatchEvent)> onEvent)
      : resourceVersion_(std::move(resourceVersion)), onEvent_(std::move(onEvent)) {}

  /// Throws ApiError for an ERROR event, which comes inside HTTP 200, and RemoteError for a malformed one.
  void feed(std::string_view data);
  /// Forgets a part of an event that a broken connection left.
  void restart() { pending_.clear(); }

  /// Called when the server has accepted the watch.
  std::function<void()> onOpen = [] {};
  /// Where to resume.
  [[nodiscard]] const std::string& resourceVersion() const { return resourceVersion_; }

 private:
  void decode(std::string_view line);

  std::string resourceVersion_;
  std::function<void(WatchEvent)> onEvent_;
  std::string pending_;
};

}  // namespace crdsync::kube
