#include "source/git/connection.h"

#include <fmt/format.h>

#include <span>

#include "core/files.h"
#include "core/input_limits.h"
#include "core/text.h"
#include "source/git/redirect.h"

namespace crdsync::source {
namespace {

constexpr std::size_t kDownloadBytes = 4 * limits::kSourceBytes;
constexpr int kMostRedirects = 10;

GitConnection& connectionOf(void* payload) { return *static_cast<GitConnection*>(payload); }

// libgit2 may quote the URL of a proxy or of a redirect.
std::string withoutUrlCredentials(const std::string& message) {
  std::vector<std::string> words = split(message, ' ');
  for (std::string& word : words) {
    word =
        word.find("://") == std::string::npos ? word.substr(word.rfind('@') + 1) : withoutCredentials(word);
  }
  return join(words, " ");
}

// Whether the server or our settings are the cause, and not the network or the disk.
bool isRefusal(const GitFailure& failure) {
  const auto says = [&](std::string_view text) {
    return std::string_view(failure.what()).find(text) != std::string_view::npos;
  };
  if (says("status code: 4")) return !says("408") && !says("429");
  if (failure.category() == GIT_ERROR_SSH)
    return failure.code() == GIT_EEOF || says("authenticat") || says("agent") || says("known_hosts");
  return failure.code() == GIT_EAUTH || failure.code() == GIT_ECERTIFICATE ||
         failure.category() == GIT_ERROR_INVALID || says("redirect") || says("content-type") ||
         says("unsupported URL") || says("malformed URL");
}

}  // namespace

GitConnection::GitConnection(const GitSource& source, git_repository* cache,
                             const std::filesystem::path& scratch, Watch& watch)
    : url_(parseGitUrl(source.url)),
      credentials_(source.credentials),
      watch_(watch),
      http_(credentials_.caFile, watch) {
  if (!credentials_.username.empty()) url_.username = credentials_.username;
  try {
    if (url_.scheme == "ssh") knownHosts_.emplace(credentials_.knownHostsFile, scratch, watch.abandonment());
    checkGit(git_fetch_options_init(&options_, GIT_FETCH_OPTIONS_VERSION));
    options_.callbacks = callbacks();
    options_.download_tags = GIT_REMOTE_DOWNLOAD_TAGS_NONE;
    options_.follow_redirects = GIT_REMOTE_REDIRECT_NONE;
    server_ = url_;
    for (int redirects = 0; !connect(cache); ++redirects) {
      if (redirects == kMostRedirects) throw RemoteError("too many redirects", Retry::Later);
      server_ = redirectedUrl(server_, *http_.redirect);
    }
  } catch (const GitFailure& failure) {
    throwFailure(failure);
  }
}

bool GitConnection::connect(git_repository* cache) {
  credentialOffered_ = false;
  options_.proxy_opts.type = server_.scheme == "https" ? GIT_PROXY_AUTO : GIT_PROXY_NONE;
  // Looking for insteadOf rules leaks memory.
  const git_remote_create_options creation{.version = GIT_REMOTE_CREATE_OPTIONS_VERSION,
                                           .repository = cache,
                                           .flags = GIT_REMOTE_CREATE_SKIP_INSTEADOF};
  remote_ = acquire<decltype(remote_)>(git_remote_create_with_opts, http_.aimAt(server_).c_str(), &creation);
  const git_remote_connect_options connecting{.version = GIT_REMOTE_CONNECT_OPTIONS_VERSION,
                                              .callbacks = options_.callbacks,
                                              .proxy_opts = options_.proxy_opts,
                                              .follow_redirects = options_.follow_redirects};
  const int code = git_remote_connect_ext(remote_.get(), GIT_DIRECTION_FETCH, &connecting);
  if (http_.redirect) return false;
  checkGit(code);
  return true;
}

std::map<std::string, std::string> GitConnection::refs() {
  const git_remote_head** heads = nullptr;
  std::size_t count = 0;
  if (const int code = git_remote_ls(&heads, &count, remote_.get()); code < 0) throwFailure(GitFailure(code));
  std::map<std::string, std::string> targets;
  // The peeled entry "NAME^{}" comes right after that of its tag.
  for (const git_remote_head* head : std::span(heads, count)) {
    targets[replaceAll(head->name, "^{}", "")] = toHex(head->oid);
  }
  return targets;
}

bool GitConnection::download(std::vector<std::string> wanted, History history) {
  std::vector<char*> pointers;
  pointers.reserve(wanted.size());
  for (std::string& name : wanted) pointers.push_back(name.data());
  const git_strarray refspecs{pointers.data(), pointers.size()};
  options_.depth = history == History::TipOnly ? 1 : 0;
  const int code = git_remote_download(remote_.get(), &refspecs, &options_);
  if (code >= 0) return true;
  const GitFailure failure(code);
  const bool notOffered = code == GIT_EINVALID || failure.category() == GIT_ERROR_INVALID;
  if (history == History::TipOnly && notOffered) return false;
  throwFailure(failure);
}

git_remote_callbacks GitConnection::callbacks() {
  git_remote_callbacks result{.version = GIT_REMOTE_CALLBACKS_VERSION, .payload = this};
  result.credentials = [](git_credential** out, const char* /*url*/, const char* user, unsigned int allowed,
                          void* self) {
    try {
      GitConnection& connection = connectionOf(self);
      return connection.knownHosts_ ? connection.supplyKey(out, user, allowed)
                                    : connection.supplyPassword(out);
    } catch (const std::exception& error) {
      return connectionOf(self).refuse(error.what());
    }
  };
  result.sideband_progress = [](const char* /*text*/, int /*size*/, void* self) {
    return connectionOf(self).watch_.beat() ? 0 : GIT_EUSER;
  };
  result.transfer_progress = [](const git_indexer_progress* progress, void* self) -> int {
    if (progress->received_bytes > kDownloadBytes) {
      return connectionOf(self).refuse(
          fmt::format("the fetch is past its limit of {} MiB", kDownloadBytes / limits::kMiB));
    }
    return connectionOf(self).watch_.beat() ? 0 : GIT_EUSER;
  };
  if (knownHosts_) {
    result.certificate_check = [](git_cert* /*key*/, int valid, const char* /*host*/, void* self) {
      return connectionOf(self).judgeHostKey(valid != 0);
    };
  }
  return result;
}

int GitConnection::supplyKey(git_credential** out, const char* urlUser, unsigned int allowed) {
  std::string user = urlUser == nullptr ? url_.username : urlUser;
  if (user.empty()) user = "git";
  if ((allowed & GIT_CREDENTIAL_USERNAME) != 0) return git_credential_username_new(out, user.c_str());
  const std::string& key = credentials_.sshKeyFile;
  if (std::exchange(credentialOffered_, true)) {
    return refuse(key.empty() ? "ssh-agent has no key that the server accepts; --git-ssh-key names one"
                              : "the server refused the key " + key);
  }
  if (key.empty()) return git_credential_ssh_key_from_agent(out, user.c_str());
  return git_credential_ssh_key_memory_new(out, user.c_str(), nullptr, (trim(readFile(key)) + "\n").c_str(),
                                           "");
}

int GitConnection::supplyPassword(git_credential** out) {
  if (!isSameServer(url_, server_)) {
    return refuse(
        "redirected to another host or port, which asks for credentials; crdsync sends credentials only to "
        "the host in --repo");
  }
  if (std::exchange(credentialOffered_, true))
    return refuse("the server refused the credentials; if it wants a certain user name, give --git-username");
  const std::string password =
      credentials_.tokenFile.empty() ? url_.password : trim(readFile(credentials_.tokenFile));
  if (password.empty() && !credentials_.tokenFile.empty())
    return refuse(credentials_.tokenFile + " is empty");
  if (password.empty() && url_.username.empty()) {
    return refuse("the server asks for credentials; --git-token-file gives them");
  }
  // GitHub wants this name for an app's token. For most other tokens, any name will do.
  return git_credential_userpass_plaintext_new(
      out, url_.username.empty() ? "x-access-token" : url_.username.c_str(), password.c_str());
}

int GitConnection::judgeHostKey(bool valid) {
  knownHosts_->release();
  // An abandoned connection has lost its turn, and may have been judged by another's file.
  if (!watch_.beat()) return GIT_EUSER;
  return valid ? 0
               : refuse("the server's host key is not among those listed for it in " + knownHosts_->file());
}

int GitConnection::refuse(const std::string& reason) {
  refusal_ = reason;
  return GIT_EUSER;
}

void GitConnection::throwFailure(const GitFailure& failure) const {
  if (!refusal_.empty()) throw LoginRefused(refusal_, http_.retryAfter);
  if (http_.failure) throw RemoteError(*http_.failure);
  const std::string message = abbreviate(withoutUrlCredentials(failure.what()), 500);
  // Hosts answer 403 or 404 to a token that has no access.
  if (isRefusal(failure))
    throw LoginRefused(
        message + (credentialOffered_ && !knownHosts_ ? "; check the token, and --git-username" : ""),
        http_.retryAfter);
  throw RemoteError(message, Retry::Soon, http_.retryAfter);
}

}  // namespace crdsync::source
