#include <gmock/gmock.h>

#include "core/text.h"
#include "crds.h"

namespace crdsync::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::vector<Finding> fieldFindings(const std::string& before, const std::string& after) {
  return compareCrds(crdWithFields({{"x", json(before)}}), crdWithFields({{"x", json(after)}}));
}

/// The findings for a change to the schema of .spec.x, with paths relative to it.
std::string fieldChange(const std::string& before, const std::string& after) {
  return replaceAll(replaceAll(join(summaries(fieldFindings(before, after)), ", "), " .spec.x", " x"), " x,",
                    ",");
}

/// The findings for a JSON patch to the spec of a CRD.
std::string specChange(const std::string& pointer, const std::string& value) {
  const Json before = crdWithFields(json("{'x': {'type': 'string'}}"));
  Json after = before;
  after["spec"][Json::json_pointer(pointer)] = json(value);
  return join(summaries(compareCrds(before, after)), ", ");
}

TEST(CompareCrds, ReportsARemovedOrAddedSubtreeOnce) {
  const std::string subtree = "{'properties': {'a': {'required': ['b'], 'properties': {'b': {}, 'c': {}}}}}";
  EXPECT_EQ(fieldChange(subtree, "{}"), "breaking field-removed x.a");
  EXPECT_EQ(fieldChange("{}", subtree), "note field-added x.a");
}

TEST(CompareCrds, ReachesIntoListItemsAndMapValues) {
  EXPECT_EQ(fieldChange("{'items': {'additionalProperties': {'type': 'string'}}}",
                        "{'items': {'additionalProperties': {'type': 'integer'}}}"),
            "breaking type-changed x[*].*");
}

TEST(CompareCrds, TellsAWiderTypeFromAnother) {
  const std::string intOrString =
      "{'x-kubernetes-int-or-string': true, 'anyOf': [{'type': 'integer'}, {'type': 'string'}]}";
  EXPECT_EQ(fieldChange("{'type': 'integer'}", "{'type': 'number'}"), "note type-changed x");
  EXPECT_EQ(fieldChange("{'type': 'integer'}", intOrString), "note type-changed x");
  EXPECT_EQ(fieldChange("{'type': 'number'}", "{'type': 'integer'}"), "breaking type-changed x");
  EXPECT_EQ(fieldChange(intOrString, "{'type': 'string'}"), "breaking type-changed x");
  EXPECT_EQ(fieldChange("{'type': 'object', 'properties': {'a': {}}}", "{'type': 'string', 'maxLength': 1}"),
            "breaking type-changed x");
}

TEST(CompareCrds, CountsANewRequirementOnlyWithoutADefault) {
  EXPECT_EQ(fieldChange("{'properties': {'a': {}}}", "{'properties': {'a': {}}, 'required': ['a']}"),
            "breaking required-added x.a");
  EXPECT_EQ(fieldChange("{}", "{'properties': {'a': {'default': 1}}, 'required': ['a']}"),
            "note field-added x.a, note required-added x.a");
  EXPECT_EQ(fieldChange("{'required': ['a']}", "{}"), "note required-removed x.a");
}

TEST(CompareCrds, IgnoresOrderAndSpelling) {
  EXPECT_EQ(
      fieldChange("{'required': ['a', 'b'], 'enum': [1, 2.0], 'oneOf': [{'minimum': 1}, {'maximum': 0}]}",
                  "{'required': ['b', 'a'], 'enum': [2, 1], 'oneOf': [{'maximum': 0}, {'minimum': 1}],"
                  " 'nullable': false, 'x-kubernetes-list-type': 'atomic'}"),
      "");
}

TEST(CompareCrds, TellsANarrowerEnumFromAWiderOne) {
  EXPECT_EQ(fieldChange("{}", "{'enum': ['a']}"), "breaking enum-added x");
  EXPECT_EQ(fieldChange("{'enum': ['a', 'b']}", "{'enum': ['a', 'c']}"), "breaking enum-narrowed x");
  EXPECT_EQ(fieldChange("{'enum': ['a']}", "{'enum': ['a', 'c']}"), "note enum-widened x");
  EXPECT_EQ(fieldChange("{'enum': ['a']}", "{}"), "note enum-widened x");
}

TEST(CompareCrds, KnowsWhichWayEachLimitTightens) {
  for (const std::string kind : {"imum", "Length", "Items", "Properties"}) {
    const auto limit = [&](const std::string& end, int value) { return Json{{end + kind, value}}.dump(); };
    EXPECT_EQ(fieldChange(limit("max", 5), limit("max", 4)), "breaking limit-tightened x") << kind;
    EXPECT_EQ(fieldChange(limit("min", 4), limit("min", 5)), "breaking limit-tightened x") << kind;
    EXPECT_EQ(fieldChange("{}", limit("max", 5)), "breaking limit-tightened x") << kind;
    EXPECT_EQ(fieldChange(limit("max", 4), limit("max", 5)), "note limit-relaxed x") << kind;
    EXPECT_EQ(fieldChange(limit("min", 4), "{}"), "note limit-relaxed x") << kind;
  }
  EXPECT_EQ(fieldChange("{'minimum': 1}", "{'minimum': 1, 'exclusiveMinimum': true}"),
            "breaking limit-tightened x");
  EXPECT_EQ(fieldChange("{}", "{'minLength': 0}"), "note limit-relaxed x");
  EXPECT_EQ(fieldFindings("{'maximum': 10}", "{'maximum': 5}").at(0).message, "maximum lowered from 10 to 5");
}

TEST(CompareCrds, JudgesPatternsFormatsAndFactors) {
  EXPECT_EQ(fieldChange("{'pattern': 'a'}", "{'pattern': 'b'}"), "breaking pattern-changed x");
  EXPECT_EQ(fieldChange("{'pattern': 'a'}", "{}"), "note pattern-changed x");
  EXPECT_EQ(fieldChange("{}", "{'format': 'date-time'}"), "breaking format-changed x");
  EXPECT_EQ(fieldChange("{}", "{'format': 'colour'}"), "note format-changed x");
  EXPECT_EQ(fieldChange("{}", "{'format': 'k8s-short-name'}"), "note format-changed x");
  EXPECT_EQ(fieldChange("{'multipleOf': 2}", "{'multipleOf': 4}"), "breaking multiple-of-changed x");
  EXPECT_EQ(fieldChange("{'multipleOf': 4}", "{'multipleOf': 2}"), "note multiple-of-changed x");
}

TEST(CompareCrds, JudgesNullsDefaultsAndListTypes) {
  const std::string keyed = "{'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ";
  EXPECT_EQ(fieldChange("{'nullable': true}", "{}"), "breaking nullable-removed x");
  EXPECT_EQ(fieldChange("{}", "{'nullable': true}"), "note nullable-added x");
  EXPECT_EQ(fieldChange("{'default': 1}", "{'default': 2}"), "breaking default-changed x");
  EXPECT_EQ(fieldChange("{}", "{'x-kubernetes-list-type': 'set'}"), "breaking list-type-changed x");
  EXPECT_EQ(fieldChange(keyed + "['a']}", "{}"), "breaking list-type-changed x");
  EXPECT_EQ(fieldChange(keyed + "['a', 'b']}", keyed + "['a']}"), "breaking list-keys-changed x");
  EXPECT_EQ(fieldChange(keyed + "['a']}", keyed + "['a', 'b']}"), "note list-keys-changed x");
}

TEST(CompareCrds, FollowsAValueBetweenFieldsMapsAndUnknownFields) {
  const std::string field = "{'properties': {'a': {'type': 'string'}}}";
  const std::string open = "{'x-kubernetes-preserve-unknown-fields': true}";
  const std::string strings = "{'additionalProperties': {'type': 'string'}}";
  EXPECT_EQ(fieldChange(field, open), "note unknown-fields-preserved, note field-removed x.a");
  EXPECT_EQ(fieldChange(field, strings), "note field-added x.*, note field-removed x.a");
  EXPECT_EQ(fieldChange(field, "{'additionalProperties': {'type': 'integer'}}"),
            "note field-added x.*, breaking field-removed x.a");
  EXPECT_EQ(fieldChange(open, field), "breaking unknown-fields-pruned, breaking field-added x.a");
  EXPECT_EQ(fieldChange(strings, field), "breaking field-removed x.*, note field-added x.a");
}

TEST(CompareCrds, WarnsOfANewDefaultThatAnEnclosingRuleCanSee) {
  EXPECT_EQ(fieldChange("{'maxProperties': 1}", "{'maxProperties': 1, 'properties': {'a': {'default': 1}}}"),
            "breaking field-added x.a");
}

TEST(CompareCrds, GetsThePolarityOfBranchesRight) {
  EXPECT_EQ(fieldChange("{'allOf': [{'maximum': 5}]}", "{'allOf': [{'maximum': 4}]}"),
            "breaking all-of-changed x");
  EXPECT_EQ(fieldChange("{'allOf': [{'maximum': 4}]}", "{'allOf': [{'maximum': 5}]}"),
            "note all-of-changed x");
  EXPECT_EQ(fieldChange("{'not': {'maximum': 5}}", "{'not': {'maximum': 4}}"), "note not-changed x");
  EXPECT_EQ(fieldChange("{'not': {'maximum': 4}}", "{'not': {'maximum': 5}}"), "breaking not-changed x");
  EXPECT_EQ(fieldChange("{'oneOf': [{'maximum': 4}]}", "{'oneOf': [{'maximum': 5}]}"),
            "breaking one-of-changed x");
  const std::string one = "{'anyOf': [{'required': ['a']}]}";
  const std::string two = "{'anyOf': [{'required': ['a']}, {'required': ['b']}]}";
  EXPECT_EQ(fieldChange(one, two), "note any-of-changed x");
  EXPECT_EQ(fieldChange(two, one), "breaking any-of-changed x");
}

TEST(CompareCrds, TellsANewCelRuleFromANewMessage) {
  const std::string rule = "{'x-kubernetes-validations': [{'rule': 'self > 0'}]}";
  EXPECT_EQ(fieldChange("{}", rule), "breaking cel-rule-changed x");
  EXPECT_EQ(fieldChange(rule, "{}"), "note cel-rule-removed x");
  EXPECT_EQ(fieldChange(rule, "{'x-kubernetes-validations': [{'rule': 'self > 0', 'message': 'too low'}]}"),
            "note cel-message-changed x");
}

TEST(CompareCrds, FoldsDescriptionsIntoOneNote) {
  const auto findings = fieldFindings("{'description': 'a', 'items': {}}", "{'items': {'description': 'b'}}");
  ASSERT_THAT(summaries(findings), ElementsAre("note description-changed"));
  EXPECT_EQ(findings[0].message, "2 descriptions changed");
  EXPECT_EQ(findings[0].version, "v1");
}

TEST(CompareCrds, ReportsWhatNoRuleKnows) {
  EXPECT_EQ(fieldChange("{}", "{'x-future': 1}"), "breaking unknown-change x");
  EXPECT_EQ(specChange("/future", "1"), "breaking unknown-change");
  EXPECT_EQ(specChange("/versions/0/subresources/future", "{}"), "breaking unknown-change");
}

TEST(CompareCrds, KnowsThatEveryResourceHasMetadata) {
  const std::string root = "/versions/0/schema/openAPIV3Schema";
  EXPECT_EQ(specChange(root + "/properties/metadata", "{'type': 'object'}"), "note field-added .metadata");
  EXPECT_EQ(specChange(root + "/properties/metadata",
                       "{'type': 'object', 'properties': {'name': {'maxLength': 5}}}"),
            "breaking field-added .metadata");
  EXPECT_EQ(specChange(root + "/maxProperties", "4"), "breaking limit-tightened .");
}

TEST(CompareCrds, JudgesTheSettingsAroundTheSchema) {
  EXPECT_EQ(specChange("/scope", "'Cluster'"), "breaking scope-changed");
  EXPECT_EQ(specChange("/names/plural", "'gadgets'"), "breaking names-changed");
  EXPECT_EQ(specChange("/names/shortNames", "['w']"), "note aliases-changed");
  EXPECT_EQ(specChange("/conversion/strategy", "'Webhook'"), "breaking conversion-changed");
  EXPECT_EQ(specChange("/conversion/webhook/clientConfig/caBundle", "'Cg=='"), "note webhook-changed");
  EXPECT_EQ(specChange("/versions/0/served", "false"), "breaking version-unserved");
  EXPECT_EQ(specChange("/versions/0/deprecated", "true"), "note deprecation-changed");
  EXPECT_EQ(specChange("/versions/0/additionalPrinterColumns", "[{'name': 'Age'}]"),
            "note printer-columns-changed");
  EXPECT_EQ(specChange("/versions/0/subresources/status", "{}"), "breaking subresources-changed");
}

TEST(CompareCrds, ReportsTheEndOfLegacyPreservationOnce) {
  const Json pruning = crdWithFields(json("{'x': {'type': 'object'}}"));
  Json legacy = pruning;
  legacy["spec"]["preserveUnknownFields"] = true;
  const auto findings = compareCrds(legacy, pruning);
  ASSERT_THAT(summaries(findings), ElementsAre("breaking unknown-fields-pruned ."));
  EXPECT_THAT(findings[0].message, HasSubstr("preserveUnknownFields"));
}

}  // namespace
}  // namespace crdsync::test
