#include <gmock/gmock.h>

#include "ship/installed.h"
#include "support/environment.h"

namespace crdsync::test {
namespace {

struct ShellSetup {
  const char* name;
  const char* shell;
  const char* setup;
};

void PrintTo(const ShellSetup& setup, std::ostream* stream) { *stream << setup.name; }

class Completion : public testing::TestWithParam<ShellSetup> {
 protected:
  [[nodiscard]] std::string typed(const std::string& line) const {
    Process terminal(
        {.arguments = {"zsh", "-f", sourceDir() / "tests/ship/type_line.zsh", GetParam().shell,
                       GetParam().setup, "crdsync " + line},
         .environment = {{"PREFIX", installedPrefix()}, {"HOME", home.path()}, {"TERM", "vt100"}},
         .folder = home.path()});
    return terminal.wait(std::chrono::seconds(30)).out;
  }

  TemporaryFolder home;
};

TEST_P(Completion, CompletesCommandsFlagsValuesAndFiles) {
  writeFile(home.path() / "widgets.yaml", "");
  EXPECT_EQ(typed("dif\t--max-p\t3 -o mark\t-f wid\t"), "diff --max-prune 3 -o markdown -f widgets.yaml");
}

TEST_P(Completion, OffersOnlyTheFlagsOfTheCommand) {
  EXPECT_EQ(typed("run --lis\t"), "run --listen");
  EXPECT_EQ(typed("status --lis\t"), "status --lis");
}

INSTANTIATE_TEST_SUITE_P(
    Shells, Completion,
    testing::Values(ShellSetup{"InstalledForBash", "bash --norc -i",
                               "source $PREFIX/share/bash-completion/completions/crdsync"},
                    ShellSetup{"InstalledForZsh", "zsh -f -i",
                               "fpath+=$PREFIX/share/zsh/site-functions; autoload compinit; compinit -u"},
                    ShellSetup{
                        "SourcedInZsh", "zsh -f -i",
                        "autoload compinit; compinit -u; source =($PREFIX/bin/crdsync completion zsh)"}),
    testing::PrintToStringParamName());

}  // namespace
}  // namespace crdsync::test
