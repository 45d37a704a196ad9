#include "safety/evidence.h"

namespace crdsync::safety {

void Evidence::addObject(const std::string& name, bool mayRepeat) {
  constexpr std::size_t kNamesKept = 20;
  if (mayRepeat && !nameHashes_.insert(std::hash<std::string>()(name)).second) return;
  ++count_;
  firstNames_.insert(name);
  if (firstNames_.size() > kNamesKept) firstNames_.erase(std::prev(firstNames_.end()));
}

Finding Evidence::appliedTo(const schema::VersionChange& change) const {
  Finding finding = change.finding();
  if (change.risk() == schema::Risk::ToStatus || change.risk() == schema::Risk::Unevaluated) {
    finding.impact = Impact::Advisory;
  } else if (whyUnlistable_) {
    finding.impact = count_ > 0 ? Impact::Harmful : Impact::Unlistable;
    finding.message += "; could not list the objects: " + *whyUnlistable_;
  } else {
    finding.impact = count_ > 0 ? Impact::Harmful : Impact::None;
  }
  if (change.risk() == schema::Risk::ToClients || count_ > 0 || (isJudged_ && !whyUnlistable_)) {
    finding.affected = {count_, {firstNames_.begin(), firstNames_.end()}};
  }
  return finding;
}

}  // namespace crdsync::safety
