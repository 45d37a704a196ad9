#pragma once

#include <optional>
#include <set>
#include <string>
#include <unordered_set>

#include "schema/diff/crd_diff.h"

namespace crdsync::safety {

/// What the live objects have shown about one change.
class Evidence {
 public:
  void markJudged() { isJudged_ = true; }
  void markUnlistable(std::string reason) { whyUnlistable_ = std::move(reason); }
  /// `mayRepeat` if the objects come in several lists. Only then is anything kept for each of them.
  void addObject(const std::string& name, bool mayRepeat);

  [[nodiscard]] Finding appliedTo(const schema::VersionChange& change) const;

 private:
  bool isJudged_ = false;
  std::optional<std::string> whyUnlistable_;
  std::size_t count_ = 0;
  std::set<std::string> firstNames_;
  std::unordered_set<std::size_t> nameHashes_;
};

}  // namespace crdsync::safety
