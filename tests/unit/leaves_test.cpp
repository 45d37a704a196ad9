#include "safety/leaves.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <random>

#include "core/text.h"

namespace crdsync::safety {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class LeavesOfAnObject : public testing::Test {
 protected:
  static Json withSpec(const std::string& spec) {
    return {{"spec", Json::parse(replaceAll(spec, "'", "\""))}};
  }

  /// Each as "LOCATION REMNANT".
  [[nodiscard]] std::vector<std::string> drops(const std::string& before, const std::string& after) const {
    const Json one = withSpec(before);
    const Json other = withSpec(after);
    const Leaves kept(other, root);
    std::vector<std::string> found;
    const Leaves dropped = Leaves(one, root).without(kept);
    for (const Leaves::Leaf& leaf : dropped.all()) {
      const Loss loss = kept.lossOf(leaf);
      found.push_back(loss.location.text() + " " + loss.remnant.value_or("none").dump());
    }
    return found;
  }

  schema::Patterns patterns;
  Json description = Json::parse(R"({"properties": {"spec": {"properties": {"ports": {
      "type": "array", "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"],
      "items": {"type": "object"}}}}}})");
  schema::Node root{description, patterns};
};

TEST_F(LeavesOfAnObject, FollowAKeyedItemThatMoves) {
  EXPECT_THAT(
      drops("{'ports': [{'name': 'x', 'note': 1}]}", "{'ports': [{'name': 'a', 'note': 1}, {'name': 'x'}]}"),
      ElementsAre(".spec.ports[0].note \"none\""));
}

TEST_F(LeavesOfAnObject, AreLostWithAllThatGoesAlong) {
  EXPECT_THAT(drops("{'tls': {'cert': {'name': 'a'}}}", "{}"), ElementsAre(".spec.tls \"none\""));
  EXPECT_THAT(drops("{'ports': [{'name': 'x'}, {'name': 'y'}]}", "{'ports': [{'name': 'x'}]}"),
              ElementsAre(".spec.ports \"none\""));
  EXPECT_THAT(drops("{'tags': [1, 1]}", "{'tags': [1]}"), ElementsAre(".spec.tags [1]"));
}

TEST_F(LeavesOfAnObject, LeaveWhatReplacesThem) {
  EXPECT_THAT(drops("{'size': 1, 'tags': [1, 2]}", "{'size': 2, 'tags': [3, 1]}"),
              ElementsAre(".spec.size 2", ".spec.tags [3,1]"));
}

TEST_F(LeavesOfAnObject, DoNotDependOnTheOrderOfLists) {
  for (unsigned seed = 0; seed < 100; ++seed) {
    std::mt19937 random(seed);
    Json object = withSpec("{'ports': [], 'tags': []}");
    for (int item = 0; item < 6; ++item) {
      object["spec"]["ports"].push_back({{"name", item}, {"note", random() % 3}});
      object["spec"]["tags"].push_back(random() % 3);
    }
    Json shuffled = object;
    for (Json& list : shuffled["spec"]) std::shuffle(list.begin(), list.end(), random);
    EXPECT_TRUE(Leaves(object, root).without(Leaves(shuffled, root)).empty()) << seed;
    shuffled["spec"]["tags"].erase(0);
    const Leaves lost = Leaves(object, root).without(Leaves(shuffled, root));
    EXPECT_EQ(lost.all().size(), 1U) << seed;
  }
}

}  // namespace
}  // namespace crdsync::safety
