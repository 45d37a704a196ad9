#include <fmt/format.h>
#include <gmock/gmock.h>

#include <regex>
#include <set>

#include "cel_generator.h"
#include "core/text.h"
#include "crds.h"
#include "server.h"
#include "support/api_client.h"
#include "support/control_plane.h"
#include "support/environment.h"

namespace crdsync::test {
namespace {

constexpr std::size_t kRulesPerCrd = 50;
constexpr std::size_t kObjectsPerCrd = 4;
constexpr std::size_t kCrdsPerRound = 10;

/// The ways from .spec to a record. Each pairs values with their earlier form in its own way.
constexpr std::array kPlaces = {"field", "keyed", "listed", "mapped"};

Json specSchema() {
  const Json record = CelGenerator::recordSchema();
  Json named = record;
  named["properties"]["name"] = json("{'type': 'string', 'maxLength': 4}");
  named["required"] = Json::array({"name"});
  Json schema = objectWith(json(R"({
      'keyed': {'type': 'array', 'maxItems': 2, 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['name']},
      'listed': {'type': 'array', 'maxItems': 1}, 'mapped': {'type': 'object', 'maxProperties': 1},
      'probe': {'type': 'boolean'}})"));
  schema["properties"]["field"] = record;
  schema["properties"]["keyed"]["items"] = named;
  schema["properties"]["listed"]["items"] = record;
  schema["properties"]["mapped"]["additionalProperties"] = record;
  return schema;
}

Json& specFieldOf(Json& crd, const std::string& name) {
  return crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"][name];
}

Json& rulesAt(Json& crd, const std::string& place) {
  Json& field = specFieldOf(crd, place);
  Json& record = place == "field" ? field : field[place == "mapped" ? "additionalProperties" : "items"];
  return record.emplace("x-kubernetes-validations", Json::array()).first.value();
}

/// "false" or "error", once for each value that a rule refuses. By the rule's message, which is "<NUMBER>".
using Refusals = std::map<std::string, std::multiset<std::string>>;

Refusals refusalsIn(const std::string& serversMessage) {
  static const std::regex mention(R"((rule: )?(<\d+>))");
  Refusals refusals;
  for (std::sregex_iterator match(serversMessage.begin(), serversMessage.end(), mention), end; match != end;
       ++match)
    refusals[(*match)[2]].insert((*match)[1].matched ? "error" : "false");
  return refusals;
}

std::string ruleNamedIn(const std::string& message) {
  const std::size_t start = message.find('<');
  return message.substr(start, message.find('>') + 1 - start);
}

class CelOracle : public testing::Test {
 protected:
  /// The server's objection to a dry run, or "".
  std::string objectionTo(const std::string& method, const std::string& path, const Json& body) {
    try {
      client_.call({.method = method, .path = path + "?dryRun=All", .body = body.dump()}, {});
      return "";
    } catch (const kube::ApiError& error) {
      if (error.code() != 422) throw;
      return error.what();
    }
  }

  static std::string widgetsOf(const Json& crd) {
    return fmt::format("/apis/{}/v1/namespaces/default/widgets", stringAt(crd, "spec", "group"));
  }

  static Json widgetOf(const Json& crd, const std::string& name, const Json& spec) {
    Json object = widget(name, spec);
    object["apiVersion"] = stringAt(crd, "spec", "group") + "/v1";
    return object;
  }

  /// A case is one rule and one stored object. It is tried as a new object, with a new label, and with edits.
  void runRound(std::size_t crdCount) {
    std::vector<Json> plain;
    plain.reserve(crdCount);
    while (plain.size() < crdCount)
      plain.push_back(
          inGroup(crdOf({versionOf("v1", specSchema())}), fmt::format("cel{}.example.com", ++groups_)));
    install(plain);
    for (const Json& crd : plain) {
      std::vector<Json> objects;
      while (objects.size() < kObjectsPerCrd) {
        const Json object = widgetOf(crd, fmt::format("w{}", objects.size()), randomSpec());
        objects.push_back(client_.create(widgetsOf(crd), object, {}));
      }
      const Json ruled = putRulesInForce(crd);
      for (const Json& object : objects) compareAbout(crd, ruled, object);
      cases_ += rules_.size() * objects.size();
    }
    uninstall(plain);
  }

  std::uint32_t seed_ = setting("CRDSYNC_SEED", 1);
  std::size_t cases_ = 0;
  std::map<std::string, std::size_t> tally_;

 private:
  Json randomSpec() {
    Json spec = {{"field", generator_.record()},
                 {"keyed", {generator_.record(), generator_.record()}},
                 {"listed", Json::array({generator_.record()})},
                 {"mapped", {{"a", generator_.record()}}}};
    spec["keyed"][0]["name"] = "a";
    spec["keyed"][1]["name"] = "b";
    return spec;
  }

  Json editedSpec(Json spec) {
    for (Json* record : {&spec["field"], &spec["keyed"][0], &spec["listed"][0], &spec["mapped"]["a"]}) {
      if (generator_.chance(70)) *record = generator_.edited(*record);
    }
    if (generator_.chance(25)) spec["keyed"][1]["name"] = "c";
    if (generator_.chance(50)) std::swap(spec["keyed"][0], spec["keyed"][1]);
    if (generator_.chance(25)) spec["mapped"] = {{"b", spec["mapped"]["a"]}};
    return spec;
  }

  /// Takes out the rules whose estimated cost is too high for the server.
  void dropRefusedRules(Json& crd, const std::string& objection) {
    static const std::regex mention(R"(properties\[(\w+)\](\.\w+)?\.x-kubernetes-validations\[(\d+)\])");
    std::set<std::pair<std::size_t, std::string>, std::greater<>> refused;
    for (std::sregex_iterator match(objection.begin(), objection.end(), mention), end; match != end; ++match)
      refused.emplace(std::stoul((*match)[3]), (*match)[1]);
    if (refused.empty()) throw Error(objection);
    // An older server lacks some of the libraries.
    if (liveServer().minor >= kServer.minor) {
      EXPECT_THAT(objection, testing::Not(testing::HasSubstr("compilation failed")));
    }
    for (const auto& [index, place] : refused) {
      rules_.erase(stringAt(rulesAt(crd, place).at(index), "message"));
      rulesAt(crd, place).erase(index);
      ++tally_["rules that the server does not take"];
    }
  }

  Json putRulesInForce(Json crd) {
    rules_.clear();
    while (rules_.size() < kRulesPerCrd) {
      const std::string place = kPlaces.at(generator_.below(kPlaces.size()));
      Json rule = generator_.rule(place != "listed");
      rule["message"] = fmt::format("<{}>", rules_.size());
      rules_[stringAt(rule, "message")] = place + ": " + stringAt(rule, "rule");
      rulesAt(crd, place).push_back(std::move(rule));
    }
    specFieldOf(crd, "probe")["x-kubernetes-validations"] = json("[{'rule': 'false'}]");
    const std::string path = kube::Resource::crds().path({}, stringAt(crd, "metadata", "name"));
    while (true) {
      try {
        client_.mergePatch(path, {{"spec", crd["spec"]}}, "test", {});
        break;
      } catch (const kube::ApiError& error) {
        dropRefusedRules(crd, error.what());
      }
    }
    const Json probe = widgetOf(crd, "probe", {{"probe", true}});
    if (!eventually([&] { return !objectionTo("POST", widgetsOf(crd), probe).empty(); }))
      throw Error("the rules did not come into force");
    return crd;
  }

  void compareAbout(const Json& plain, const Json& ruled, const Json& stored) {
    const schema::Admission admission(*schema::Crd::parse(ruled, liveServer()).find("v1"), patterns_);
    const std::string path = widgetsOf(ruled) + "/" + stringAt(stored, "metadata", "name");
    const Json twin = widgetOf(ruled, "twin", stored["spec"]);
    const Refusals whenNew = compare(admission, twin, nullptr, objectionTo("POST", widgetsOf(ruled), twin));
    Json next = stored;
    next["metadata"]["labels"]["new"] = "label";
    const Refusals whenLabelled = compare(admission, next, &stored, objectionTo("PUT", path, next));
    next["spec"] = editedSpec(stored["spec"]);
    compare(admission, next, &stored, objectionTo("PUT", path, next));

    std::set<std::string> blocking;
    std::set<std::string> undecided;
    for (const Finding& finding : impactOn({stored}, test::stored(plain), ruled, liveServer())) {
      if (!finding.holds()) continue;
      const std::string rule = ruleNamedIn(finding.message);
      if (finding.message.ends_with("can't be written at all")) {
        blocking.insert(rule);
      } else if (finding.message.ends_with("can't be edited")) {
        EXPECT_TRUE(whenNew.contains(rule)) << rules_[rule];
      } else {
        undecided.insert(rule);
      }
    }
    for (const auto& [rule, text] : rules_) {
      if (undecided.contains(rule)) continue;
      EXPECT_EQ(blocking.contains(rule), whenLabelled.contains(rule)) << text << "\n"
                                                                      << stored["spec"].dump();
    }
  }

  Refusals compare(const schema::Admission& admission, Json object, const Json* old,
                   const std::string& objection) {
    admission.coerce(object);
    Refusals ours;
    std::set<std::string> undecided;
    std::set<std::string> forgiven;
    for (const schema::Harm& failure : admission.checkCelRules(object, old)) {
      const std::string rule = ruleNamedIn(failure.message);
      if (failure.cause == schema::kCelUndecided) undecided.insert(rule);
      if (failure.cause == schema::kCelForgiven) forgiven.insert(rule);
      if (failure.cause == schema::kCelRefused)
        ours[rule].insert(failure.message.ends_with("is not met") ? "false" : "error");
    }
    const Refusals theirs = refusalsIn(objection);
    for (const auto& [rule, text] : rules_) {
      if (undecided.contains(rule)) {
        ++tally_["writes undecided"];
        continue;
      }
      const auto expected = theirs.contains(rule) ? theirs.at(rule) : std::multiset<std::string>();
      const std::string place = text.substr(0, text.find(':'));
      EXPECT_EQ(ours[rule], expected) << text << "\nself " << object["spec"][place].dump() << "\noldSelf "
                                      << (old == nullptr ? "none" : (*old)["spec"][place].dump());
      ++tally_[expected.contains("error") ? "writes refused for an error"
               : !expected.empty()        ? "writes refused as false"
               : forgiven.contains(rule)  ? "writes forgiven"
                                          : "writes that pass"];
    }
    return theirs;
  }

  ApiClient client_{kube::loadConfig({.kubeconfig = ControlPlane::shared().file("kubeconfig")})};
  CelGenerator generator_{seed_};
  schema::Patterns patterns_;
  std::map<std::string, std::string> rules_;  ///< Those in force, as "PLACE: RULE", by their message.
  std::size_t groups_ = 0;
};

TEST_F(CelOracle, AgreesWithTheApiServerOnEachRuleAndOnWhatRatchetingForgives) {
  const std::size_t wanted = setting("CRDSYNC_ORACLE_CASES", 500);
  while (cases_ < wanted && !HasFailure())
    runRound(std::min(kCrdsPerRound, 1 + (wanted - cases_) / (kRulesPerCrd * kObjectsPerCrd)));
  fmt::print("seed {}, {} cases\n", seed_, cases_);
  for (const auto& [outcome, count] : tally_) fmt::print("{:>7} {}\n", count, outcome);
  for (const char* outcome : {"writes that pass", "writes refused as false", "writes refused for an error"})
    EXPECT_GT(tally_[outcome], cases_ / 20) << outcome;
  EXPECT_EQ(tally_["writes forgiven"] > cases_ / 20, liveServer().ratchets());
  EXPECT_LT(tally_["writes undecided"], cases_ / 50);
}

TEST_F(CelOracle, NeverPassesWhatTheServerStopsForItsCost) {
  const std::vector<std::pair<std::string, std::size_t>> rulesAndSizes = {
      {"self.all(a, self.all(b, true))", 1000},
      {"self.all(a, self.exists_one(b, a == b))", 800},
      {"self.all(a, self.map(b, b).size() > 0)", 600},
      {"self.all(a, self.filter(b, true).size() > 0)", 600},
      {"self.all(a, self[0] in self)", 2000},
      {"sets.intersects(self, self)", 2000},
      {"self.all(a, self.all(b, {a: [b]}.size() == 1))", 300},
      {"self.all(a, self.all(b, b.matches('^([0-9]|[0-9][0-9]|[0-9][0-9][0-9]|[0-9][0-9][0-9][0-9])$')))",
       400}};
  Json properties;
  for (const auto& [rule, size] : rulesAndSizes) {
    if (rule.starts_with("sets.") && liveServer().minor < 30) continue;
    properties[fmt::format("f{}", properties.size())] = {
        {"type", "array"},
        {"maxItems", size},
        {"items", json("{'type': 'string', 'maxLength': 4}")},
        {"x-kubernetes-validations", Json::array({{{"rule", rule}}})}};
  }
  const Json crd = inGroup(crdWithFields(properties), "cost.example.com");
  install({crd});
  schema::Patterns patterns;
  const schema::Admission admission(*schema::Crd::parse(crd, liveServer()).find("v1"), patterns);
  for (const auto& [field, schema] : membersOf(properties)) {
    const auto objectOfSize = [&, &name = field](std::size_t size) {
      Json items = Json::array();
      while (items.size() < size) items.push_back(fmt::format("{:04}", items.size()));
      return widgetOf(crd, "w", {{name, items}});
    };
    // The largest list that we pass.
    std::size_t low = 1;
    for (auto high = schema["maxItems"].get<std::size_t>(); low < high;) {
      const std::size_t middle = (low + high + 1) / 2;
      if (admission.checkCelRules(objectOfSize(middle), nullptr).empty()) {
        low = middle;
      } else {
        high = middle - 1;
      }
    }
    SCOPED_TRACE(fmt::format("{} with {} items", schema["x-kubernetes-validations"].dump(), low));
    EXPECT_EQ(objectionTo("POST", widgetsOf(crd), objectOfSize(low)), "");
    const std::size_t twice = std::min(2 * low, schema["maxItems"].get<std::size_t>());
    EXPECT_THAT(objectionTo("POST", widgetsOf(crd), objectOfSize(twice)),
                testing::HasSubstr("cost limit exceeded"));
  }
  uninstall({crd});
}

}  // namespace
}  // namespace crdsync::test
