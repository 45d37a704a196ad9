#include <fmt/format.h>
#include <gmock/gmock.h>

#include "core/encoding.h"
#include "manifest/loader.h"
#include "manifest/objects.h"
#include "support/environment.h"

namespace crdsync::test {
namespace {

using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

const std::string kHead = "apiVersion: v1\nkind: Sample\nmetadata: {name: a}\n";

Json objectsIn(const std::string& text, const std::string& name = "f.yaml") {
  Json objects = Json::array();
  for (const ManifestPtr& manifest : manifest::readManifests(text, name, name))
    objects.push_back(manifest->body());
  return objects;
}

std::string refusalOf(const std::string& text, const std::string& name = "f.yaml") {
  return errorOf([&] { objectsIn(text, name); });
}

Json specOf(const std::string& yaml) { return objectsIn(kHead + "spec: " + yaml).at(0)["spec"]; }

TEST(Manifests, MeanWhatTheyMeanToKubectl) {
  const auto cases = sourceDir() / "tests/data/yaml-cases";
  int count = 0;
  for (const auto& expected : std::filesystem::directory_iterator(cases / "expected")) {
    auto input = cases / expected.path().filename();
    if (!exists(input)) input.replace_extension(".yaml");
    // As text, which tells 1 from 1.0.
    EXPECT_EQ(objectsIn(readFile(input), input).dump(), Json::parse(readFile(expected)).dump()) << input;
    ++count;
  }
  EXPECT_EQ(count, 11);
}

TEST(Manifests, HaveKubectlsScalarsAndMergesInOddCornersToo) {
  const std::string yaml = kHead + R"(spec:
  numbers: [0x_1f, -0x1F, 0B11, 1e400, 1., +.5, -0, 0e0, 1_0.5, _1, 0o8, 9223372036854775807, 9223372036854775808, 1e21, 0x, +, .]
  tagged: [!!int "5", !!float 1, !!binary aGk=, !custom 5, !!null ""]
  base: &base {a: 2, b: 2}
  merged: {a: 1, <<: *base, b: 3}
  quoted: {"<<": 1}
)";
  const std::string fromKubectl =
      mustRun({.arguments = {tool("kubectl"), "label", "--local", "-f", "-", "none-", "-o", "json"},
               .environment = {{"KUBECONFIG", "/dev/null"}},
               .input = yaml.substr(0, yaml.find("  quoted"))});
  Json ours = objectsIn(yaml).at(0)["spec"];
  EXPECT_EQ(ours["quoted"], Json({{"<<", 1}}));
  ours.erase("quoted");
  EXPECT_EQ(ours, Json::parse(fromKubectl)["spec"]);
}

TEST(Manifests, AreRefusedWithFileLineAndCause) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {kHead + "a: 1\nb: 2\na: 3\n", "f.yaml:6: duplicate key \"a\""},
      {kHead + kHead, "f.yaml:4: duplicate key \"apiVersion\"; is a --- missing"},
      {kHead + "a: \"open\nb: 2\nc: 3\n", "f.yaml:4: found unexpected end of stream"},
      {kHead + "a:\n\tb: 1\n",
       "f.yaml:5: found character that cannot start any token while scanning for the next token; line 5 has "
       "a tab"},
      {kHead + "a: {{ .Values.a }}\n", "f.yaml:4: a key is a list or a map; is this an unrendered template?"},
      {kHead + "<<<<<<< HEAD\na: 1\n=======\n", "f.yaml:4: could not find expected ':'"},
      {kHead + "a: caf\xe9 x\n", "f.yaml:4: binary data, or text that is not UTF-8"},
      {kHead + "a: .inf\n", "f.yaml:4: infinity"},
      {kHead + "a: &x [*x]\n", "f.yaml:4: an alias refers to the value that contains it"},
      {std::string("\x7f"
                   "ELF\0\0",
                   6),
       "f.yaml:1: binary data"},
      {"---\n\nkind: A\nmetadata: {name: a}\n", "f.yaml:3: the object has no apiVersion"},
      {"apiVersion: v1\n", "f.yaml:1: the object has no kind"},
      {"apiVersion: v1\nkind: A\nmetadata: {name: 123}\n", "f.yaml:1: metadata.name must be text"},
      {"apiVersion: v1\nkind: A\nmetadata: {name: ../b}\n", "f.yaml:1: a name or namespace can't"},
      {"apiVersion: a/b/c\nkind: A\nmetadata: {name: a}\n", "f.yaml:1: apiVersion \"a/b/c\""},
      {"apiVersion: v1\nkind: A\nmetadata: {name: a, annotations: {crdsync.io/prune: Never}}\n",
       "f.yaml:1: the annotation crdsync.io/prune"},
      {"apiVersion: v1\nkind: List\nitems:\n- {apiVersion: v1, kind: A, metadata: {name: a}}\n- {kind: A}\n",
       "f.yaml:5: the object has no apiVersion"},
      {"404: Not Found\n---\nNot Found\n", "f.yaml:3: expected an object"},
      {"- {apiVersion: v1, kind: A, metadata: {name: a}}\n", "f.yaml:1: objects in a bare list"},
      {"{\"a\": 1,\n \"a\": 2}", "f.yaml:2: duplicate key"}};
  for (const auto& [text, message] : cases) EXPECT_THAT(refusalOf(text), StartsWith(message));
  EXPECT_THAT(refusalOf("{\n\"kind\": \"A\"\n\"b\": 1}", "f.JSON"), StartsWith("f.JSON:3: not valid JSON"));
}

TEST(Manifests, AreRefusedWithoutQuotingAValue) {
  EXPECT_THAT(refusalOf(kHead + "password: *hunter2\n"),
              testing::AllOf(StartsWith("f.yaml:4"), Not(HasSubstr("hunter2"))));
  EXPECT_THAT(refusalOf(R"({"password": "hunter2\q"})", "f.json"),
              testing::AllOf(StartsWith("f.json:1"), Not(HasSubstr("hunter2"))));
}

TEST(Manifests, PastALimitAreRefusedByItsName) {
  EXPECT_THAT(refusalOf(kHead + "a: " + std::string(100'000, '[')), HasSubstr("limit of 200 levels"));
  EXPECT_THAT(refusalOf("{\"a\": " + std::string(100'000, '[')), HasSubstr("limit of 200 levels"));
  std::string laughs = kHead + "l0: &l0 [ha, ha]\n";
  std::string tower = kHead + "t0: &t0 [a]\n";
  for (int level = 1; level < 300; ++level) {
    laughs += fmt::format("l{0}: &l{0} [*l{1}, *l{1}, *l{1}]\n", level, level - 1);
    tower += fmt::format("t{0}: &t{0} [*t{1}]\n", level, level - 1);
  }
  EXPECT_THAT(refusalOf(laughs), HasSubstr("aliases expand beyond the limit of 64 MiB"));
  EXPECT_THAT(refusalOf(tower), HasSubstr("limit of 200 levels"));
  EXPECT_THAT(refusalOf(kHead + "a: " + std::string(17 << 20, 'x')),
              HasSubstr("f.yaml:1: the object is larger"));
}

TEST(Manifests, SkipDocumentsThatAreNoKubernetesObjects) {
  EXPECT_EQ(objectsIn("replicas: 1\n---\n- op: add\n---\n" + kHead).size(), 1);
  EXPECT_EQ(objectsIn("# nothing\n").size(), 0);
}

TEST(Manifests, ComeAsJsonStreamsFlowYamlTypedListsAndJoinedWindowsFiles) {
  const Json one = objectsIn(kHead).at(0);
  EXPECT_EQ(objectsIn(one.dump() + "\n" + one.dump(1)), Json::array({one, one}));
  EXPECT_EQ(objectsIn(one.dump() + "\n---\n" + kHead), Json::array({one, one}));
  EXPECT_EQ(objectsIn("{apiVersion: v1, kind: SampleList, items: [{metadata: {name: a}}]}"),
            Json::array({one}));
  EXPECT_EQ(objectsIn("\xEF\xBB\xBF" + kHead + "---\r\n\xEF\xBB\xBF" + kHead), Json::array({one, one}));
  std::string utf16 = "\xFE\xFF";
  for (const char c : one.dump()) utf16 += {'\0', c};
  EXPECT_EQ(objectsIn(utf16), Json::array({one}));
  EXPECT_EQ(specOf("|\n  no final newline"), "no final newline\n");
}

TEST(Manifests, HoldASecretsStringDataAsData) {
  const Json secret = objectsIn(
                          "{apiVersion: v1, kind: Secret, metadata: {name: a}, data: {a: eA==, b: eA==}, "
                          "stringData: {b: 'y'}}")
                          .at(0);
  EXPECT_EQ(secret["data"], Json({{"a", toBase64("x")}, {"b", toBase64("y")}}));
  EXPECT_FALSE(secret.contains("stringData"));
}

TEST(Manifests, NameWhatOnlyLooksLikeASpace) {
  const auto refusalOf = [](const std::string& metadata) {
    return errorOf(
        [&] { manifest::readManifests("apiVersion: v1\nkind: A\nmetadata:\n" + metadata, "a", "a"); });
  };
  EXPECT_THAT(refusalOf("\tname: a\n"), testing::HasSubstr("line 4 has a tab"));
  EXPECT_THAT(refusalOf("  name: a\n\tnamespace: b\n"), testing::HasSubstr("line 5 has a tab"));
  EXPECT_THAT(refusalOf("\u00a0\u00a0name: a\n"), testing::HasSubstr("line 4 has a non-breaking space"));
  EXPECT_THAT(refusalOf("  name:\u00a0a\n"), testing::HasSubstr("line 4 has a non-breaking space"));
  EXPECT_EQ(refusalOf("  name: a\n  annotations: {note: a\u00a0b}\n"), "no error");
}

TEST(Manifests, PastTheLimitsOnQuadraticWorkAreRefused) {
  std::string tags;
  const auto lineBreaks = std::to_array({"\n", "\r", "\xc2\x85", "\u2028", "\u2029"});
  for (std::size_t number = 0; number < 1100; ++number)
    tags += fmt::format("%TAG !t{}! a{}", number, lineBreaks.at(number % lineBreaks.size()));
  EXPECT_THAT(errorOf([&] { manifest::readManifests(tags + "---\n", "a", "a"); }),
              testing::HasSubstr("limit of 1000 %TAG lines"));
  const Json crd = {{"apiVersion", "apiextensions.k8s.io/v1"},
                    {"kind", "CustomResourceDefinition"},
                    {"metadata", {{"name", "a"}}},
                    {"spec", {{"versions", Json::array_t(101)}}}};
  EXPECT_THAT(errorOf([&] { manifest::readManifests(crd.dump(), "a", "a"); }),
              testing::HasSubstr("limit of 100 versions"));
}

TEST(Loader, LimitsWhatAliasesAddToAllFilesTogether) {
  std::string text =
      "apiVersion: v1\nkind: A\nmetadata: {name: a}\ns: &s " + std::string(100'000, 'x') + "\nl: [";
  for (int copy = 0; copy < 150; ++copy) text += "*s,";
  const auto file = [&](const std::string& name) {
    return SourceFile{name, name, name, [&] { return text + "]"; }};
  };
  EXPECT_THAT(errorOf([&] {
                manifest::Loader().load({"", {file("1"), file("2"), file("3"), file("4"), file("5")}});
              }),
              testing::HasSubstr("aliases expand the source"));
}

TEST(Loader, ReadsOnlyChangedFilesAndNamesBothFilesOfADuplicate) {
  std::vector<std::string> reads;
  const auto file = [&](const std::string& path, const std::string& name) {
    return SourceFile{path, path, name, [&reads, path, name] {
                        reads.push_back(path);
                        return "{apiVersion: v1, kind: A, metadata: {name: " + name + "}}";
                      }};
  };
  manifest::Loader loader;
  const Revision first = loader.load({"", {file("1.yaml", "a"), file("2.yaml", "b")}});
  reads.clear();
  const Revision second = loader.load({"", {file("1.yaml", "a"), file("2.yaml", "c")}});
  EXPECT_THAT(reads, testing::ElementsAre("2.yaml"));
  EXPECT_EQ(first.manifests[0], second.manifests[0]);
  EXPECT_EQ(loader.load({"", {file("1.yaml", "a"), file("2.yaml", "a")}}).manifests.size(), 1);
  EXPECT_EQ(
      errorOf([&] { loader.load({"", {file("1.yaml", "a"), file("2.yaml", "a, labels: {other: one}")}}); }),
      "2.yaml:1: A a is already defined at 1.yaml:1");
}

}  // namespace
}  // namespace crdsync::test
