#include "prune/owners.h"

#include <algorithm>

#include "core/text.h"

namespace crdsync::prune {
namespace {

constexpr std::size_t kNamedDependents = 3;

class Tracer {
 public:
  Tracer(Removals& removals, const OwnerGraph& graph) : graph_(graph) {
    for (Removal& removal : removals) {
      if (removal.way != Removal::Way::Delete) continue;
      byUid_[removal.live->uid] = &removal;
      if (removal.id.isCrd()) crds_[removal.id.name] = &removal;
    }
    findSurvivors();
  }

  void trace() {
    for (const auto& [uid, node] : graph_.nodes) {
      if (holdsData(node.id) && !node.gone && !keptByAnOwner(node)) blameOwnersOf(node);
    }
    for (const auto& [uid, removal] : byUid_) removal->takesAlong = describe(*removal);
  }

 private:
  using Node = OwnerGraph::Node;

  /// The deletion that takes the object directly, or null.
  [[nodiscard]] Removal* deletionOf(const std::string& uid, const Node& node) const {
    if (byUid_.contains(uid)) return byUid_.at(uid);
    return crds_.contains(node.crd) ? crds_.at(node.crd) : nullptr;
  }

  /// The collector spares an object for as long as any one of its owners exists.
  [[nodiscard]] bool keptByAnOwner(const Node& node) const {
    return std::ranges::any_of(node.owners, [&](const std::string& uid) { return survivors_.contains(uid); });
  }

  void findSurvivors() {
    for (bool grown = true; std::exchange(grown, false);) {
      for (const auto& [uid, node] : graph_.nodes) {
        const bool mayGo = node.gone || !node.unread.empty() || deletionOf(uid, node) != nullptr;
        if (!mayGo && (node.owners.empty() || keptByAnOwner(node))) grown |= survivors_.insert(uid).second;
      }
    }
  }

  void blameOwnersOf(const Node& dependent) {
    std::set<std::string> seen;
    std::set<const Removal*> blamed;
    for (std::vector<std::string> open = dependent.owners; !open.empty();) {
      const std::string uid = std::move(open.back());
      open.pop_back();
      if (!seen.insert(uid).second) continue;
      const Node& owner = graph_.nodes.at(uid);
      if (const Removal* deletion = deletionOf(uid, owner)) blamed.insert(deletion);
      if (!owner.unread.empty()) {
        doubts_.try_emplace(owner.id.ns, "it may own " + dependent.id.text() + " through " + owner.id.text() +
                                             ", which can't be read: " + owner.unread);
      }
      if (!keptByAnOwner(owner)) open.insert(open.end(), owner.owners.begin(), owner.owners.end());
    }
    for (const Removal* deletion : blamed) taken_[deletion].push_back(dependent.id.text());
  }

  std::string describe(const Removal& removal) {
    if (std::vector<std::string>& taken = taken_[&removal]; !taken.empty()) {
      std::ranges::sort(taken);
      return "the garbage collector would delete " + listSome(taken, kNamedDependents) + " with it";
    }
    // An owner is in the namespace of what it owns, or in none.
    const auto doubt = removal.id.ns.empty() ? doubts_.begin() : doubts_.find(removal.id.ns);
    return doubt == doubts_.end() ? "" : doubt->second;
  }

  const OwnerGraph& graph_;
  std::map<std::string, Removal*> byUid_;
  std::map<std::string, Removal*> crds_;
  std::set<std::string> survivors_;
  std::map<const Removal*, std::vector<std::string>> taken_;
  std::map<std::string, std::string> doubts_;  // By namespace.
};

}  // namespace

bool holdsData(const ObjectId& id) {
  return id.isCore("PersistentVolumeClaim") || id.isCore("PersistentVolume") || id.isCore("Namespace") ||
         id.isCrd();
}

void traceOwners(Removals& removals, const OwnerGraph& graph) { Tracer(removals, graph).trace(); }

}  // namespace crdsync::prune
