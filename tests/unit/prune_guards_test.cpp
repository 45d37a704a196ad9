#include <gmock/gmock.h>

#include <map>
#include <set>

#include "core/text.h"
#include "prune/guards.h"
#include "unit/planning.h"

namespace crdsync::test {
namespace {

using prune::Removal;

/// A set that has lost some objects, in a cluster where nothing stands in the way of deleting them.
struct Scene {
  Options options;
  bool isAgent = false;
  std::map<ObjectId, LiveState> leaving;
  std::optional<prune::Bound> bound = prune::Bound{100, false, [](const std::string&) { return false; },
                                                   std::make_shared<const HiddenObjects>()};
  prune::ClusterFacts cluster{
      [](const ObjectId&) { return false; },
      [](const std::set<ObjectId>&) { return std::map<ObjectId, std::string>(); },
      [](const std::string&, const std::set<ObjectId>&) { return prune::Bystanders(); },
      [this](const std::set<ObjectId>&) { return owners; }};
  prune::OwnerGraph owners;
  prune::CommitFacts commit;

  LiveState& add(const ObjectId& id) {
    return leaving[id] = {.uid = id.text(), .labelledSet = policyWith().set, .labelsApplied = true};
  }

  prune::OwnerGraph::Node& node(const ObjectId& id) {
    const prune::OwnerGraph::Node fresh{.id = id, .crd = lowercase(id.kind) + "s." + id.group};
    return owners.nodes.try_emplace(id.text(), fresh).first->second;
  }

  /// Each owns the next.
  void chain(const std::vector<ObjectId>& ids) {
    node(ids.front());
    for (std::size_t index = 1; index < ids.size(); ++index)
      node(ids[index]).owners.push_back(ids[index - 1].text());
  }

  /// What becomes of each object, in the order of their ids.
  [[nodiscard]] std::string ways() const {
    Policy policy = policyWith(options);
    policy.isAgent = isAgent;
    prune::Removals removals;
    for (const auto& [id, live] : leaving) {
      removals.push_back(prune::removalOf(id, {"v1", "a.yaml"}, live, policy));
      removals.back().resource = {{id.group, "v1"}, lowercase(id.kind) + "s"};
    }
    prune::applyGuards(removals, cluster, bound, policy);
    prune::applyCommitGuards(removals, commit);
    constexpr std::array kWays = {"keep", "forget", "release", "delete"};
    std::vector<std::string> words;
    for (const Removal& removal : removals)
      words.emplace_back(
          removal.outcome.state == State::Held ? "hold" : kWays.at(static_cast<std::size_t>(removal.way)));
    return join(words, " ");
  }
};

const ObjectId kSettings{"", "ConfigMap", "shop", "settings"};
const ObjectId kNamespace{"", "Namespace", "", "data"};
const ObjectId kClaim{"", "PersistentVolumeClaim", "shop", "data"};
const ObjectId kVolume{"", "PersistentVolume", "", "data"};
const ObjectId kServers{"apps", "StatefulSet", "shop", "data"};
const ObjectId kCrd = ObjectId::ofCrd("widgets.example.com");
const ObjectId kWidget{"example.com", "Widget", "shop", "blue"};

struct GuardCase {
  const char* what;
  std::vector<ObjectId> leaving;
  std::function<void(Scene&)> arrange;
  const char* ways;
};

void expectWays(const std::vector<GuardCase>& cases) {
  for (const GuardCase& row : cases) {
    Scene scene;
    for (const ObjectId& id : row.leaving) scene.add(id);
    row.arrange(scene);
    EXPECT_EQ(scene.ways(), row.ways) << row.what;
  }
}

TEST(PruneGuards, SpareWhatIsNotTheSetsAloneToDelete) {
  expectWays({
      {"plain", {kSettings}, [](Scene&) {}, "delete"},
      {"copied labels", {}, [](Scene& scene) { scene.add(kSettings).labelsApplied = false; }, "forget"},
      {"paused", {}, [](Scene& scene) { scene.add(kSettings).paused = true; }, "keep"},
      {"never", {}, [](Scene& scene) { scene.add(kSettings).neverPrune = true; }, "release"},
      {"excluded",
       {kSettings},
       [](Scene& scene) {
         scene.bound->hidden = std::make_shared<HiddenObjects>(HiddenObjects{{kSettings, "x"}});
       },
       "keep"},
      {"shared",
       {kSettings},
       [](Scene& scene) {
         scene.cluster.listedElsewhere = [](const auto&) {
           return std::map<ObjectId, std::string>{{kSettings, "other"}};
         };
       },
       "release"},
      {"records unreadable",
       {kSettings},
       [](Scene& scene) {
         scene.cluster.listedElsewhere = [](const auto&) -> std::map<ObjectId, std::string> {
           throw RemoteError("403", Retry::Later);
         };
       },
       "keep"},
  });
}

TEST(PruneGuards, BoundAPassAndWaitForTheCommit) {
  expectWays({
      {"over the limit", {kSettings, kWidget}, [](Scene& scene) { scene.options.maxPrune = 1; }, "hold hold"},
      {"another source", {kSettings}, [](Scene& scene) { scene.bound->replacedWhole = true; }, "hold"},
      {"another source, confirmed",
       {kSettings},
       [](Scene& scene) {
         scene.bound->replacedWhole = true;
         scene.options.maxPrune = 1;
       },
       "delete"},
      {"no Lease",
       {kSettings},
       [](Scene& scene) { scene.bound->withoutLease = Outcome::failed("403", Retry::Later); },
       "keep"},
      {"a held deletion", {kSettings, kClaim}, [](Scene&) {}, "keep hold"},
      {"a held deletion, in `delete`",
       {kSettings, kClaim},
       [](Scene& scene) { scene.bound.reset(); },
       "delete hold"},
      {"a failed apply", {kSettings}, [](Scene& scene) { scene.commit.unapplied = kWidget; }, "keep"},
      {"a held CRD",
       {kWidget},
       [](Scene& scene) { scene.commit.heldWithItsCrd = [](const ObjectId&) { return Outcome::held(""); }; },
       "hold"},
  });
}

TEST(PruneGuards, AskForConfirmationWhereDataGoesAlong) {
  const auto withBystanders = [](const prune::Bystanders& found) {
    return [=](Scene& scene) { scene.cluster.bystanders = [=](const auto&, const auto&) { return found; }; };
  };
  expectWays({
      {"unconfirmed", {kNamespace, kClaim}, [](Scene&) {}, "hold hold"},
      {"a name that fits both",
       {kNamespace, kClaim},
       [](Scene& scene) {
         scene.options.confirmDeletion = {"data"};
         scene.bound.reset();
       },
       "delete hold"},
      {"a bare name in an agent's settings",
       {kClaim},
       [](Scene& scene) {
         scene.options.confirmDeletion = {"data"};
         scene.isAgent = true;
       },
       "hold"},
      {"a volume", {kVolume}, [](Scene&) {}, "hold"},
      {"a volume, by its name",
       {kVolume},
       [](Scene& scene) { scene.options.confirmDeletion = {"data"}; },
       "delete"},
      {"a volume with a Namespace's name",
       {kNamespace, kVolume},
       [](Scene& scene) { scene.options.confirmDeletion = {"data"}; },
       "keep hold"},
      {"each in full",
       {kNamespace, kVolume, kClaim},
       [](Scene& scene) { scene.options.confirmDeletion = {"data", "PersistentVolume/data", "shop/data"}; },
       "delete delete delete"},
      {"annotated", {}, [](Scene& scene) { scene.add(kClaim).deletionConfirmed = true; }, "delete"},
      {"a CRD with the set's objects alone", {kCrd, kWidget}, withBystanders({}), "delete delete"},
      {"a CRD with others", {kCrd, kWidget}, withBystanders({{1, {"shop/red"}}}), "hold hold"},
      {"a CRD that can't be counted", {kCrd}, withBystanders({.uncountable = "403"}), "hold"},
  });
}

TEST(PruneGuards, AskForConfirmationWhereTheCollectorWouldTakeData) {
  const auto chain = [](
                         const std::vector<ObjectId>& ids,
                         const std::function<void(Scene&)>& more = [](Scene&) {}) {
    return [=](Scene& scene) {
      scene.bound.reset();
      scene.chain(ids);
      more(scene);
    };
  };
  const auto confirming = [](const char* name) {
    return [=](Scene& scene) { scene.options.confirmDeletion = {name}; };
  };
  const auto failing = [](Retry retry) {
    return [=](Scene& scene) {
      scene.cluster.owners = [=](const auto&) -> prune::OwnerGraph { throw RemoteError("no", retry); };
    };
  };
  const ObjectId elsewhere{"", "ConfigMap", "zoo", "settings"};
  const ObjectId role{"rbac.authorization.k8s.io", "ClusterRole", "", "role"};
  expectWays({
      {"a claim", {kSettings, kWidget}, chain({kWidget, kClaim}), "delete hold"},
      {"a volume", {role}, chain({role, kVolume}), "hold"},
      {"a Namespace", {role}, chain({role, kNamespace}), "hold"},
      {"a CRD", {role}, chain({role, kCrd}), "hold"},
      {"no data", {kWidget}, chain({kWidget, kServers}), "delete"},
      {"each link of a chain",
       {kSettings, kWidget},
       chain({kSettings, kWidget, kServers, kClaim}),
       "hold hold"},
      {"a circle", {kWidget}, chain({kWidget, kServers, kWidget, kClaim}), "hold"},
      {"through a CRD's object", {kCrd}, chain({kWidget, kClaim}), "hold"},
      {"confirmed", {kWidget}, chain({kWidget, kClaim}, confirming("Widget/shop/blue")), "delete"},
      {"the claim's name",
       {kClaim, kServers},
       chain({kServers, kClaim}, confirming("shop/data")),
       "delete hold"},
      {"an owner that stays",
       {kWidget},
       chain({kWidget, kClaim}, [](Scene& scene) { scene.chain({kSettings, kClaim}); }),
       "delete"},
      {"an owner that stays, further up",
       {kWidget},
       chain({kWidget, kServers, kClaim}, [](Scene& scene) { scene.chain({kSettings, kServers}); }),
       "delete"},
      {"both owners",
       {kSettings, kWidget},
       chain({kWidget, kClaim}, [](Scene& scene) { scene.chain({kSettings, kClaim}); }),
       "hold hold"},
      {"the other owner is gone",
       {kWidget},
       chain({kWidget, kClaim},
             [](Scene& scene) {
               scene.chain({kSettings, kClaim});
               scene.node(kSettings).gone = true;
             }),
       "hold"},
      {"the claim is being deleted",
       {kWidget},
       chain({kWidget, kClaim}, [](Scene& scene) { scene.node(kClaim).gone = true; }),
       "delete"},
      {"an unreadable link",
       {kSettings, elsewhere, role},
       chain({kServers, kClaim}, [](Scene& scene) { scene.node(kServers).unread = "403"; }),
       "hold delete hold"},
      {"no right to list", {kSettings}, failing(Retry::Later), "hold"},
      {"a passing fault", {kSettings}, failing(Retry::Soon), "keep"},
  });
}

}  // namespace
}  // namespace crdsync::test
