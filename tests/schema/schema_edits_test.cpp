#include <gmock/gmock.h>

#include "crds.h"
#include "generator.h"
#include "schema/edit/fences.h"
#include "schema/edit/schema_edits.h"
#include "schema/edit/switching.h"
#include "schema/edit/versions.h"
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

/// v1 with the schema `before` retires in favour of v2.
Json switchingFrom(const Json& before, const Json& after, const std::set<std::string>& accepted = {}) {
  Json proposed = crdWithRoot(after);
  proposed["spec"]["versions"][0]["name"] = "v2";
  Json crd = schema::withRetiringVersions(proposed, crdWithRoot(before), accepted);
  EXPECT_EQ(schema::withRetiringVersions(proposed, crd, accepted), crd) << "a resumed change would differ";
  return crd;
}

bool servesV1(const Json& crd) { return schema::Crd::outline(crd).serves("v1"); }

TEST(SchemaEdits, ARetiringVersionTakesNoValueThatTheStorageVersionDrops) {
  Generator generator(setting("CRDSYNC_SEED", 1));
  std::vector<Json> crds;
  std::size_t refused = 0;
  std::size_t kept = 0;
  std::size_t unserved = 0;
  for (int round = 0; round < 300 && !testing::Test::HasFailure(); ++round) {
    const Json before = objectWith({{"spec", generator.objectSchema()}});
    const Json after =
        objectWith({{"spec", round % 2 == 0 ? generator.objectSchema()
                                            : generator.edited(before["properties"]["spec"])}});
    const Json& crd = crds.emplace_back(switchingFrom(before, after));
    EXPECT_THAT(schema::withoutWriteGuards(crd).dump(), testing::Not(testing::HasSubstr("being retired")));
    if (!servesV1(crd)) {
      ++unserved;
      continue;
    }
    const Json& retiring = schema::schemaNamed(crd, "v1");
    const Json& storage = schema::schemaNamed(crd, "v2");
    SCOPED_TRACE(before.dump() + "\n" + after.dump() + "\n" + retiring.dump() + "\n" + storage.dump());
    for (int count = 0; count < 10; ++count) {
      const auto next = admittedBy(after, widget("w", generator.valueFor(after["properties"]["spec"])));
      EXPECT_TRUE(!next.failures.empty() || admittedBy(retiring, next.object).losses.empty()) << next.object;

      const Json sent = widget("w", generator.valueFor(before["properties"]["spec"]));
      const auto old = admittedBy(before, sent);
      const auto written = admittedBy(retiring, old.object);
      if (!old.failures.empty()) continue;
      if (!written.failures.empty()) {
        ++refused;
        continue;
      }
      const auto stored = admittedBy(storage, written.object);
      for (const schema::Harm& loss : stored.losses)
        EXPECT_EQ(valueAt(old.object, loss.location), nullptr)
            << loss.location.text() << " of " << old.object;
      if (admittedBy(after, written.object).losses.size() > stored.losses.size()) ++kept;
    }
  }
  EXPECT_GT(refused, 50);
  EXPECT_GT(kept, 10);
  EXPECT_GT(unserved, 0);
  expectAcceptedByTheServer(crds);
}

TEST(SchemaEdits, ARetiringVersionIsNotServedIfItsDefaultWouldBeDropped) {
  const Json after = objectWith({{"spec", objectWith(json("{'a': {'type': 'string'}}"))}});
  Json own = after;
  own["properties"]["spec"]["properties"]["b"] = {{"type", "string"}};
  EXPECT_TRUE(servesV1(switchingFrom(own, after)));
  Json inherited = own;
  own["properties"]["spec"]["properties"]["b"]["default"] = "x";
  inherited["properties"]["spec"]["default"] = {{"b", "x"}};
  for (const Json& before : {own, inherited}) {
    EXPECT_FALSE(servesV1(switchingFrom(before, after)));
    EXPECT_EQ(schema::schemaNamed(switchingFrom(before, after), "v1"), before);
    EXPECT_TRUE(servesV1(switchingFrom(before, after, {".spec.b"})));
  }
}

TEST(SchemaEdits, ARootWithoutATypeCanBeWidenedToAndMadeReadOnly) {
  Json untyped = {{schema::kPreserves, true}};
  Json wide = objectWith({{"spec", objectWith(json("{'a': {'type': 'string'}}"))}});
  schema::keepValuesOf(wide, untyped);
  EXPECT_EQ(admittedBy(wide, widget("w", {{"b", 1}})).losses.size(), 0);
  EXPECT_FALSE(wide.contains("nullable"));
  schema::makeReadOnly(untyped, schema::ReadOnly::WhileRevealed);
  expectAcceptedByTheServer({crdWithRoot(wide), crdWithRoot(untyped)});
  schema::makeWritable(untyped);
  EXPECT_FALSE(untyped.contains(schema::kCelRules));
}

TEST(SchemaEdits, ARetiringVersionLeavesTheRulesOfTheNewOneAndAcceptedLossesAlone) {
  const Json typed = objectWith({{"spec", objectWith(json("{'a': {'type': 'string', 'default': 'x'}}"))}});
  const Json open =
      objectWith({{"spec", json("{'type': 'object', 'x-kubernetes-preserve-unknown-fields': true}")}});
  Json keeping = typed;
  keeping["properties"]["spec"][schema::kPreserves] = true;
  EXPECT_EQ(schema::schemaNamed(switchingFrom(open, typed), "v2"), keeping);
  EXPECT_EQ(schema::schemaNamed(switchingFrom(open, typed, {".spec"}), "v2"), typed);

  Json wider = typed;
  wider["properties"]["spec"]["properties"]["kind"] = {{"type", "string"}};
  const Json object = widget("w", {{"kind", "large"}});
  EXPECT_EQ(schema::schemaNamed(switchingFrom(wider, typed), "v2"), typed);
  EXPECT_EQ(admittedBy(schema::schemaNamed(switchingFrom(wider, typed), "v1"), object).failures.size(), 1);
  EXPECT_EQ(schema::schemaNamed(switchingFrom(wider, typed, {".spec.kind"}), "v1"), wider);
}

TEST(SchemaEdits, ARetiringVersionTakesTypesInSetsAndBelowAnAcceptedObject) {
  const auto withSetOf = [](const char* items) {
    Json set = json("{'type': 'array', 'x-kubernetes-list-type': 'set'}");
    set["items"] = json(items);
    return objectWith({{"spec", objectWith({{"a", set}})}});
  };
  const Json anySet = withSetOf("{'x-kubernetes-preserve-unknown-fields': true}");
  const Json strings = withSetOf("{'type': 'string'}");
  const Json schemaless = json("{'type': 'object', 'x-kubernetes-preserve-unknown-fields': true}");
  const std::vector<Json> crds = {
      switchingFrom(anySet, strings), switchingFrom(schemaless, strings, {".spec"}),
      switchingFrom(anySet, withSetOf("{'type': 'object', 'x-kubernetes-map-type': 'atomic'}"))};
  const Json object = widget("w", json("{'a': [{'b': 1}]}"));
  EXPECT_EQ(admittedBy(schema::schemaNamed(crds[0], "v1"), object).failures.size(), 1);
  EXPECT_EQ(admittedBy(schema::schemaNamed(crds[1], "v1"), object).failures.size(), 1);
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
