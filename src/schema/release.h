#pragma once

#include <string>
#include <vector>

#include "core/json.h"
#include "crdsync/finding.h"

namespace crdsync::schema {

/// Which release of its project a CRD is from, as its labels and annotations say.
class Release {
 public:
  static Release of(const Json& metadata);

  enum class Age { Unknown, Older, Same, Newer };
  /// By the first kind of mark that both have. The experimental channel of a release is ahead of its standard
  /// one.
  [[nodiscard]] Age comparedWith(const Release& other) const;
  /// By the mark that it shares with `other`, if any. Empty if it has none.
  [[nodiscard]] std::string text(const Release& other) const;

  /// What there is to say about going from `live` to this.
  [[nodiscard]] std::vector<Finding> findingsOver(const Release& live) const;

 private:
  struct Mark {
    std::string kind;  ///< The key, or the name of a chart.
    std::string version;
  };
  [[nodiscard]] const Mark* markSharedWith(const Release& other) const;

  std::vector<Mark> marks_;  ///< The most telling first.
  std::string channel_;
};

}  // namespace crdsync::schema
