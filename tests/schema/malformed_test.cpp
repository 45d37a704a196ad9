#include <gmock/gmock.h>

#include "crds.h"
#include "generator.h"
#include "schema/normalize.h"
#include "support/environment.h"

namespace crdsync::test {
namespace {

/// `value` with a few of its parts replaced by arbitrary JSON.
Json damaged(Json value, Generator& generator) {
  if (generator.chance(4)) return generator.anyValue();
  if (value.is_structured()) {
    for (Json& child : value) child = damaged(child, generator);
  }
  return value;
}

TEST(MalformedInput, ThrowsNothingAndEqualsItself) {
  Generator generator(setting("CRDSYNC_SEED", 1));
  for (int round = 0; round < 500; ++round) {
    const Json schema = generator.objectSchema();
    const Json live = damaged(stored(crdOf({versionOf("v1", schema), versionOf("v2", schema)})), generator);
    const Json proposed =
        damaged(crdOf({versionOf("v2", generator.edited(schema)), versionOf("v1", schema)}), generator);
    const Json object = damaged(widget("w", generator.valueFor(schema)), generator);
    const Json rewritten = damaged(object, generator);
    SCOPED_TRACE(Json::array({live, proposed, object, rewritten}).dump());

    const Json normal = schema::normalizeCrd(live);
    EXPECT_EQ(schema::normalizeCrd(normal), normal);
    EXPECT_THAT(summaries(compareCrds(live, normal)), testing::IsEmpty());
    EXPECT_NO_THROW(problemsUnder(proposed, object));
    ImpactCheck check(live, proposed);
    for (const std::string& version : check.versionsToList()) {
      check.examine(version, object);
      check.examine(version, object, &rewritten);
    }
    EXPECT_GE(check.findings().size(), compareCrds(live, proposed).size());
  }
}

TEST(MalformedInput, AVersionWithoutASchemaLosesNothing) {
  const Json live = stored(crdWithFields(json("{'a': {'type': 'integer'}}")));
  Json proposed = live;
  proposed["spec"]["versions"][0].erase("schema");
  EXPECT_THAT(summaries(impactOn({widget("w", json("{'a': 1}"))}, live, proposed)),
              testing::ElementsAre("note unknown-fields-preserved .", "note field-removed .spec"));
}

}  // namespace
}  // namespace crdsync::test
