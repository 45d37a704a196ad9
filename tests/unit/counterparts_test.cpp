#include "upgrade/counterparts.h"

#include <gmock/gmock.h>

#include "core/text.h"

namespace crdsync::upgrade {
namespace {

class MovedClaims : public testing::Test {
 protected:
  /// From one spec to the other. Null is a refusal.
  using Webhook = std::function<Json(Json spec)>;

  static Json parse(const std::string& text) { return Json::parse(replaceAll(text, "'", "\"")); }

  /// The field set of the spec afterwards.
  Json claimsAfter(const Webhook& webhook, const std::string& spec, const std::string& owned,
                   InDoubt inDoubt = InDoubt::KeepOldName) {
    const auto convert = [&](const Json& object) -> std::optional<Json> {
      const Json converted = webhook(at(object, "spec"));
      if (converted.is_null()) return std::nullopt;
      return Json{{"spec", converted}};
    };
    schema::Patterns patterns;
    const schema::Node root(description, patterns);
    const Json written = {{"spec", parse(spec)}};
    const Json goal = {{"spec", webhook(parse(spec))}};
    Json fields = {{"f:spec", parse(owned)}};
    shown = moveClaims(fields, {written, root, goal, root, convert}, inDoubt);
    return at(fields, "f:spec");
  }

  static Json asUnion(Json spec) {
    if (!spec.contains("tag")) return Json::object();
    const std::string tag = stringAt(spec, "tag");
    spec.erase("tag");
    return {{tag, spec}};
  }
  /// The name becomes the title, and the id becomes the name.
  static Json shiftNames(const Json& spec) {
    Json shifted = Json::object();
    for (const auto& [key, value] : spec.items()) shifted[key == "name" ? "title" : "name"] = value;
    return shifted;
  }

  Json description = Json::object();
  bool shown = false;
};

TEST_F(MovedClaims, OfATagTakeNoOtherValueOfItsUnion) {
  const std::string spec = "{'tag': 's3', 'region': 'eu', 'bucket': 'b'}";
  EXPECT_EQ(claimsAfter(asUnion, spec, "{'f:tag': {}, 'f:region': {}}")["f:s3"],
            parse("{'.': {}, 'f:region': {}}"));
  EXPECT_FALSE(claimsAfter(asUnion, "{'tag': 's3', 'bucket': 'b'}", "{'f:tag': {}}").contains("f:s3"));
}

TEST_F(MovedClaims, FollowTheirValueThoughAnotherManagerOwnsTheTag) {
  EXPECT_EQ(claimsAfter(asUnion, "{'tag': 's3', 'bucket': 'b'}", "{'f:bucket': {}}")["f:s3"],
            parse("{'.': {}, 'f:bucket': {}}"));
}

TEST_F(MovedClaims, TakeNoValueThatTheWebhookRequires) {
  const auto strict = [](const Json& spec) {
    return spec.contains("tag") && !spec.contains("bucket") ? Json() : asUnion(spec);
  };
  EXPECT_FALSE(claimsAfter(strict, "{'tag': 's3', 'bucket': 'b'}", "{'f:tag': {}}").contains("f:s3"));
  EXPECT_TRUE(shown);
}

TEST_F(MovedClaims, TakeNoValueThatStaysInPlaceBesideASwitch) {
  const auto switched = [](Json spec) { return spec.erase("on") > 0 ? spec : Json::object(); };
  EXPECT_EQ(claimsAfter(switched, "{'on': true, 'key': 'k'}", "{'f:on': {}}"), parse("{'f:on': {}}"));
}

TEST_F(MovedClaims, GiveUpANameThatAnotherValueTakes) {
  for (const char* spec : {"{'name': 'shop', 'id': 'generated'}", "{'name': 'same', 'id': 'same'}"})
    EXPECT_EQ(claimsAfter(shiftNames, spec, "{'f:name': {}}"), parse("{'f:title': {}}")) << spec;
}

TEST_F(MovedClaims, GiveUpANameThatAGroupOfOtherValuesTakes) {
  const auto grouping = [](const Json& spec) {
    Json shifted = shiftNames(spec);
    if (shifted.contains("name")) shifted["name"] = {{"id", shifted["name"]}};
    return shifted;
  };
  EXPECT_EQ(claimsAfter(grouping, "{'name': 'shop', 'id': 'i'}", "{'f:name': {}}"), parse("{'f:title': {}}"));
}

TEST_F(MovedClaims, AreInDoubtAboutAValueMadeOfTwo) {
  const auto joining = [](const Json& spec) {
    return Json{{"url", stringAt(spec, "host") + ":" + stringAt(spec, "port")}};
  };
  EXPECT_FALSE(claimsAfter(joining, "{'host': 'h', 'port': 'p'}", "{'f:host': {}}").contains("f:url"));
  EXPECT_FALSE(shown);
}

TEST_F(MovedClaims, AreInDoubtAboutAValueThatTheWebhookHasAFallbackFor) {
  const auto fallingBack = [](const Json& spec) { return Json{{"new", spec.value("old", "usual")}}; };
  claimsAfter(fallingBack, "{'old': 'usual'}", "{'f:old': {}}");
  EXPECT_FALSE(shown);
  claimsAfter(fallingBack, "{'old': 'other'}", "{'f:old': {}}");
  EXPECT_TRUE(shown);
}

TEST_F(MovedClaims, TakeNoValueThatAStashRestores) {
  const auto convert = [](const Json& object) -> std::optional<Json> {
    Json spec = Json::object();
    if (at(object, "spec").contains("bucket")) {
      spec["storage"]["bucket"] = at(object, "spec", "bucket");
      if (at(object, "metadata", "annotations").contains("stash")) spec["storage"]["key"] = "k";
    }
    return Json{{"spec", spec}};
  };
  schema::Patterns patterns;
  const schema::Node root(description, patterns);
  const Json written = parse("{'metadata': {'annotations': {'stash': 'k'}}, 'spec': {'bucket': 'b'}}");
  const Json goal = parse("{'spec': {'storage': {'bucket': 'b', 'key': 'k'}}}");
  Json fields = parse("{'f:spec': {'f:bucket': {}}}");
  moveClaims(fields, {written, root, goal, root, convert}, InDoubt::DropOldName);
  EXPECT_EQ(fields["f:spec"]["f:storage"], parse("{'.': {}, 'f:bucket': {}}"));
}

TEST_F(MovedClaims, OfAMapsEntryAndOfAnItemStandForEachOther) {
  description = parse(
      "{'properties': {'spec': {'properties': {'list': {'x-kubernetes-list-type': 'map',"
      " 'x-kubernetes-list-map-keys': ['key'], 'items': {'type': 'object'}}}}}}");
  const auto toList = [](const Json& spec) {
    Json list = Json::array();
    for (const auto& [key, entry] : membersOf(at(spec, "map"))) {
      list.push_back(entry);
      list.back()["key"] = key;
    }
    return Json{{"list", list}};
  };
  const auto toMap = [](const Json& spec) {
    Json map = Json::object();
    for (const Json& item : at(spec, "list")) map[stringAt(item, "key")] = Json::object();
    return Json{{"map", map}};
  };
  EXPECT_EQ(claimsAfter(toList, "{'map': {'a': {'x': 1, 'y': 2}}}",
                        "{'f:map': {'f:a': {'.': {}, 'f:y': {}}}}")["f:list"],
            parse(R"({'k:{\'key\':\'a\'}': {'.': {}, 'f:key': {}, 'f:y': {}}})"));
  EXPECT_TRUE(claimsAfter(toMap, "{'list': [{'key': 'a'}]}",
                          R"({'f:list': {'k:{\'key\':\'a\'}': {'.': {}, 'f:key': {}}}})")["f:map"]
                  .contains("f:a"));
}

TEST_F(MovedClaims, AreInDoubtAboutAnOldNameIfTheWebhookShowsNothing) {
  const auto strict = [](const Json& spec) { return spec.contains("name") ? shiftNames(spec) : Json(); };
  const std::string spec = "{'name': 'shop', 'id': 'i'}";
  EXPECT_EQ(claimsAfter(strict, spec, "{'f:name': {}}", InDoubt::KeepOldName), parse("{'f:name': {}}"));
  EXPECT_EQ(claimsAfter(strict, spec, "{'f:name': {}}", InDoubt::DropOldName), nullptr);
  EXPECT_FALSE(shown);
}

TEST_F(MovedClaims, StayInTheItemOfAnotherManager) {
  description = parse(
      "{'properties': {'spec': {'properties': {'parts': {'x-kubernetes-list-type': 'map',"
      " 'x-kubernetes-list-map-keys': ['key'], 'items': {'type': 'object'}}}}}}");
  const auto renaming = [](Json spec) {
    if (spec.contains("old")) spec["new"] = spec["old"];
    spec.erase("old");
    return spec;
  };
  const std::string inItem = R"({'k:{\'key\':\'a\'}': {'f:size': {}}})";
  EXPECT_EQ(claimsAfter(renaming, "{'old': 'a', 'parts': [{'key': 'a', 'size': 1}]}",
                        "{'f:old': {}, 'f:parts': " + inItem + "}"),
            parse("{'f:old': {}, 'f:new': {}, 'f:parts': " + inItem + "}"));
}

}  // namespace
}  // namespace crdsync::upgrade
