#include <gmock/gmock.h>

#include <random>

#include "core/secrets.h"
#include "core/text.h"
#include "manifest/documents.h"
#include "report/forms.h"
#include "report/unified_diff.h"
#include "report/yaml.h"
#include "support/environment.h"

namespace crdsync::test {
namespace {

using testing::HasSubstr;
using testing::Not;

std::string trickyText(std::mt19937& random) {
  static const std::vector<std::string> pieces = {"a",
                                                  "on",
                                                  "y",
                                                  "12",
                                                  "0x1",
                                                  "1e3",
                                                  "~",
                                                  "null",
                                                  " ",
                                                  "\n",
                                                  "\t",
                                                  "\r",
                                                  ": ",
                                                  " #",
                                                  "- ",
                                                  "-",
                                                  "?",
                                                  ":",
                                                  "---",
                                                  "...",
                                                  "<<",
                                                  "=",
                                                  "'",
                                                  "\"",
                                                  "\\",
                                                  "{",
                                                  "[",
                                                  ",",
                                                  "&",
                                                  "*",
                                                  "!",
                                                  "|",
                                                  ">",
                                                  "%",
                                                  "@",
                                                  "`",
                                                  "é",
                                                  "😀",
                                                  "\x7f",
                                                  "\x1b",
                                                  "\xc2\x85",
                                                  "\xc2\xa0",
                                                  "\xe2\x80\xa8",
                                                  "\xef\xbb\xbf"};
  std::string text;
  for (auto count = random() % 5; count > 0; --count) text += pieces[random() % pieces.size()];
  return text;
}

Json trickyValue(std::mt19937& random, int depth) {
  const auto choice = random() % (depth == 0 ? 3 : 5);
  if (choice == 0) return Json::array({nullptr, true, -7, 0.25, 1e21, 9007199254740993})[random() % 6];
  if (choice < 3) return trickyText(random);
  Json container = choice == 3 ? Json::array() : Json::object();
  for (auto count = random() % 4; count > 0; --count) {
    (choice == 3 ? container.emplace_back() : container[trickyText(random)]) = trickyValue(random, depth - 1);
  }
  return container;
}

TEST(Yaml, ReadsBackAsTheSameValue) {
  std::mt19937 random(setting("CRDSYNC_SEED", 1));
  for (int round = 0; round < 20'000; ++round) {
    const Json value = {{"k", trickyValue(random, 3)}, {trickyText(random), trickyText(random)}};
    const std::string yaml = report::toYaml(value);
    Json read;
    ASSERT_EQ(errorOf([&] {
                manifest::readDocuments(yaml, "f",
                                        [&](const manifest::Document& document) { read = document.value; });
              }),
              "no error")
        << yaml;
    ASSERT_EQ(read, value) << yaml;
  }
}

TEST(TextOfAnApply, GivesTheReasonForItsWarning) {
  ObjectReport crd;
  crd.action = Action::Configured;
  crd.findings = {{.rule = "hidden-values", .message = "the reason", .impact = Impact::Advisory}};
  EXPECT_THAT(report::asText({.objects = {crd}}, false),
              testing::AllOf(HasSubstr("with warnings"), HasSubstr("the reason")));
}

TEST(UnifiedDiff, TurnsOneTextIntoTheOther) {
  std::mt19937 random(setting("CRDSYNC_SEED", 1));
  for (int round = 0; round < 2000; ++round) {
    std::vector<std::string> before;
    std::vector<std::string> after;
    for (auto count = random() % 60; count > 0; --count) {
      const std::string line = "l" + std::to_string(random() % 12);
      if (random() % 10 != 0) before.push_back(line);
      if (random() % 10 != 0) after.push_back(line);
    }
    std::vector<std::string> patched;
    std::size_t next = 0;
    for (const std::string& line : report::unifiedDiff(join(before, "\n"), join(after, "\n"))) {
      if (line[0] == '@') {
        while (next + 1 < std::stoul(line.substr(4))) patched.push_back(before.at(next++));
        continue;
      }
      if (line[0] != '+') {
        ASSERT_EQ(line.substr(1), before.at(next++));
      }
      if (line[0] != '-') patched.push_back(line.substr(1));
    }
    while (next < before.size()) patched.push_back(before[next++]);
    ASSERT_EQ(patched, after);
  }
}

ObjectReport changed(const std::string& name, const Json& before, const Json& after) {
  return {.apiVersion = "v1",
          .kind = "ConfigMap",
          .name = name,
          .action = Action::Configured,
          .before = before.dump(),
          .after = after.dump()};
}

TEST(UnifiedDiff, LeavesOutTheDescriptionsOfFieldsThatACrdKeeps) {
  const auto crd = [](const std::string& words, const Json& more) {
    Json properties = {{"description", {{"type", "string"}, {"description", words}}}};
    properties.update(more);
    return Json{{"spec",
                 {{"versions",
                   {{{"name", "v1"}, {"schema", {{"openAPIV3Schema", {{"properties", properties}}}}}}}}}}};
  };
  ObjectReport object = changed("a", crd("old words", Json::object()),
                                crd("new words", {{"size", {{"description", "How big."}}}}));
  object.apiVersion = "apiextensions.k8s.io/v1";
  object.kind = "CustomResourceDefinition";
  EXPECT_THAT(join(report::diffOf(object), "\n"),
              testing::AllOf(HasSubstr("How big."), Not(HasSubstr("words"))));
}

TEST(Reports, KeepManifestTextInsideItsCodeAndAwayFromTheTerminal) {
  const std::string hostile = "x` | </details>\n# @all \x1b[2J";
  ObjectReport object =
      changed(hostile, {{"text", "a\n"}}, {{"text", "````\n</details>\n"}, {"escape", hostile}});
  object.state = State::Held;
  object.message = object.source = hostile;
  const Report report{.kind = Report::Kind::Diff, .objects = {object}};
  const std::string markdown = report::asMarkdown(report);
  EXPECT_THAT(markdown, HasSubstr(R"(| `` ConfigMap x` \| </details>\u000a# @all \u001b[2J `` |)"));
  EXPECT_THAT(markdown, HasSubstr("<summary><code>ConfigMap x&#96; | &lt;/details&gt;"));
  EXPECT_THAT(markdown,
              testing::AllOf(HasSubstr("\n`````diff\n"), testing::EndsWith("\n`````\n\n</details>\n")));
  for (const std::string& form : {markdown, report::asText(report, false), report::asJson(report)}) {
    EXPECT_THAT(form, testing::AllOf(Not(HasSubstr("\x1b")), Not(HasSubstr("\n# "))));
  }
}

TEST(Markdown, FitsOneCommentSaysWhatIsCutAndKeepsWhatIsHeld) {
  std::mt19937 random(setting("CRDSYNC_SEED", 1));
  for (const int objects : {1, 5, 40, 2000}) {
    Report report{.kind = Report::Kind::Diff};
    for (int index = 0; index < objects; ++index) {
      const Json lines(static_cast<std::size_t>(8000 / objects), std::string(10 + random() % 600, '`'));
      report.objects.push_back(changed(std::string(random() % 250, '|'), Json::array(), lines));
      report.warnings.emplace_back(random() % 5000, 'w');
    }
    report.objects.push_back({.kind = "Last",
                              .name = "held",
                              .action = Action::Held,
                              .state = State::Held,
                              .message = "the reason"});
    const std::string markdown = report::asMarkdown(report);
    EXPECT_LE(markdown.size(), 65'536);
    EXPECT_THAT(markdown, testing::AllOf(testing::StartsWith("### ⛔"), HasSubstr("Cut to fit"),
                                         HasSubstr("the reason")));
  }
}

TEST(Markdown, GivesTheSameHarmlessChangeToManyFieldsOneLine) {
  ObjectReport object = changed("a", 1, 2);
  for (const char* path : {".a", ".b", ".c"}) {
    object.findings.push_back(
        {"limit-tightened", Severity::Breaking, "v1", path, "minLength 1 added", Impact::None, Affected{}});
  }
  EXPECT_THAT(report::asMarkdown({.kind = Report::Kind::Diff, .objects = {object}}),
              HasSubstr("- **Breaking:** `v1: minLength 1 added` at `.a` and 2 more — no object affected\n"));
}

TEST(SecretValues, AreMaskedUnderAMisspeltKeyAndInCopiesOfTheObject) {
  Json secret =
      R"({"kind": "Secret", "type": "Opaque", "stringdata": {"a": "hunter2"}, "pin": 1234, "metadata": {"name": "n", "data": {"b": "x"},
    "annotations": {"copy": "{}", "quoting": "is hunter2", "plain": "kept"}}})"_json;
  maskSecret(secret);
  EXPECT_EQ(
      secret,
      Json::parse(replaceAll(
          R"({"kind": "Secret", "type": "Opaque", "stringdata": {"a": "?"}, "pin": "?", "metadata": {"name": "n",
    "data": {"b": "?"}, "annotations": {"copy": "?", "quoting": "?", "plain": "kept"}}})",
          "?", kHidden)));
  EXPECT_EQ(withoutSecretValues("Secret is invalid: e", {{"stringData", {{"a", "e"}}}}),
            "Secret is invalid: (hidden)");
}

TEST(SecretValues, AreMaskedInEverySpelling) {
  const Json secret = {{"data", {{"a", "aHVudGVyMg=="}, {"b", "bGluZSAiMSIKbGluZSAy"}}}};
  EXPECT_EQ(withoutSecretValues(R"(denied: hunter2, aHVudGVyMg==, line \"1\"\nline 2.)", secret),
            "denied: (hidden), (hidden), (hidden).");
  EXPECT_EQ(withoutSecretValues(".data.a: expected string, got &value{Value:1e+06}", secret),
            ".data.a: expected string, got (hidden)");
}

}  // namespace
}  // namespace crdsync::test
