#include <fmt/format.h>
#include <gmock/gmock.h>

#include <filesystem>
#include <set>

#include "cel/rule.h"
#include "core/files.h"
#include "core/process.h"
#include "crds.h"
#include "support/environment.h"

namespace crdsync::test {
namespace {

/// A value with every field of its schema, so that every rule is reached.
Json fullValueOf(const schema::Node& node) {
  if (!node.allowedValues.empty()) return node.allowedValues.front();
  const std::string type = node.types.name();
  if (type == "array") return node.items ? Json::array({fullValueOf(*node.items)}) : Json::array();
  if (type == "boolean") return true;
  if (type == "string" || type == "int-or-string") return node.formatName == "duration" ? "1s" : "a";
  if (type != "object") return 1;
  Json object = Json::object();
  for (const auto& [key, field] : node.properties) object[key] = fullValueOf(*field);
  if (node.mapValues) object["a"] = fullValueOf(*node.mapValues);
  return object;
}

/// Runs each rule by itself. Returns how many there are.
std::size_t runRulesOf(const schema::Node& node, std::set<std::string>& distinct) {
  std::size_t count = node.celRules.size();
  const Json value = count > 0 ? fullValueOf(node) : Json();
  for (const schema::CelRule& rule : node.celRules) {
    distinct.insert(rule.expression->text());
    if (!node.shape) {
      ADD_FAILURE() << "never runs: " << rule.expression->text();
      continue;
    }
    const cel::Verdict verdict = rule.expression->check(*node.shape, value, &value, cel::kMaxSteps);
    EXPECT_NE(verdict.outcome, cel::Outcome::Undecided) << rule.expression->text() << ": " << verdict.reason;
    // These would mean that we give a value the wrong type, or lack a field or a function.
    EXPECT_THAT(verdict.reason, testing::Not(testing::ContainsRegex("overload|no such key: ")))
        << rule.expression->text();
  }
  for (const auto& [key, field] : node.properties) count += runRulesOf(*field, distinct);
  if (node.items) count += runRulesOf(*node.items, distinct);
  if (node.mapValues) count += runRulesOf(*node.mapValues, distinct);
  return count;
}

TEST(CelCorpus, EveryRuleEvaluates) {
  const std::filesystem::path corpus = environmentVariable("CRDSYNC_CORPUS");
  if (corpus.empty()) GTEST_SKIP() << "CRDSYNC_CORPUS is not set";
  schema::Patterns patterns;
  std::set<std::string> distinct;
  std::size_t count = 0;
  for (const auto& file : std::filesystem::recursive_directory_iterator(corpus)) {
    // CRDs are named after their group, or are YAML.
    const bool isYaml = file.path().extension() == ".yaml";
    if (!file.is_regular_file() || (!isYaml && !file.path().stem().has_extension())) continue;
    SCOPED_TRACE(file.path().string());
    const schema::Crd crd = schema::Crd::parse(
        Json::parse(isYaml ? mustRun({.arguments = {tool("kubectl"), "label", "--local", "none-", "-o",
                                                    "json", "-f", file.path()}})
                           : readFile(file.path())));
    for (const schema::Version& version : crd.versions)
      count += runRulesOf(schema::Admission(version, patterns).root(), distinct);
  }
  fmt::print("{} rules, of which {} are distinct\n", count, distinct.size());
  EXPECT_GT(count, 0);
}

}  // namespace
}  // namespace crdsync::test
