#include <fmt/format.h>

#include "core/encoding.h"
#include "core/text.h"
#include "support/environment.h"
#include "support/git_repo.h"
#include "support/program.h"
#include "support/python_server.h"

namespace crdsync::test {
namespace {

using testing::HasSubstr;

class CommandLine : public testing::Test {
 protected:
  static Result crdsync(std::vector<std::string> arguments,
                        const std::map<std::string, std::string>& variables = {}, std::string input = {}) {
    Command command = programCommand(std::move(arguments));
    for (const auto& [name, value] : variables) command.environment[name] = value;
    command.input = std::move(input);
    return runProgram(command);
  }
  static std::string named(const std::string& name) {
    return "{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + "}}\n";
  }

  TemporaryFolder folder;
  std::filesystem::path examples = sourceDir() / "examples";
};

TEST_F(CommandLine, HasAVersionAndHelpWithExamples) {
  EXPECT_EQ(crdsync({"--version"}).out, "crdsync " CRDSYNC_VERSION "\n");
  for (const std::string command :
       {"apply", "run", "diff", "render", "status", "wait", "migrate", "delete"}) {
    const Result help = crdsync({command, "--help"});
    EXPECT_THAT(help, exitsWith(0));
    EXPECT_THAT(help.out, HasSubstr("Examples:\n  crdsync " + command));
  }
}

TEST_F(CommandLine, ExitsWithTwoOnWrongUsage) {
  const std::vector<std::pair<std::vector<std::string>, std::string>> cases = {
      {{}, "give a command"},
      {{"aply"}, "aply"},
      {{"render"}, "give one source"},
      {{"render", "-f", "a", "--repo", "b"}, "give one source"},
      {{"render", "-f", "a", "--ref", "b"}, "go with --repo"},
      {{"render", "-f", "missing.yaml"}, "missing.yaml"},
      {{"apply", "-f", "a", "--timeout", "10"}, "not a duration"},
      {{"apply", "-f", "a", "--max-prune", "-1"}, "--max-prune"},
      {{"apply", "-f", "a", "-o", "xml"}, "xml"},
      {{"apply", "-f", "a"}, "no cluster is configured"},
      {{"diff", "-f", "a", "--base", "b", "--accept", "nocolon"}, "CRD:PATH"},
      {{"diff", "-f", "a", "--base", "b", "--name", "Shop/1"}, "--name"},
      {{"apply", "https://bot:hunter2@127.0.0.1:1/a.git"}, "https://127.0.0.1:1/a.git"},
      {{"apply", "-f", "https://bot:hunter2@127.0.0.1:1/a.yaml"}, "-f takes no URL"},
      {{"wait"}, "CRD"}};
  for (const auto& [arguments, words] : cases) {
    const Result result = crdsync(arguments);
    EXPECT_THAT(result, exitsWith(2));
    EXPECT_THAT(result.err, testing::AllOf(HasSubstr(words), testing::Not(HasSubstr("hunter2"))));
    EXPECT_EQ(result.out, "");
  }
}

TEST_F(CommandLine, TakesEachFlagFromAVariableAndLetsTheLastFlagWin) {
  for (const char* name : {"a", "b", "c"})
    writeFile(folder.path() / fmt::format("{}.YML", name), named(name));
  writeFile(folder.path() / "d,e.yaml", named("d"));
  const std::map<std::string, std::string> variables = {
      {"CRDSYNC_FILENAME", folder.path()}, {"CRDSYNC_EXCLUDE", "a.*, b.*"}, {"CRDSYNC_OUTPUT", "json"}};
  EXPECT_EQ(crdsync({"render"}, variables).json().size(), 2);
  EXPECT_EQ(crdsync({"render", "--exclude", "d,e.yaml"}, variables).json().size(), 3);
  EXPECT_THAT(crdsync({"render", "-o", "json", "-o", "yaml"}, variables).out,
              testing::StartsWith("apiVersion: v1\n"));
  EXPECT_THAT(crdsync({"diff", "--base", folder.path()},
                      {{"CRDSYNC_FILENAME", folder.path()}, {"CRDSYNC_PRUNE", "true"}})
                  .err,
              HasSubstr("needs --name"));
  EXPECT_THAT(crdsync({"diff", "--base", folder.path()},
                      {{"CRDSYNC_FILENAME", folder.path()}, {"CRDSYNC_PRUNE", "false"}}),
              exitsWith(0));
}

TEST_F(CommandLine, RendersStandardInputAndSaysWhatItSkipsOrRereads) {
  const Result result =
      crdsync({"render", "-f", "-", "-o", "json"}, {}, "replicas: 1\ny: 2\n---\n" + named("a"));
  EXPECT_EQ(result.json().at(0)["metadata"]["name"], "a");
  EXPECT_THAT(result.err, testing::AllOf(HasSubstr("stdin:1: skipped"),
                                         HasSubstr("stdin:2: the key y is read as \"true\"")));
}

TEST_F(CommandLine, ComparesTwoRevisionsOrPathsWithNoCluster) {
  GitRepo repo;
  const std::string crd = readFile(examples / "manifests/widgets.yaml");
  repo.commit({{"w.yaml", crd}, {"a.yaml", named("a")}});
  repo.commit({{"b.yaml", named("b")}, {"a.yaml", std::nullopt}});
  const auto since = [&](const std::string& base, const std::string& accept = "none:none") {
    return crdsync({"diff", "--repo", repo.path(), "--base", base, "-o", "json", "--accept", accept});
  };
  EXPECT_THAT(since("HEAD"), exitsWith(0));
  EXPECT_THAT(since("HEAD~1"), exitsWith(1));
  EXPECT_EQ(since("HEAD~1").action("a"), "deleted");

  repo.commit({{"w.yaml", replaceAll(crd, "color:", "colour:")}});
  const Result breaking = since("HEAD~1");
  EXPECT_THAT(breaking, exitsWith(3));
  EXPECT_THAT(breaking.out, testing::AllOf(HasSubstr("field-removed"), testing::Not(HasSubstr("affected"))));
  EXPECT_THAT(since("HEAD~1", "widgets.example.com:.spec.color"), exitsWith(1));
  EXPECT_THAT(crdsync({"diff", "-f", repo.path() / "w.yaml", "--base", examples / "manifests/widgets.yaml"}),
              exitsWith(3));
  EXPECT_THAT(crdsync({"diff", "--repo", repo.path(), "--base", "nowhere", "-o", "markdown"}).out,
              HasSubstr("**Error:**"));
}

TEST_F(CommandLine, HoldsADeletedNamespaceAndRefusesAnInvalidObjectWithNoCluster) {
  GitRepo repo;
  repo.commit({{"w.yaml", readFile(examples / "manifests/widgets.yaml")},
               {"n.yaml", "{apiVersion: v1, kind: Namespace, metadata: {name: shop}}"}});
  const auto afterCommit = [&](std::vector<std::string> flags = {}) {
    flags.insert(flags.begin(), {"diff", "--repo", repo.path(), "--base", "HEAD~1", "--name", "shop"});
    return crdsync(flags);
  };
  repo.commit({{"n.yaml", std::nullopt}});
  EXPECT_THAT(afterCommit({"--prune"}), exitsWith(3));
  EXPECT_THAT(afterCommit({"--prune", "--confirm-deletion", "shop"}), exitsWith(1));

  repo.commit({{"n.yaml", R"(
{apiVersion: v1, kind: Namespace, metadata: {name: shop, annotations: {crdsync.io/confirm-deletion: "true"}}}
---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: shop}})"}});
  repo.commit({{"n.yaml", std::nullopt}});
  EXPECT_THAT(afterCommit({"--prune", "--confirm-deletion", "shop"}), exitsWith(3));
  EXPECT_THAT(afterCommit({"--prune", "--confirm-deletion", "PersistentVolume/shop"}), exitsWith(3));
  EXPECT_THAT(
      afterCommit({"--prune", "--confirm-deletion", "PersistentVolume/shop", "--confirm-deletion", "shop"}),
      exitsWith(1));

  const std::string widget = "{apiVersion: example.com/v1, kind: Widget, metadata: {name: w}, spec: ";
  repo.commit({{"o.yaml", widget + "{color: red}}"}});
  EXPECT_THAT(afterCommit(), exitsWith(1));
  repo.commit({{"o.yaml", widget + "{colour: red}}"}});
  EXPECT_THAT(afterCommit(), exitsWith(2));
  EXPECT_THAT(afterCommit().out, HasSubstr("colour"));
}

TEST_F(CommandLine, RefusesInputPastALimitQuicklyUnderAMemoryCap) {
  if (kSanitized) GTEST_SKIP() << "sanitizers reserve more address space than any cap";
  const auto refusal = [&](const std::string& content, std::uintmax_t size = 0) {
    writeFile(folder.path() / "big.yaml", content);
    if (size > 0) std::filesystem::resize_file(folder.path() / "big.yaml", size);
    Command command = programCommand({"render", "-f", folder.path()});
    command.arguments.insert(command.arguments.begin(), {"prlimit", "--data=536870912", "--cpu=10"});
    const Result result = runProgram(command);
    EXPECT_THAT(result, exitsWith(2));
    EXPECT_THAT(result.err, HasSubstr("big.yaml"));
    return result.err;
  };
  const auto repeated = [](std::size_t count, const std::function<std::string(std::size_t)>& piece) {
    std::string text;
    for (std::size_t index = 0; index < count; ++index) text += piece(index);
    return text;
  };
  EXPECT_THAT(refusal("", 4ULL << 30U), HasSubstr("limit of 128 MiB"));
  EXPECT_THAT(refusal("", 100ULL << 20U), HasSubstr("binary data"));
  EXPECT_THAT(refusal("a: " + std::string(5'000'000, '[')), HasSubstr("limit of 200 levels"));
  EXPECT_THAT(refusal("a: [" + repeated(5'000'000, [](std::size_t) { return "{},"; }) + "]"),
              HasSubstr("values in one document"));
  EXPECT_THAT(refusal("a0: &a0 [x]\n" + repeated(40,
                                                 [](std::size_t level) {
                                                   return fmt::format("a{0}: &a{0} [*a{1}, *a{1}]\n",
                                                                      level + 1, level);
                                                 })),
              HasSubstr("aliases expand"));
  EXPECT_THAT(refusal(repeated(
                  100'001, [](std::size_t index) { return "---\n" + named("n" + std::to_string(index)); })),
              HasSubstr("limit of 100000 objects"));
}

TEST_F(CommandLine, HasAGitHubWorkflowThatPassesActionlint) {
  EXPECT_EQ(mustRun({.arguments = {tool("actionlint"), examples / "github/crdsync-diff.yaml"}}), "");
}

TEST(SetUp, DownloadsMicromambaWhereItIsMissingAndChecksItsSum) {
  const TemporaryFolder folder;
  const std::string program = "#!/bin/sh\necho served\n";
  for (const char* platform : {"linux-64", "linux-aarch64"})
    writeFile(folder.path() / "www/2.9.0-0" / fmt::format("micromamba-{}", platform), program);
  // A PATH with just what the step needs, so that the machine's own micromamba is not found.
  create_directories(folder.path() / "bin");
  for (const char* name : {"chmod", "curl", "dirname", "mkdir", "mv", "rm", "sha256sum", "uname"}) {
    create_symlink(findProgram(name).value(), folder.path() / "bin" / name);
  }
  const PythonServer server("files.py", {folder.path() / "www"});
  Command setUp{
      .arguments = {"bash", "-c", R"(source "$0" && find_micromamba)", sourceDir() / "scripts/lib/tools.sh"},
      .environment = {{"PATH", folder.path() / "bin"},
                      {"CRDSYNC_TOOLS", folder.path() / "tools"},
                      {"no_proxy", "*"},
                      {"MICROMAMBA_RELEASES", fmt::format("http://127.0.0.1:{}", server.port())}}};
  const ProcessResult tampered = run(setUp);
  EXPECT_EQ(tampered.exitCode, 1);
  EXPECT_THAT(tampered.err, HasSubstr("does not have the SHA-256 sum"));
  EXPECT_TRUE(is_empty(folder.path() / "tools"));

  setUp.environment["MICROMAMBA_SHA256"] = sha256Hex(program);
  EXPECT_EQ(mustRun({.arguments = {trim(mustRun(setUp))}}), "served\n");
}

}  // namespace
}  // namespace crdsync::test
