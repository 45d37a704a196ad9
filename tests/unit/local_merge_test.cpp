#include <gmock/gmock.h>

#include "ssa/local_merge.h"

namespace crdsync::test {
namespace {

TEST(LocalMerge, DoesWhatAForcedApplyDoes) {
  const Json rows = R"([
    {"what": "a field that we gave up goes", "live": {"a": 1, "b": 2}, "desired": {"a": 1},
     "ours": {"f:a": {}, "f:b": {}}, "after": {"a": 1}},
    {"what": "one that another owns too stays", "live": {"a": 1, "b": 2}, "desired": {"a": 3},
     "ours": {"f:a": {}, "f:b": {}}, "others": {"f:b": {}}, "after": {"a": 3, "b": 2}},
    {"what": "one that nobody owns stays", "live": {"b": 2}, "desired": {"a": 1}, "after": {"a": 1, "b": 2}},
    {"what": "an atomic list is replaced", "live": {"l": [1, 2]}, "desired": {"l": [3]},
     "others": {"f:l": {}}, "after": {"l": [3]}},
    {"what": "a set keeps the items of others", "live": {"l": [1, 2]}, "desired": {"l": [3]},
     "ours": {"f:l": {"v:1": {}}}, "others": {"f:l": {"v:2": {}}}, "after": {"l": [3, 2]}},
    {"what": "a built-in default stays", "builtIn": true, "live": {"replicas": 1}, "desired": {},
     "ours": {"f:replicas": {}}, "after": {"replicas": 1}},
    {"what": "a respelled quantity is the same", "builtIn": true, "live": {"limits": {"cpu": "500m"}},
     "desired": {"limits": {"cpu": 0.5}}, "ours": {"f:limits": {"f:cpu": {}}}, "after": {"limits": {"cpu": "500m"}}}
  ])"_json;
  for (const Json& row : rows) {
    const ssa::Kind kind = isTrueAt(row, "builtIn") ? ssa::Kind::BuiltIn : ssa::Kind::Custom;
    EXPECT_EQ(ssa::predictApply(row["live"], row["desired"], {at(row, "ours"), at(row, "others")}, kind),
              row["after"])
        << row["what"];
  }
}

TEST(LocalMerge, NamesAndPatchesEachDifference) {
  const Json before = R"({"a": {"gone": 1, "same": 2}, "l": [{"x": 1}]})"_json;
  const Json after = R"({"a": {"new": 3, "same": 2}, "l": [{"x": 2}]})"_json;
  EXPECT_THAT(textsOf(ssa::changedPaths(before, after)),
              testing::ElementsAre(".a.gone", ".a.new", ".l[0].x"));
  Json patched = before;
  patched.merge_patch(ssa::mergePatchBetween(before, after));
  EXPECT_EQ(patched, after);
}

TEST(FieldPaths, CompareByStepAndNotByText) {
  const FieldPath labels{"spec", "ports", FieldPath::Any::Item, FieldPath::Any::Key};
  EXPECT_EQ(labels.text(), ".spec.ports[*].*");
  EXPECT_EQ(FieldPath().text(), ".");
  EXPECT_TRUE(labels.isWithin({"spec", "ports"}));
  EXPECT_TRUE(labels.isWithin({}));
  EXPECT_FALSE(FieldPath{"spec.ports"}.isWithin({"spec"}));
}

}  // namespace
}  // namespace crdsync::test
