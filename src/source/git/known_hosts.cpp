#include "source/git/known_hosts.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <pwd.h>
#include <unistd.h>

#include <re2/re2.h>
#include <array>
#include <semaphore>
#include <set>
#include <sstream>

#include "core/errors.h"
#include "core/files.h"
#include "core/text.h"
#include "source/git/libgit.h"

namespace crdsync::source {
namespace {

std::binary_semaphore homeFolderTurn(1);

std::string usersKnownHosts() {
  std::string home = environmentVariable("HOME");
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 4096> storage{};
  if (home.empty() && getpwuid_r(geteuid(), &entry, storage.data(), storage.size(), &found) == 0 &&
      found != nullptr) {
    home = entry.pw_dir;
  }
  return home + "/.ssh/known_hosts";
}

// One line that libssh2 can't read makes it refuse the whole file.
bool isReadable(const std::string& hosts, const std::string& key) {
  static const RE2 hashed(R"(\|1\|[+/\w]{27}=\|[+/\w]{27}=)");
  static const RE2 plain(R"([^|,][^,]{0,253}(,[^,]{1,254})*)");
  static const RE2 encoded(R"(AAAA[+/\w]{16,}={0,2})");
  return (RE2::FullMatch(hosts, hashed) || RE2::FullMatch(hosts, plain)) && RE2::FullMatch(key, encoded);
}

// libssh2 knows no markers, so it would accept a revoked key that another line lists.
std::string withoutRevokedKeys(const std::string& knownHosts) {
  std::set<std::string> revoked;
  std::vector<std::array<std::string, 3>> entries;
  for (const std::string& line : split(knownHosts, '\n')) {
    std::array<std::string, 4> words;
    std::istringstream(line) >> words[0] >> words[1] >> words[2] >> words[3];
    if (words[0] == "@revoked") revoked.insert(words[3]);
    if (isReadable(words[0], words[2]) && !words[0].starts_with('@') && !words[0].starts_with('#')) {
      entries.push_back({words[0], words[1], words[2]});
    }
  }
  std::string kept;
  for (const auto& [hosts, type, key] : entries) {
    if (!revoked.contains(key)) kept += fmt::format("{} {} {}\n", hosts, type, key);
  }
  return kept;
}

std::string readKnownHosts(const std::string& file) {
  try {
    return readFile(file);
  } catch (const Error& error) {
    throw RemoteError(
        fmt::format("can't verify the host key: {}; --git-known-hosts names the file", error.what()),
        Retry::Later);
  }
}

// An abandoned connection may still be reading libgit2's setting, so that is set once, to a descriptor.
void pointHomeFolderAt(const std::filesystem::path& folder) {
  const FileDescriptor opened(open(folder.c_str(), O_PATH | O_CLOEXEC));
  if (opened.get() < 0) throwSystemError(folder);
  static const FileDescriptor home = [&] {
    FileDescriptor fixed(fcntl(opened.get(), F_DUPFD_CLOEXEC, 0));
    checkGit(git_libgit2_opts(GIT_OPT_SET_HOMEDIR, fmt::format("/proc/self/fd/{}", fixed.get()).c_str()));
    return fixed;
  }();
  if (dup3(opened.get(), home.get(), O_CLOEXEC) < 0) throwSystemError(folder);
}

}  // namespace

KnownHostsTurn::KnownHostsTurn(const std::string& file, const std::filesystem::path& home,
                               const std::stop_token& abandonment)
    : file_(file.empty() ? usersKnownHosts() : file) {
  writeFile(home / ".ssh/known_hosts", withoutRevokedKeys(readKnownHosts(file_)));
  while (!homeFolderTurn.try_acquire_for(std::chrono::milliseconds(20))) throwIfStopped(abandonment);
  held_ = true;
  try {
    pointHomeFolderAt(home);
  } catch (...) {
    release();
    throw;
  }
  releaseIfAbandoned_.emplace(abandonment, [this] { release(); });
}

void KnownHostsTurn::release() {
  if (held_.exchange(false)) homeFolderTurn.release();
}

}  // namespace crdsync::source
