#include <gmock/gmock.h>

#include "crds.h"
#include "generator.h"
#include "schema/edit/schema_edits.h"
#include "server.h"
#include "support/environment.h"

namespace crdsync::test {
namespace {

Json crdWithRoot(const Json& root) {
  Json crd = crdOf({versionOf("v1", Json::object())});
  crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"] = root;
  return crd;
}

schema::Admission::Result admittedBy(const Json& root, const Json& object) {
  schema::Patterns patterns;
  return schema::Admission(*schema::Crd::parse(crdWithRoot(root), kServer).find("v1"), patterns)
      .admit(object);
}

void expectAcceptedByTheServer(const std::vector<Json>& crds) {
  const std::vector<Answer> answers = tryCreating(crds);
  for (std::size_t index = 0; index < crds.size(); ++index)
    EXPECT_EQ(answers[index].refusal, "") << crds[index]["spec"]["versions"];
}

TEST(SchemaEdits, AWiderSchemaLeavesOldObjectsAsTheyAreAndKeepsTheValuesOfNewOnes) {
  Generator generator(setting("CRDSYNC_SEED", 1));
  std::vector<Json> crds;
  std::size_t judged = 0;
  for (int round = 0; round < 150 && !HasFailure(); ++round) {
    const Json before = objectWith({{"spec", generator.objectSchema()}});
    const Json after =
        objectWith({{"spec", round % 3 == 0 ? generator.objectSchema()
                                            : generator.edited(before["properties"]["spec"])}});
    Json wide = before;
    schema::admitValuesOf(wide, after);
    SCOPED_TRACE(before.dump() + "\n" + after.dump() + "\n" + wide.dump());
    Json again = wide;
    schema::admitValuesOf(again, after);
    EXPECT_EQ(again, wide);
    crds.push_back(crdWithRoot(wide));

    for (int count = 0; count < 10; ++count) {
      const auto old = admittedBy(before, widget("w", generator.valueFor(before["properties"]["spec"])));
      const auto next = admittedBy(after, widget("w", generator.valueFor(after["properties"]["spec"])));
      if (old.failures.empty()) {
        const auto now = admittedBy(wide, old.object);
        EXPECT_EQ(now.object, old.object);
        EXPECT_EQ(now.failures.size(), 0) << old.object;
        ++judged;
      }
      EXPECT_TRUE(!next.failures.empty() || admittedBy(wide, next.object).losses.empty()) << next.object;
    }
  }
  EXPECT_GT(judged, 300);
  expectAcceptedByTheServer(crds);
}

TEST(SchemaEdits, AFenceRefusesOnlyItsFieldAndLeavesNoTrace) {
  const Json original = objectWith(
      {{"spec", objectWith(json("{'a': {'type': 'string'}, 'b': {'type': 'string', 'default': 'x'}}"))}});
  Json root = original;
  EXPECT_TRUE(schema::fence(root, {"spec", "a"}));
  EXPECT_TRUE(schema::fence(root, {"spec", "b"}));
  EXPECT_FALSE(schema::fence(root, {"spec", "c"}));
  EXPECT_EQ(admittedBy(root, widget("w", {{"a", "1"}})).failures.size(), 1);
  EXPECT_EQ(admittedBy(root, widget("w", {{"b", "1"}})).failures.size(), 1);
  EXPECT_EQ(admittedBy(root, widget("w", {{"b", "x"}})).failures.size(), 0);
  EXPECT_TRUE(schema::addOpenField(root, {"spec", "c"}));
  expectAcceptedByTheServer({crdWithRoot(root)});
  schema::removeFences(root);
  schema::removeOpenFields(root, {".spec.a", ".spec.c"});
  EXPECT_EQ(root, original);
}

}  // namespace
}  // namespace crdsync::test
