#include <gmock/gmock.h>

#include "crds.h"

namespace crdsync::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

Json withRules(Json schema, const std::vector<std::string>& expressions) {
  for (const std::string& rule : expressions) schema["x-kubernetes-validations"].push_back({{"rule", rule}});
  return schema;
}

Json& rootSchemaOf(Json& crd) { return crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]; }

/// The .spec has the integers `low` and `high`, and these fields.
Json specRuledBy(const std::vector<std::string>& expressions, const std::string& fields = "{}") {
  Json properties = json("{'low': {'type': 'integer'}, 'high': {'type': 'integer'}}");
  properties.update(json(fields));
  return withRules(objectWith(properties), expressions);
}

Json crdRuledBy(const std::vector<std::string>& expressions, const std::string& fields = "{}") {
  return stored(crdOf({versionOf("v1", specRuledBy(expressions, fields))}));
}

/// Each finding that holds, as "PATH: MESSAGE".
std::vector<std::string> reasonsIn(const std::vector<Finding>& findings) {
  std::vector<std::string> reasons;
  for (const Finding& finding : findings) {
    if (finding.holds()) reasons.push_back(finding.path + ": " + finding.message);
  }
  return reasons;
}

std::vector<std::string> reasonsFor(const std::string& spec, const Json& live, const Json& proposed) {
  return reasonsIn(impactOn({widget("w", json(spec))}, live, proposed));
}

bool causesAList(const Json& live, const Json& proposed) {
  return !ImpactCheck(live, proposed).versionsToList().empty();
}

TEST(CelImpact, GivesTheStaticMessageAndWhatTheObjectsCanStillDo) {
  Json proposed = crdRuledBy({});
  rootSchemaOf(proposed)["properties"]["spec"]["x-kubernetes-validations"] = json(R"json([
      {'rule': 'self.low <= self.high', 'message': 'low is too high', 'messageExpression': 'string(self.low)'}])json");
  const std::vector<Finding> findings =
      impactOn({widget("fine", json("{'low': 1, 'high': 2}")),
                widget("wrong", json("{'low': 777, 'high': 2}")), widget("partial", json("{'low': 777}"))},
               crdRuledBy({}), proposed);
  EXPECT_THAT(holding(findings), ElementsAre("v1 cel-rule-changed .spec: default/partial",
                                             "v1 cel-rule-changed .spec: default/wrong"));
  ASSERT_EQ(findings.size(), 2);
  EXPECT_THAT(findings[0].message, AllOf(HasSubstr("\"low is too high\" fails to run"),
                                         HasSubstr("can't be written at all"), Not(HasSubstr("777"))));
  EXPECT_EQ(findings[1].message,
            "the CEL rule \"low is too high\" is not met, so this part of the objects can't be edited");
}

TEST(CelImpact, CountsNoObjectForARuleThatAllPassOrNoneReach) {
  for (const char* spec : {"{'low': 1}", "null"}) {
    const auto findings = impactOn({widget("w", json(spec))}, crdRuledBy({}), crdRuledBy({"self.low == 1"}));
    ASSERT_THAT(summaries(findings), ElementsAre("breaking cel-rule-changed .spec"));
    EXPECT_EQ(findings[0].impact, Impact::None);
    EXPECT_EQ(findings[0].affected, Affected());
  }
}

TEST(CelImpact, HoldsIfTheObjectsCannotBeListed) {
  ImpactCheck check(crdRuledBy({}), crdRuledBy({"self.low == 1"}));
  check.couldNotList("v1", "forbidden");
  EXPECT_THAT(holding(check.findings()), ElementsAre("v1 cel-rule-changed .spec: unlistable"));
}

TEST(CelImpact, NothingIsForgivenAtTheRootOrByAnOldServer) {
  Json proposed = crdRuledBy({});
  rootSchemaOf(proposed) = withRules(rootSchemaOf(proposed), {"self.metadata.name != 'w'"});
  EXPECT_THAT(reasonsFor("{}", crdRuledBy({}), proposed), ElementsAre(HasSubstr("can't be written at all")));

  safety::ImpactCheck check(schema::Crd::parse(crdRuledBy({}), {29}),
                            schema::Crd::parse(crdRuledBy({"false"}), {29}));
  const Json object = widget("w", Json::object());
  safety::Subject subject{object};
  check.examine("v1", subject);
  EXPECT_THAT(reasonsIn(check.findings()), ElementsAre(HasSubstr("can't be written at all")));
}

TEST(CelImpact, AnOldFailureIsNotReportedAndHidesNoNewOne) {
  const Json live = crdRuledBy({"self.low > 5"});
  EXPECT_THAT(reasonsFor("{'low': 1}", live, crdRuledBy({"self.low > 5", "self.low > 0"})), IsEmpty());
  EXPECT_THAT(reasonsFor("{'low': 1}", live, crdRuledBy({"self.low > 5", "self.low > 3"})),
              ElementsAre(HasSubstr("self.low > 3")));
  // Ratcheting forgives the old failure of a keyword, so the server goes on to the rules.
  const std::string limited = "{'text': {'type': 'string', 'maxLength': 1}}";
  EXPECT_THAT(reasonsFor("{'text': 'long'}", crdRuledBy({}, limited), crdRuledBy({"has(self.low)"}, limited)),
              ElementsAre(HasSubstr("has(self.low)")));
}

TEST(CelImpact, RunsTransitionRulesAgainstTheSameValue) {
  EXPECT_THAT(reasonsFor("{'low': 1}", crdRuledBy({}), crdRuledBy({"self == oldSelf"})), IsEmpty());
  EXPECT_THAT(reasonsFor("{'low': 1}", crdRuledBy({}), crdRuledBy({"self.low > oldSelf.low"})),
              ElementsAre(HasSubstr("can't be written at all")));
  const std::string days =
      "{'days': {'type': 'array', 'x-kubernetes-list-type': 'set', 'items': {'type': 'string', 'format': "
      "'date'}}}";
  EXPECT_THAT(
      reasonsFor("{'days': ['2024-01-01']}", crdRuledBy({}, days), crdRuledBy({"self == oldSelf"}, days)),
      ElementsAre(HasSubstr("can't be written at all")));
}

TEST(CelImpact, RunsANewTransitionRuleAgainstTheCommitsRewrite) {
  const auto reasonsWhenRewrittenTo = [](int low, const Json& live) {
    safety::ImpactCheck check(
        schema::Crd::parse(live),
        schema::Crd::parse(crdRuledBy({"self.low >= oldSelf.low", "self == oldSelf || true"})));
    const Json object = widget("w", {{"low", 2}});
    safety::Subject subject{.object = object,
                            .plannedRewrite = [&] { return std::optional(widget("w", {{"low", low}})); }};
    check.examine("v1", subject);
    return reasonsIn(check.findings());
  };
  EXPECT_THAT(reasonsWhenRewrittenTo(3, crdRuledBy({})), IsEmpty());
  EXPECT_THAT(reasonsWhenRewrittenTo(1, crdRuledBy({})), ElementsAre(HasSubstr("when this commit rewrites")));
  EXPECT_THAT(reasonsWhenRewrittenTo(1, crdRuledBy({"self.low >= oldSelf.low"})), IsEmpty());
}

TEST(CelImpact, ARewriteCuresOnlyTheRulesThatItPasses) {
  ImpactCheck check(crdRuledBy({}), crdRuledBy({"self.low > 1", "self.low > 5"}));
  const Json rewritten = widget("w", {{"low", 3}});
  check.examine("v1", widget("w", {{"low", 0}}), &rewritten);
  EXPECT_THAT(reasonsIn(check.findings()), ElementsAre(HasSubstr("self.low > 5")));
}

TEST(CelImpact, JudgesAnOldRuleUnderANewDefaultTypeFormatOrListType) {
  struct Case {
    std::string rule, value, before, after;
  };
  const std::string list = "'type': 'array', 'items': {'type': 'integer'}";
  for (const auto& [rule, value, before, after] : std::vector<Case>{
           {"!has(self.f)", "", "{'type': 'integer'}", "{'type': 'integer', 'default': 1}"},
           {"type(self.f) == int", "1", "{'type': 'integer'}", "{'type': 'number'}"},
           {"type(self.f) != string", "'1s'", "{'type': 'string', 'format': 'duration'}",
            "{'type': 'string'}"},
           {"self.f != [1, 2]", "[2, 1]", "{" + list + "}",
            "{" + list + ", 'x-kubernetes-list-type': 'set'}"},
           {"self.f[0] != self.f[1]", "[{}, {'n': 1}]",
            "{'type': 'array', 'items': {'type': 'object', 'x-kubernetes-preserve-unknown-fields': true}}",
            "{'type': 'array', 'items': {'type': 'object', 'properties': {'n': {'type': 'integer', "
            "'default': 1}}}}"}}) {
    EXPECT_THAT(
        reasonsFor(value.empty() ? "{}" : "{'f': " + value + "}", crdRuledBy({rule}, "{'f': " + before + "}"),
                   crdRuledBy({rule}, "{'f': " + after + "}")),
        ElementsAre(AllOf(HasSubstr(".spec: "), HasSubstr(rule))));
  }
}

TEST(CelImpact, JudgesTheRulesThatANewDefaultOrANewFieldBringsValuesTo) {
  const std::string inner = R"json('type': 'object', 'properties': {'n': {'type': 'integer', 'default': 1}},
                                   'x-kubernetes-validations': [{'rule': '!has(self.n)'}])json";
  const Json proposed = crdRuledBy({}, "{'f': {'default': {}, " + inner + "}}");
  for (const Json& live : {crdRuledBy({}), crdRuledBy({}, "{'f': {" + inner + "}}")})
    EXPECT_THAT(reasonsFor("{}", live, proposed), ElementsAre(HasSubstr(".spec.f: the CEL rule")));

  Json open = crdRuledBy({});
  rootSchemaOf(open)["properties"]["spec"]["x-kubernetes-preserve-unknown-fields"] = true;
  EXPECT_THAT(reasonsFor("{'f': {}}", open, crdRuledBy({}, "{'f': {" + inner + "}}")),
              ElementsAre(HasSubstr(".spec.f: the CEL rule")));
}

TEST(CelImpact, ListsNothingForAChangeThatNoRuleCanSee) {
  const std::vector<std::string> rules = {"self.low < 5", "has(self.f)"};
  const std::string field = "'f': {'type': 'object', 'properties': {'n': {'type': 'integer'}}}";
  const Json live = crdRuledBy(rules, "{" + field + "}");
  EXPECT_FALSE(causesAList(live, crdRuledBy({"self.low < 5"}, "{" + field + "}")));
  EXPECT_FALSE(causesAList(live, crdRuledBy(rules, "{" + field + ", 'high': {'type': 'number'}}")));
  EXPECT_FALSE(causesAList(
      live, crdRuledBy(rules, "{'f': {'type': 'object', 'properties': {'n': {'type': 'number'}}}}")));
  EXPECT_FALSE(causesAList(live, crdRuledBy(rules, "{" + field + R"(,
      'new': {'type': 'integer', 'default': 1, 'x-kubernetes-validations': [{'rule': 'self > 0'}]}})")));
  EXPECT_TRUE(causesAList(live, crdRuledBy(rules, "{" + field + ", 'low': {'type': 'number'}}")));
}

TEST(CelImpact, ARuleThatCannotBeEvaluatedHoldsIfAnObjectReachesIt) {
  const Json unknown = crdRuledBy({"self.low.isFromALaterRelease()"});
  EXPECT_THAT(reasonsFor("{'low': 1}", crdRuledBy({}), unknown),
              ElementsAre(AllOf(HasSubstr("can't be evaluated"), HasSubstr("unknown function"))));
  EXPECT_THAT(reasonsFor("null", crdRuledBy({}), unknown), IsEmpty());
  // An old one holds only when what it reads changes.
  EXPECT_THAT(reasonsFor("{}", unknown, crdRuledBy({"self.low.isFromALaterRelease()", "true"})), IsEmpty());
  EXPECT_THAT(reasonsFor("{}", unknown,
                         crdRuledBy({"self.low.isFromALaterRelease()"},
                                    "{'low': {'type': 'integer', 'default': 1}}")),
              ElementsAre(HasSubstr("can't be evaluated")));
}

TEST(CelImpact, HoldsWhenTheRulesOfAnObjectTogetherTakeTooManySteps) {
  Json list = json("{'type': 'array', 'items': {'type': 'string'}}");
  const Json live = crdWithFields({{"list", list}});
  list["items"] = withRules(list["items"], {"self.contains(self)"});
  const Json object = widget("w", {{"list", std::vector(20, std::string(9000, 'a'))}});
  EXPECT_THAT(reasonsIn(impactOn({object}, stored(live), crdWithFields({{"list", list}}))),
              ElementsAre(HasSubstr("together they may exceed")));
}

TEST(CelImpact, UnderTheStatusSubresourceOnlyWhatRatchetingForgivesIsAWarning) {
  const auto findingUnder = [](const std::string& rule) {
    Json live = crdRuledBy({});
    live["spec"]["versions"][0]["subresources"]["status"] = Json::object();
    rootSchemaOf(live)["properties"]["status"] = specRuledBy({});
    Json proposed = live;
    rootSchemaOf(proposed)["properties"]["status"] = specRuledBy({rule});
    Json object = widget("w", Json::object());
    object["status"] = {{"low", 1}};
    return impactOn({object}, live, proposed).at(0);
  };
  EXPECT_EQ(findingUnder("self.low > 1").impact, Impact::Advisory);
  EXPECT_EQ(findingUnder("self.low > 1").affected->count, 1);
  for (const char* rule : {"self.high > 1", "self.low > oldSelf.low", "self.low.isUnknown()"})
    EXPECT_EQ(findingUnder(rule).impact, Impact::Harmful) << rule;
}

TEST(CelImpact, JudgesEachVersionByItsOwnRulesAndDefaults) {
  const Json live = crdRuledBy({});
  const auto withSecond = [](const Json& first, const Json& second) {
    return crdOf({versionOf("v1", first), versionOf("v2", second)});
  };
  EXPECT_THAT(holding(impactOn({widget("w", {{"low", 1}})}, live,
                               withSecond(specRuledBy({}), specRuledBy({"self.low > 1"})))),
              ElementsAre("v2 cel-rule-changed .spec: default/w"));
  // A write through v2 fills in its default, but the stored object has only those of v1.
  const Json frozen = specRuledBy({"self == oldSelf"}, "{'low': {'type': 'integer', 'default': 1}}");
  EXPECT_THAT(reasonsFor("{}", live, withSecond(specRuledBy({}), frozen)),
              ElementsAre(HasSubstr("can't be written at all")));
  EXPECT_THAT(reasonsFor("{}", live, withSecond(frozen, frozen)), IsEmpty());
}

TEST(CelImpact, ARuleAtTheRootSeesTheVersionThatIsWrittenThrough) {
  Json live = crdRuledBy({});
  rootSchemaOf(live) = withRules(rootSchemaOf(live), {"self.apiVersion.endsWith('v1')"});
  Json proposed = live;
  Json second = live["spec"]["versions"][0];
  second.update({{"name", "v2"}, {"storage", false}});
  proposed["spec"]["versions"].push_back(second);
  EXPECT_THAT(holding(impactOn({widget("w", Json::object())}, live, proposed)),
              ElementsAre("v2 cel-rule-changed .: default/w"));
}

TEST(CelProblems, AreThoseOfAWriteOverTheLiveObject) {
  const schema::Crd crd = schema::Crd::parse(crdRuledBy({"self.low > 1", "self.high >= oldSelf.high"}));
  const Json object = widget("w", json("{'low': 1, 'high': 5}"));
  EXPECT_THAT(schema::problemsUnder(crd, object),
              ElementsAre(".spec: the CEL rule \"self.low > 1\" is not met"));
  EXPECT_THAT(schema::problemsUnder(crd, object, object), IsEmpty());
  EXPECT_THAT(schema::problemsUnder(crd, widget("w", json("{'low': 2, 'high': 4}")), object),
              ElementsAre(HasSubstr("oldSelf.high")));
  EXPECT_THAT(schema::problemsUnder(crd, widget("w", json("{'low': 'one'}"))),
              ElementsAre(".spec.low: must be of type integer"));
}

}  // namespace
}  // namespace crdsync::test
