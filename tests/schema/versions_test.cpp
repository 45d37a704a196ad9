#include <gmock/gmock.h>

#include "crds.h"

namespace crdsync::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Json withFields(const std::string& version, const std::string& keys) {
  Json properties = Json::object();
  for (const char key : keys) properties[std::string(1, key)] = {{"type", "integer"}};
  return versionOf(version, objectWith(properties));
}

Json unserved(Json version) {
  version["served"] = false;
  return version;
}

Json withWebhook(Json crd) {
  crd["spec"]["conversion"]["strategy"] = "Webhook";
  return crd;
}

std::vector<Finding> impactOnUserOfB(const Json& live, const Json& proposed) {
  return impactOn({widget("w", json("{'b': 1}"))}, live, proposed);
}

TEST(Versions, ANewStorageVersionMustHoldWhatTheOldOneDoes) {
  const auto findings =
      impactOnUserOfB(stored(crdOf({withFields("v1", "ab")})), crdOf({withFields("v2", "ac")}));
  ASSERT_THAT(summaries(findings), ElementsAre("note storage-version-changed", "breaking version-removed",
                                               "note version-added", "breaking field-removed .spec.b"));
  EXPECT_THAT(holding(findings), ElementsAre("v2 field-removed .spec.b: default/w"));
  EXPECT_THAT(findings.back().message, HasSubstr("compared with v1"));
}

TEST(Versions, ANewlyServedVersionMustHoldWhatIsStored) {
  const Json both = crdOf({withFields("v1", "ab"), withFields("v2", "a")});
  for (const Json& live :
       {crdOf({withFields("v1", "ab")}), crdOf({withFields("v1", "ab"), unserved(withFields("v2", "a"))}),
        withWebhook(both)}) {
    EXPECT_THAT(holding(impactOnUserOfB(stored(live), both)),
                ElementsAre("v2 field-removed .spec.b: default/w"));
  }
  EXPECT_THAT(impactOnUserOfB(stored(both), both), IsEmpty());
}

TEST(Versions, ARemovedVersionMattersOnlyIfObjectsMayBeStoredInIt) {
  const Json live = crdOf({withFields("v2", "a"), withFields("v1", "ab")});
  const Json proposed = crdOf({withFields("v2", "a")});
  EXPECT_THAT(ImpactCheck(stored(live, {"v2"}), proposed).versionsToList(), IsEmpty());
  EXPECT_THAT(ImpactCheck(stored(live, {"v1", "v2"}), proposed).versionsToList(), ElementsAre("v1"));
  EXPECT_THAT(holding(impactOnUserOfB(stored(live, {"v1", "v2"}), proposed)),
              ElementsAre("v2 field-removed .spec.b: default/w"));
  EXPECT_THAT(summaries(compareCrds(live, proposed)),
              ElementsAre("breaking version-removed", "breaking field-removed .spec.b"));
}

TEST(Versions, ValuesThatNoServedVersionShowsAreUnlistable) {
  const Json live = stored(crdOf({withFields("v2", "a"), unserved(withFields("v1", "ab"))}), {"v1", "v2"});
  const ImpactCheck check(live, crdOf({withFields("v2", "a")}));
  EXPECT_THAT(check.versionsToList(), IsEmpty());
  EXPECT_THAT(holding(check.findings()), ElementsAre("v2 field-removed .spec.b: unlistable"));
}

TEST(Versions, AServedVersionStandsInForAnUnservedStorageVersion) {
  const Json live = stored(crdOf({unserved(withFields("v1", "ab")), withFields("v2", "ab")}));
  const Json proposed = crdOf({unserved(withFields("v1", "a")), withFields("v2", "ab")});
  EXPECT_THAT(ImpactCheck(live, proposed).versionsToList(), ElementsAre("v2"));
  EXPECT_THAT(holding(impactOnUserOfB(live, proposed)), ElementsAre("v1 field-removed .spec.b: default/w"));
}

TEST(Versions, OneListServesAllVersionsUnlessAWebhookConverts) {
  const Json live = stored(crdOf({withFields("v1", "ab"), withFields("v2", "ab")}));
  const Json proposed = crdOf({withFields("v1", "a"), withFields("v2", "a")});
  EXPECT_THAT(ImpactCheck(live, proposed).versionsToList(), ElementsAre("v1"));
  EXPECT_THAT(holding(impactOnUserOfB(live, proposed)),
              ElementsAre("v1 field-removed .spec.b: default/w", "v2 field-removed .spec.b: default/w"));
  EXPECT_THAT(ImpactCheck(withWebhook(live), withWebhook(proposed)).versionsToList(),
              ElementsAre("v1", "v2"));
}

TEST(Versions, AnObjectSeenInTwoListsCountsOnce) {
  const Json live = stored(crdOf({withFields("v1", "ab"), withFields("v2", "bc")}), {"v1", "v2"});
  const Json proposed = crdOf({withFields("v2", "ac"), withFields("v1", "ab")});
  EXPECT_THAT(ImpactCheck(live, proposed).versionsToList(), ElementsAre("v1", "v2"));
  const auto findings = impactOnUserOfB(live, proposed);
  EXPECT_THAT(holding(findings), ElementsAre("v2 field-removed .spec.b: default/w"));
  EXPECT_EQ(findings.back().affected->count, 1);
}

TEST(Versions, SchemasAreNotComparedAcrossAWebhook) {
  const ImpactCheck check(withWebhook(stored(crdOf({withFields("v1", "a")}))),
                          withWebhook(crdOf({withFields("v2", "b")})));
  EXPECT_THAT(check.versionsToList(), IsEmpty());
  const auto findings = check.findings();
  ASSERT_THAT(summaries(findings), ElementsAre("breaking storage-version-changed", "breaking version-removed",
                                               "note version-added"));
  EXPECT_EQ(findings[0].impact, Impact::None);
}

TEST(Versions, ADefaultOfTheOldVersionIsNoLossInTheNewOneIfNobodyChoseIt) {
  const Json live = stored(crdWithFields(json("{'b': {'type': 'integer', 'default': 1}}")));
  const auto owning = [](const std::string& name, int value, const std::string& fields) {
    Json object = widget(name, {{"b", value}});
    object["metadata"]["managedFields"] = Json::array({{{"fieldsV1", {{"f:spec", json(fields)}}}}});
    return object;
  };
  const std::vector objects{owning("defaulted", 1, "{}"), owning("chosen", 1, "{'f:b': {}}"),
                            owning("other", 2, "{}"), widget("unknown", {{"b", 1}})};
  EXPECT_THAT(holding(impactOn(objects, live, crdOf({withFields("v2", "a")}))),
              ElementsAre("v2 field-removed .spec.b: default/chosen default/other default/unknown"));
}

}  // namespace
}  // namespace crdsync::test
