#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "crdsync/source.h"
#include "source/git/http_stream.h"
#include "source/git/known_hosts.h"
#include "source/git/libgit.h"
#include "source/git/url.h"
#include "source/git/watched_call.h"

namespace crdsync::source {

enum class History { TipOnly, Whole };

/// One conversation with a git server, on one thread. Its calls block, and throw Error or RemoteError.
class GitConnection {
 public:
  /// `scratch` is a writable folder.
  GitConnection(const GitSource& source, git_repository* cache, const std::filesystem::path& scratch,
                Watch& watch);

  /// What each of the server's refs points to, with annotated tags peeled.
  std::map<std::string, std::string> refs();
  /// Adds to the cache what these refs or commit ids need. At most once a connection. False if the server
  /// doesn't offer shallow fetches, or fetches by commit id.
  bool download(std::vector<std::string> wanted, History history);

 private:
  /// False if the server answers with a redirect.
  bool connect(git_repository* cache);
  git_remote_callbacks callbacks();
  int supplyKey(git_credential** out, const char* urlUser, unsigned int allowed);
  int supplyPassword(git_credential** out);
  int judgeHostKey(bool valid);
  int refuse(const std::string& reason);
  [[noreturn]] void throwFailure(const GitFailure& failure) const;

  GitUrl url_;
  GitUrl server_;  // Where redirects have led.
  GitCredentials credentials_;
  Watch& watch_;
  HttpSession http_;
  std::optional<KnownHostsTurn> knownHosts_;
  bool credentialOffered_ = false;
  std::string refusal_;  // Why a callback ended the conversation.
  git_fetch_options options_;
  Owned<git_remote, git_remote_free> remote_;
};

}  // namespace crdsync::source
