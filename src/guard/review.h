#pragma once

#include <string>
#include <vector>

#include "core/json.h"

namespace crdsync::guard {

/// What the API server asks: may this CRD be updated, or deleted?
struct Review {
  std::string uid;
  bool dryRun = false;
  Json live;      ///< Null if the request is of no concern to the guard.
  Json proposed;  ///< Null for a deletion.
  Json options;   ///< Those of the request, such as its field manager.
  std::string user;

  /// Throws Error if it is no AdmissionReview.
  static Review parse(const std::string& body);

  /// Whether crdsync itself sends it. Then it has judged the objects already, and can watch them afterwards.
  [[nodiscard]] bool isJudgedAlready() const;
};

struct Decision {
  std::string denial;  ///< Empty if the request is admitted.
  std::vector<std::string> warnings;
  bool isFinal = true;  ///< False if the same request may be admitted a moment later.

  static Decision forNow(std::string why) { return {.denial = std::move(why), .isFinal = false}; }
};

/// The AdmissionReview to send back. With `warnOnly`, a denial becomes a warning.
std::string responseTo(const std::string& uid, Decision decision, bool warnOnly);

}  // namespace crdsync::guard
