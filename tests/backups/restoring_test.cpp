#include "support/backup_test.h"
#include "support/webhook_server.h"

namespace crdsync::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

class Restoring : public BackupTest {};

TEST_F(Restoring, WaitsForTheRevertAndLeavesLaterEdits) {
  const Json id = json("{'id': {'type': 'string'}, 'phase': {'type': 'string'}}");
  const Json wide = crdWith({withStatus(versionOf("v1", true, defaultProperties()), id)});
  const Json narrow = crdWith({withStatus(versionOf("v1", true, sizeOnly()), {{"phase", id["phase"]}})});
  const Json red = widget("red", {{"color", "crimson"}});
  const Json gone = widget("gone", {{"color", "grey"}});
  install({wide});
  for (const Json& object : {blue, red, gone}) create(object);
  setStatus(blue, {{"id", "vol-1"}, {"phase", "old"}});
  const std::string name = backupOf(applying({narrow}, plus(accepting(), accepting(".status.id"))));
  patch(blue, {{"spec", {{"size", 7}}}});
  setStatus(blue, {{"phase", "new"}});
  remove(gone);

  takeWrites();
  const Result early = restore(name);
  EXPECT_THAT(early, exitsWith(2));
  EXPECT_THAT(early.err, HasSubstr("Revert"));
  EXPECT_THAT(takeWrites(), IsEmpty());

  install({wide});
  createWhole(widget("red", {{"color", "scarlet"}}));
  takeWrites();
  const Result shown = restore(name, {"--dry-run"});
  EXPECT_THAT(shown, exitsWith(1));
  EXPECT_EQ(shown.message(crdName), "would restore 1 of 3 objects");
  EXPECT_THAT(takeWrites(), IsEmpty());

  const Result result = restore(name);
  EXPECT_THAT(result, exitsWith(0));
  EXPECT_EQ(live(blue)["spec"], Json({{"color", "navy"}, {"size", 7}}));
  EXPECT_EQ(live(blue)["status"], Json({{"id", "vol-1"}, {"phase", "new"}}));
  EXPECT_EQ(live(red)["spec"]["color"], "scarlet");
  EXPECT_EQ(result.message("red"), "conflict: .spec.color was edited since the backup");
  EXPECT_EQ(result.message("gone"), "it was deleted or replaced since the backup");
  EXPECT_THAT(early.everything() + shown.everything() + result.everything(),
              Not(testing::ContainsRegex("navy|crimson|scarlet|vol-1")));
  takeWrites();
  EXPECT_EQ(restore(name).action(crdName), "unchanged");
  EXPECT_THAT(takeWrites(), IsEmpty());
}

TEST_F(Restoring, ReplacesADefaultButNoChosenValueAndKnowsNullsAndMovedItems) {
  const Json narrow = json(
      "{'ports': {'type': 'array', 'items': {'type': 'object', 'properties': {'name': {'type': "
      "'string'}}}}}");
  Json wide = narrow;
  wide["ports"]["items"]["properties"]["note"] = json("{'type': 'string', 'nullable': true}");
  wide["color"] = json("{'type': 'string', 'default': 'grey'}");
  install({widgetCrd(wide)});
  blue["spec"] =
      json("{'color': 'navy', 'ports': [{'name': 'a', 'note': 'first'}, {'name': 'b', 'note': null}]}");
  const Json red = widget("red", {{"color", "crimson"}});
  create(blue);
  create(red);
  const std::string name =
      backupOf(applying({widgetCrd(narrow)}, plus(accepting(), accepting(".spec.ports[*].note"))));
  patch(blue, json("{'spec': {'ports': [{'name': 'c'}, {'name': 'b'}, {'name': 'a'}]}}"));
  storedAfterAWrite(red);
  install({widgetCrd(wide)});
  createWhole(widget("red", {{"color", "grey"}}), "painter");

  EXPECT_THAT(restore(name), exitsWith(0));
  EXPECT_EQ(live(blue)["spec"], json("{'color': 'navy', 'ports': [{'name': 'c'}, {'name': 'b', 'note': "
                                     "null}, {'name': 'a', 'note': 'first'}]}"));
  EXPECT_EQ(live(red)["spec"]["color"], "grey");
}

TEST_F(Restoring, GivesAListItemOnlyItsOwnValues) {
  const auto crdOf = [&](const std::string& more) {
    const Json plain = json(
        "{'type': 'array', 'items': {'type': 'object', 'required': ['name'], 'properties': {'name': {'type': "
        "'string'}, 'note': {'type': 'string'}" +
        more + "}}}");
    Json keyed = plain;
    keyed.update(json("{'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['name']}"));
    return widgetCrd({{"keyed", keyed}, {"plain", plain}});
  };
  const Json wide = crdOf(", 'role': {'type': 'string'}");
  const Json before = json("[{'name': 'first', 'role': 'admin'}, {'name': 'second', 'role': 'view'}]");
  const Json object = widget("blue", {{"keyed", before}, {"plain", before}});
  install({wide});
  create(object);
  const std::string name = backupOf(
      applying({crdOf("")}, plus(accepting(".spec.keyed[*].role"), accepting(".spec.plain[*].role"))));
  const Json after = json("[{'name': 'second', 'note': 'edited'}, {'name': 'third'}]");
  patch(object, {{"spec", {{"keyed", after}, {"plain", after}}}});
  install({wide});
  EXPECT_THAT(restore(name).message("blue"), HasSubstr("conflict"));
  for (const char* list : {"keyed", "plain"})
    EXPECT_EQ(live(object)["spec"][list],
              json("[{'name': 'second', 'note': 'edited', 'role': 'view'}, {'name': 'third'}]"));
}

TEST_F(Restoring, LeavesADefaultThatTheSameManagerHasAppliedSince) {
  const Json wide = withProperty("color", json("{'type': 'string', 'default': 'grey'}"));
  install({wide});
  create(blue);
  const std::string name = loseTheColor();
  install({wide});
  createWhole(widget("blue", {{"color", "grey"}, {"size", 2}}));
  EXPECT_EQ(restore(name).message("blue"), "conflict: .spec.color was edited since the backup");
  EXPECT_EQ(live(blue)["spec"]["color"], "grey");
}

TEST_F(Restoring, AddsTheItemsOfOthersToAListThatGitHasPutBack) {
  const Json wide = withProperty(
      "tags", json("{'type': 'array', 'items': {'type': 'string'}, 'x-kubernetes-list-type': 'set'}"));
  const Json ours = widget("blue", json("{'size': 1, 'tags': ['ours']}"));
  install({wide, ours});
  applyAs("other", widget("blue", json("{'tags': ['theirs']}")));
  const std::string name =
      backupOf(applying({widgetCrd(), widget("blue", {{"size", 1}})}, accepting(".spec.tags")));
  ASSERT_FALSE(storedAfterAWrite(blue)["spec"].contains("tags"));
  install({wide, ours});
  EXPECT_THAT(restore(name), exitsWith(0));
  EXPECT_EQ(live(blue)["spec"]["tags"], json("['ours', 'theirs']"));
}

TEST_F(Restoring, PutsBackTheKeysThatAnAtomicMapLost) {
  const auto crdOf = [&](const std::string& type) {
    return widgetCrd(
        {{"notes",
          json("{'type': 'object', 'additionalProperties': {'type': 'string'}, 'x-kubernetes-map-type': '" +
               type + "'}")}});
  };
  install({crdOf("granular")});
  applyAs("one", widget("blue", json("{'notes': {'a': '1'}}")));
  applyAs("other", widget("blue", json("{'notes': {'b': '2'}}")));
  const std::string name = backupOf(applying({crdOf("atomic")}, accepting(".spec.notes")));
  patch(blue, json("{'spec': {'notes': {'b': null}}}"));
  install({crdOf("granular")});
  EXPECT_THAT(restore(name), exitsWith(0));
  EXPECT_EQ(live(blue)["spec"]["notes"], json("{'a': '1', 'b': '2'}"));
}

TEST_F(Restoring, PutsBackTheItemsOfOthersThatAnAtomicListLost) {
  const auto crdOf = [&](const std::string& type) {
    return widgetCrd(
        {{"tags",
          json("{'type': 'array', 'items': {'type': 'string'}, 'x-kubernetes-list-type': '" + type + "'}")}});
  };
  install({crdOf("set")});
  applyAs("one", widget("blue", json("{'tags': ['given-up']}")));
  applyAs("other", widget("blue", json("{'tags': ['theirs']}")));
  const std::string name = backupOf(applying({crdOf("atomic")}, accepting(".spec.tags")));
  ASSERT_EQ(applyAs("one", widget("blue", json("{'tags': ['new']}")))["spec"]["tags"], json("['new']"));
  install({crdOf("set")});
  patch(blue, json("{'spec': {'tags': ['new', 'later']}}"), "other");
  EXPECT_THAT(restore(name), exitsWith(0));
  EXPECT_EQ(live(blue)["spec"]["tags"], json("['new', 'later', 'theirs']"));
}

TEST_F(Restoring, TakesOutAnAcceptedDefaultUnlessSomebodyHasChosenIt) {
  if (plane.minor() < 30) GTEST_SKIP() << "only ratcheting lets the invalid default be stored";
  const auto crdOf = [&](const Json& size) {
    Json crd = withProperty("size", size);
    crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]
       ["x-kubernetes-validations"] = json("[{'rule': '!has(self.size) || self.size > 0'}]");
    return crd;
  };
  const Json plain = widget("blue", {{"color", "navy"}});
  const Json chosen = widget("chosen", {{"color", "teal"}});
  const Json before = crdOf({{"type", "integer"}});
  install({before});
  for (const Json& object : {plain, chosen}) create(object);
  const std::string name =
      backupOf(applying({crdOf({{"type", "integer"}, {"default", 0}})}, accepting(".spec")));
  ASSERT_EQ(storedAfterAWrite(plain)["spec"]["size"], 0);
  applyAs("owner", widget("chosen", {{"size", 0}}));
  EXPECT_THAT(restore(name).err, HasSubstr("gives .spec.size a default"));
  install({before}, accepting(".spec"));
  EXPECT_THAT(restore(name), exitsWith(0));
  EXPECT_EQ(live(plain)["spec"], plain["spec"]);
  EXPECT_EQ(live(chosen)["spec"]["size"], 0);
}

TEST_F(Restoring, NamesTheRuleThatKeepsASavedValueOut) {
  installWithBlue();
  const std::string name = loseTheColor();
  install({withProperty("color", json("{'type': 'string', 'maxLength': 3}"))});
  const Result refused = restore(name);
  EXPECT_THAT(refused, exitsWith(2));
  EXPECT_THAT(refused.message("blue"), HasSubstr("invalid at spec.color. Relax"));
  EXPECT_THAT(refused.everything(), testing::Not(HasSubstr("navy")));
}

TEST_F(Restoring, HasTheValueThatAnAcceptedCelRuleRefused) {
  installWithBlue();
  const Json ruled =
      withProperty("size", json("{'type': 'integer', 'x-kubernetes-validations': [{'rule': 'self > 5'}]}"));
  const std::string name = backupOf(applying({ruled}, accepting(".spec.size")));
  patch(blue, {{"spec", {{"size", 6}}}});
  install({widgetCrd()});
  EXPECT_THAT(restore(name, {"--overwrite"}), exitsWith(0));
  EXPECT_EQ(live(blue)["spec"], blue["spec"]);
}

TEST_F(Restoring, OverwritesAValueThatHadToBeReplacedOnlyWhenAsked) {
  installWithBlue();
  const std::string name =
      backupOf(applying({withProperty("color", json("{'type': 'string', 'maxLength': 3}"))}, accepting()));
  patch(blue, {{"spec", {{"color", "nvy"}}}});
  EXPECT_THAT(restore(name, {"--overwrite"}), exitsWith(2));
  install({widgetCrd()});
  EXPECT_THAT(restore(name).message("blue"), HasSubstr("conflict"));
  EXPECT_EQ(live(blue)["spec"]["color"], "nvy");
  EXPECT_THAT(restore(name, {"--overwrite"}), exitsWith(0));
  EXPECT_EQ(live(blue)["spec"], blue["spec"]);
}

TEST_F(Restoring, RefusesWhileTheWebhookWouldSpoilTheValuesAgain) {
  const WebhookServer webhook(plane);
  installWithBlue();
  const std::vector<Json> versions = {versionOf("v1", false, defaultProperties()),
                                      versionOf("v2", true, defaultProperties())};
  const std::string name = backupOf(applying({converting(versions, webhook.url("/cut"))}, accepting()));
  ASSERT_NE(storedAfterAWrite(blue)["spec"], blue["spec"]);
  EXPECT_THAT(restore(name),
              AllOf(exitsWith(2), testing::Field(&Result::err, HasSubstr("webhook drops or changes them"))));
  install({converting(versions, webhook.url("/same"))});
  EXPECT_THAT(restore(name), exitsWith(0));
  EXPECT_EQ(stored()["spec"], blue["spec"]);
}

TEST_F(Restoring, AddsTheItemsThatAWebhookCutOffToAListThatWasEditedSince) {
  const WebhookServer webhook(plane);
  const Json tags =
      json("{'tags': {'type': 'array', 'items': {'type': 'string'}, 'x-kubernetes-list-type': 'set'}}");
  install({widgetCrd(tags)});
  create(widget("blue", json("{'tags': ['given-up', 'cut-off']}")));
  const std::vector<Json> versions = {versionOf("v1", false, tags), versionOf("v2", true, tags)};
  const std::string name =
      backupOf(applying({converting(versions, webhook.url("/first-tag"))}, accepting(".spec.tags")));
  ASSERT_EQ(storedAfterAWrite(blue)["spec"]["tags"], json("['given-up']"));
  install({converting(versions, webhook.url("/same"))});
  ASSERT_TRUE(eventually(
      [&] { return patch(blue, json("{'spec': {'tags': ['new', 'newer']}}"))["spec"]["tags"].size() == 2; }));
  EXPECT_THAT(restore(name), exitsWith(0));
  EXPECT_EQ(live(blue)["spec"]["tags"], json("['new', 'newer', 'cut-off']"));
}

TEST_F(Restoring, PutsBackWhatAMovedWebhookChangedInReadsAndInWrites) {
  const WebhookServer webhook(plane);
  const std::vector<Json> versions = {versionOf("v1", true, defaultProperties()),
                                      versionOf("v2", false, defaultProperties())};
  install({converting(versions, webhook.url("/same"))});
  createWhole(blue);
  const std::string name =
      backupOf(applying({converting(versions, webhook.url("/zero"))}, accepting(".spec.size")));
  ASSERT_EQ(storedAfterAWrite(widget("blue", {}, "v2"))["spec"]["size"], 0);
  install({converting(versions, webhook.url("/same"))});
  EXPECT_THAT(restore(name).out, testing::Not(HasSubstr("conflict")));
  EXPECT_EQ(live(blue)["spec"], blue["spec"]);
}

TEST_F(Restoring, WritesNothingFromADamagedBackupOrOneInALaterFormat) {
  installWithBlue();
  const std::vector<std::string> folder = {"--backup-dir", scratch.path() / "kept"};
  const std::string name = loseTheColor(folder);
  install({widgetCrd()});
  for (const auto& piece : std::filesystem::directory_iterator(scratch.path() / "kept" / name)) {
    const std::string file = piece.path().filename();
    if (file.starts_with("attempt-")) continue;
    const std::string sound = readFile(piece.path());
    const bool isIndex = file.starts_with("index-");
    writeFile(piece.path(), isIndex ? replaceAll(sound, "\"format\":1", "\"format\":2") : gzip("{}\n"));
    EXPECT_THAT(restore(name, folder).err, HasSubstr(isIndex ? "needs a later crdsync" : "is damaged"));
    writeFile(piece.path(), sound);
  }
  EXPECT_FALSE(stored()["spec"].contains("color"));
  EXPECT_THAT(restore(name, folder), exitsWith(0));
}

TEST_F(Restoring, OpensTheFrozenSamplesOfFormat1) {
  const std::vector<std::string> folder = {"--backup-dir", sourceDir() / "tests/data/backups-format-1"};
  const Json listed = backups(folder);
  ASSERT_EQ(listed.size(), 2);
  EXPECT_EQ(listed[0]["reason"], "confirmed deletion of the CRD");
  EXPECT_EQ(listed[1]["reason"], "accepted .spec.color");
  const Json sample = json(
      "{'apiVersion': 'frozen.example.com/v1', 'kind': 'Widget', 'metadata': {'name': 'blue', 'namespace': "
      "'default'}}");
  EXPECT_THAT(restore(stringAt(listed[0], "name"), folder), exitsWith(0));
  EXPECT_EQ(live(sample)["spec"], Json({{"size", 2}}));
  // The object has another UID by now.
  EXPECT_THAT(restore(stringAt(listed[1], "name"), plus(folder, {"--overwrite"})), exitsWith(0));
  EXPECT_EQ(live(sample)["spec"], Json({{"color", "navy"}, {"size", 2}}));
}

TEST_F(Restoring, LeavesAHarmlessNewDefaultAndTakesOutOneThatAnotherVersionRefuses) {
  const auto crdOf = [&](const Json& properties) {
    Json v2 = versionOf("v2", false,
                        json("{'color': {'type': 'string'}, 'bad': {'type': 'string'}, 'good': {'type': "
                             "'string'}, 'size': {'type': 'integer'}}"));
    v2["schema"]["openAPIV3Schema"]["x-kubernetes-validations"] = json("[{'rule': '!has(self.spec.bad)'}]");
    Json all = v2["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"];
    all.merge_patch(properties);
    return crdWith({versionOf("v1", true, all), v2});
  };
  install({crdOf(Json::object())});
  create(blue);
  const std::string name = backupOf(
      applying({crdOf(json("{'bad': {'default': 'x'}, 'good': {'default': 'y'}}"))}, accepting(".")));
  ASSERT_EQ(storedAfterAWrite(blue)["spec"]["bad"], "x");
  install({crdOf(json("{'good': {'default': 'y'}}"))}, accepting("."));
  EXPECT_THAT(restore(name), exitsWith(0));
  EXPECT_EQ(stored()["spec"], json("{'color': 'navy', 'size': 1, 'good': 'y'}"));
}

TEST_F(Restoring, TakesTwoBackupsOfOneListInEitherOrder) {
  const auto crdOf = [&](const std::vector<std::string>& fields) {
    Json item = {{"type", "object"}};
    for (const std::string& field : fields) item["properties"][field] = {{"type", "string"}};
    return widgetCrd({{"list", {{"type", "array"}, {"items", item}}}});
  };
  const Json object = widget("blue", json("{'list': [{'name': 'x', 'a': '1', 'b': '2'}]}"));
  install({crdOf({"name", "a", "b"})});
  create(object);
  const std::string older = backupOf(applying({crdOf({"name", "b"})}, accepting(".spec.list[*].a")));
  const std::string newer = backupOf(applying({crdOf({"name"})}, accepting(".spec.list[*].b")));
  storedAfterAWrite(object);
  install({crdOf({"name", "a", "b"})});
  for (const std::string& name : {older, newer}) EXPECT_THAT(restore(name), exitsWith(0));
  EXPECT_EQ(stored()["spec"], object["spec"]);
}

}  // namespace
}  // namespace crdsync::test
