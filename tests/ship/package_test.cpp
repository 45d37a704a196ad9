#include <fstream>

#include "core/text.h"
#include "ship/installed.h"
#include "support/cluster_test.h"
#include "support/git_repo.h"
#include "support/git_server.h"

namespace crdsync::test {
namespace {

using testing::HasSubstr;
using testing::Not;

/// By its first bytes, since a library with debug information is too large to read.
bool isBinary(const std::filesystem::path& file) {
  std::string magic(4, '\0');
  std::ifstream(file, std::ios::binary).read(magic.data(), std::ssize(magic));
  return magic == "\177ELF";
}

class Package : public ClusterTest {
 protected:
  static void expectSelfContained(const std::filesystem::path& prefix) {
    const std::string loaded = mustRun({.arguments = {"ldd", prefix / "bin/crdsync"}});
    EXPECT_THAT(loaded, Not(HasSubstr("not found")));
    EXPECT_THAT(loaded, HasSubstr("=> " + prefix.string()));
    std::string references = loaded;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(prefix)) {
      if (entry.is_symlink()) {
        EXPECT_TRUE(entry.exists() && read_symlink(entry).is_relative()) << entry;
      } else if (entry.is_regular_file()) {
        references += isBinary(entry) ? mustRun({.arguments = {"readelf", "--dynamic", entry.path()}})
                                      : readFile(entry);
      }
    }
    const std::filesystem::path tools = CRDSYNC_TOOLS_DIR;
    for (const auto& gone : {sourceDir() / "", binaryDir() / "", tools, weakly_canonical(tools)})
      EXPECT_EQ(references.find(gone.string()), std::string::npos) << gone;

    EXPECT_THAT(readFile(prefix / "share/doc/crdsync/LICENSE"), HasSubstr("Apache License"));
    if (loaded.find("/crdsync/libgit2.so") == std::string::npos) return;
    for (const char* licence : {"libgit2/COPYING", "libssh2/COPYING", "pcre2/LICENCE.md"})
      EXPECT_THAT(readFile(prefix / "share/doc/crdsync" / licence), HasSubstr("Copyright")) << licence;
  }

  void expectToApplyFromGit(const std::filesystem::path& prefix) {
    GitRepo repo;
    const auto expectToApply = [&](const std::string& kind, const std::vector<std::string>& access) {
      const std::string commit = repo.commit({{kind + ".json", crdOf(kind).dump()}});
      Command command = program({"apply"});
      command.arguments.front() = prefix / "bin/crdsync";
      command.arguments.insert(command.arguments.end(), access.begin(), access.end());
      EXPECT_THAT(runProgram(command), exitsWith(0));
      EXPECT_EQ(annotation(crdOf(kind), "crdsync.io/revision"), commit);
    };
    const GitHttpServer https(repo.path());
    expectToApply("Widget", {"--repo", https.url(), "--git-ca-file", https.caFile()});
    GitSshServer ssh(repo.path());
    expectToApply("Gadget", {"--repo", ssh.url(), "--git-ssh-key", ssh.authorizeKey(), "--git-known-hosts",
                             ssh.knownHostsFile()});
  }
};

TEST_F(Package, RunsFromAnInstalledTreeThatWasMoved) {
  expectSelfContained(installedPrefix());
  expectToApplyFromGit(installedPrefix());
}

TEST_F(Package, RunsFromTheUnpackedArchive) {
  const std::filesystem::path packed = scratch.path() / "packed";
  mustRun({.arguments = {CRDSYNC_CPACK, "--config", binaryDir() / "CPackConfig.cmake", "-B", packed}});
  const std::string name =
      "crdsync-" CRDSYNC_VERSION "-linux-" + trim(mustRun({.arguments = {"uname", "-m"}}));
  mustRun({.arguments = {"tar", "-xf", packed / (name + ".tar.gz"), "-C", scratch.path()}});
  remove_all(packed);
  expectSelfContained(scratch.path() / name);
  expectToApplyFromGit(scratch.path() / name);
}

}  // namespace
}  // namespace crdsync::test
