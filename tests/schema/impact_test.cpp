#include <gmock/gmock.h>

#include "crds.h"

namespace crdsync::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// What holds a change to the schema of .spec, given one object.
std::vector<std::string> heldBy(const std::string& spec, const std::string& before,
                                const std::string& after) {
  return holding(impactOn({widget("w", json(spec))}, stored(crdOf({versionOf("v1", json(before))})),
                          crdOf({versionOf("v1", json(after))})));
}

Json colored() {
  return stored(crdWithFields(json("{'color': {'type': 'string'}, 'size': {'type': 'integer'}}")));
}
Json colorless() { return crdWithFields(json("{'size': {'type': 'integer'}, 'hue': {'type': 'string'}}")); }

Json withStatus(Json crd, const std::string& statusSchema) {
  Json& version = crd["spec"]["versions"][0];
  version["subresources"]["status"] = Json::object();
  version["schema"]["openAPIV3Schema"]["properties"]["status"] = json(statusSchema);
  return crd;
}

TEST(ImpactCheck, CountsEveryAffectedObjectAndNamesTheFirstTwenty) {
  std::vector<Json> objects{widget("plain", json("{'size': 1}"))};
  for (int number = 150; number > 100; --number) {
    objects.push_back(widget(std::to_string(number), json("{'color': 'red'}")));
  }
  const Finding finding = impactOn(objects, colored(), colorless()).at(0);
  EXPECT_EQ(finding.impact, Impact::Harmful);
  EXPECT_EQ(finding.affected->count, 50);
  ASSERT_EQ(finding.affected->objects.size(), 20);
  EXPECT_EQ(finding.affected->objects.front(), "default/101");
  EXPECT_EQ(finding.affected->objects.back(), "default/120");
}

TEST(ImpactCheck, LetsABreakingChangeThroughThatHarmsNoObject) {
  const Finding finding = impactOn({widget("w", json("{'size': 1}"))}, colored(), colorless()).at(0);
  EXPECT_EQ(finding.severity, Severity::Breaking);
  EXPECT_EQ(finding.impact, Impact::None);
  EXPECT_EQ(finding.affected, Affected());
}

TEST(ImpactCheck, CountsAnObjectOnceAndHidesItsMapKeys) {
  const Json live = stored(crdWithFields(json("{'m': {'additionalProperties': {'items': {'maximum': 9}}}}")));
  const Json proposed = crdWithFields(json("{'m': {'additionalProperties': {'items': {'maximum': 1}}}}"));
  const auto findings =
      impactOn({widget("w", json("{'m': {'secret': [2, 3], 'other': [4]}}"))}, live, proposed);
  EXPECT_THAT(holding(findings), ElementsAre("v1 limit-tightened .spec.m.*[*]: default/w"));
  EXPECT_EQ(findings.at(0).affected->count, 1);
}

TEST(ImpactCheck, BlamesTheRuleThatTheObjectBreaks) {
  EXPECT_THAT(heldBy("'abc'", "{}", "{'maxLength': 5, 'pattern': '^x'}"),
              ElementsAre("v1 pattern-changed .spec: default/w"));
}

TEST(ImpactCheck, BlamesTheNearestChangeAbove) {
  EXPECT_THAT(
      heldBy("{'a': {'b': 1}}", "{'x-kubernetes-preserve-unknown-fields': true}",
             "{'x-kubernetes-preserve-unknown-fields': true, 'maxProperties': 5, 'properties': {'a': {}}}"),
      ElementsAre("v1 field-added .spec.a: default/w"));
}

TEST(ImpactCheck, AddsAFindingForHarmThatNoChangeAboveExplains) {
  EXPECT_THAT(heldBy("{'a': 1}", "{'maxProperties': 1, 'properties': {'a': {}, 'b': {}}}",
                     "{'maxProperties': 1, 'properties': {'a': {}, 'b': {'default': 1}}}"),
              ElementsAre("v1 validation-failed .spec: default/w"));
}

TEST(ImpactCheck, SeesADroppedNullAsALossAndANewDefaultAsNone) {
  EXPECT_THAT(heldBy("{'a': null}", "{'properties': {'a': {'nullable': true}}}", "{'properties': {'a': {}}}"),
              ElementsAre("v1 nullable-removed .spec.a: default/w"));
  EXPECT_THAT(heldBy("{}", "{'properties': {'a': {}}}", "{'properties': {'a': {'default': 1}}}"), IsEmpty());
}

TEST(ImpactCheck, DoesNotBlameTheChangeForWhatFailsAlready) {
  EXPECT_THAT(heldBy("20", "{'maximum': 10}", "{'maximum': 5}"), IsEmpty());
}

TEST(ImpactCheck, JudgesARewrittenObjectAsItWillBe) {
  const auto heldAfterRewriteTo = [](const std::string& spec) {
    ImpactCheck check(colored(), colorless());
    const Json rewritten = widget("w", json(spec));
    check.examine("v1", widget("w", json("{'color': 'red'}")), &rewritten);
    return holding(check.findings());
  };
  EXPECT_THAT(heldAfterRewriteTo("{'hue': 'red'}"), IsEmpty());
  EXPECT_THAT(heldAfterRewriteTo("{'size': 'wrong under both', 'typo': 1}"), IsEmpty());
  EXPECT_THAT(heldAfterRewriteTo("{'color': 'blue'}"),
              ElementsAre("v1 field-removed .spec.color: default/w"));
}

TEST(ImpactCheck, IsNotSatisfiedByARewriteThatTheServerWouldRefuse) {
  ImpactCheck check(stored(crdWithFields(json("{'a': {'enum': [1, 2]}}"))),
                    crdWithFields(json("{'a': {'enum': [1]}}")));
  const Json rewritten = widget("w", json("{'a': 3}"));
  check.examine("v1", widget("w", json("{'a': 2}")), &rewritten);
  EXPECT_THAT(holding(check.findings()), ElementsAre("v1 enum-narrowed .spec.a: default/w"));
}

TEST(ImpactCheck, HoldsARiskyChangeWhoseObjectsCannotBeListed) {
  ImpactCheck check(colored(), colorless());
  check.couldNotList("v1", "forbidden");
  EXPECT_THAT(holding(check.findings()), ElementsAre("v1 field-removed .spec.color: unlistable"));
  EXPECT_THAT(check.findings().at(0).message, HasSubstr("forbidden"));
}

TEST(ImpactCheck, ListsNothingForNotesOrStatusLimits) {
  const Json live = withStatus(stored(crdWithFields(json("{'a': {}}"))), "{'properties': {'phase': {}}}");
  const Json proposed =
      withStatus(crdWithFields(json("{'a': {}, 'b': {}}")), "{'properties': {'phase': {'maxLength': 1}}}");
  const ImpactCheck check(live, proposed);
  EXPECT_THAT(check.versionsToList(), IsEmpty());
  const auto findings = check.findings();
  ASSERT_THAT(summaries(findings),
              ElementsAre("note field-added .spec.b", "breaking limit-tightened .status.phase"));
  EXPECT_EQ(findings[1].impact, Impact::Advisory);
  EXPECT_THAT(findings[1].message, HasSubstr("status subresource"));
}

TEST(ImpactCheck, CountsObjectsForStatusWhenItListsAnyway) {
  Json object = widget("w", Json::object());
  object["status"]["phase"] = "Ready";
  const auto findings = impactOn({object}, withStatus(colored(), "{'properties': {'phase': {}}}"),
                                 withStatus(colorless(), "{'properties': {'phase': {'maxLength': 1}}}"));
  EXPECT_THAT(holding(findings), IsEmpty());
  EXPECT_EQ(findings.back().affected->count, 1);
}

TEST(ProblemsUnder, NamesPathsAndCausesButNoValues) {
  const Json crd =
      crdWithFields(json("{'m': {'additionalProperties': {'maxLength': 2}}, 'n': {'type': 'integer'}}"));
  EXPECT_THAT(problemsUnder(crd, widget("w", json("{'m': {'key': 'secret'}, 'n': 1.5, 'typo': 1}"))),
              ElementsAre(".spec.m.*: exceeds maxLength 2", ".spec.n: must be of type integer",
                          ".spec.typo: unknown field"));
  EXPECT_THAT(problemsUnder(crd, widget("w", json("{'m': {'key': 'äö', 'gone': null}, 'n': 1.0}"))),
              IsEmpty());
}

TEST(ProblemsUnder, IgnoresStatusOnlyWhereItIsASubresource) {
  Json object = widget("w", Json::object());
  object["status"] = 1;
  EXPECT_THAT(problemsUnder(withStatus(colored(), "{'type': 'object'}"), object), IsEmpty());
  EXPECT_THAT(problemsUnder(colored(), object), ElementsAre(".status: unknown field"));
}

TEST(ProblemsUnder, ReportsAVersionThatIsNotServed) {
  EXPECT_THAT(problemsUnder(colored(), widget("w", Json::object(), "v2")),
              ElementsAre(".apiVersion: version v2 is not served"));
}

}  // namespace
}  // namespace crdsync::test
