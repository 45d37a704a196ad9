#include <fmt/format.h>

#include "core/text.h"
#include "source/git/connection.h"
#include "source/git/origin.h"

namespace crdsync::source {
namespace {

constexpr std::size_t kCommitIdLength = 40;

bool mayBeCommitId(const std::string& ref) {
  return ref.size() >= GIT_OID_MINPREFIXLEN && ref.size() <= kCommitIdLength &&
         ref.find_first_not_of("0123456789abcdefABCDEF") == std::string::npos;
}

struct Fetched {
  std::string commit;
  bool pinned = false;  // The ref is a commit id, which never moves.
};

// One look at the server, which leaves the ref's commit in the cache.
class Fetch {
 public:
  Fetch(const GitSource& source, FetchCache& cache, Watch& watch)
      : source_(source), cache_(cache), watch_(watch), repository_(cache.open()) {}

  Fetched run(const std::string& known) {
    connect();
    const std::string ref = source_.ref.empty() ? "HEAD" : source_.ref;
    // Asking the server is the only way to notice a deleted branch: fetching one succeeds.
    refs_ = connection_->refs();
    if (const std::optional<std::string> name = fullRefName(ref)) {
      commit_ = refs_.at(*name);
      if (commit_ != known) fetchCommit(*name);
    } else if (mayBeCommitId(ref)) {
      pinned_ = true;
      commit_ = lowercase(ref);
      fetchCommit(commit_.size() == kCommitIdLength ? commit_ : "");
    } else {
      throw RemoteError(source_.ref.empty() ? "the repository has no default branch; --ref names one"
                                            : "no branch or tag is named " + ref,
                        Retry::Later);
    }
    return {commit_, pinned_};
  }

 private:
  void connect() { connection_.emplace(source_, repository_.get(), cache_.folder(), watch_); }

  // In git's order, so that a name means the same as in a local repository.
  [[nodiscard]] std::optional<std::string> fullRefName(const std::string& ref) const {
    for (const char* prefix : {"", "refs/", "refs/tags/", "refs/heads/"}) {
      if (refs_.contains(prefix + ref)) return prefix + ref;
    }
    return std::nullopt;
  }

  // Also expands an abbreviated commit_.
  bool isCached() {
    try {
      commit_ = resolveCommit(repository_.get(), commit_);
      return true;
    } catch (const GitFailure& failure) {
      if (failure.code() == GIT_ENOTFOUND) return false;
      if (failure.code() != GIT_EAMBIGUOUS && failure.code() != GIT_EPEEL &&
          failure.code() != GIT_EINVALIDSPEC)
        throw;
      throw RemoteError(fmt::format("{} does not name one commit: {}", source_.ref, failure.what()),
                        Retry::Later);
    }
  }

  // `wanted` is a ref or a full id. Empty means that the commit must be searched for.
  void fetchCommit(const std::string& wanted) {
    if (isCached()) return;
    cache_.beginDownload();
    if (wanted.empty() || !downloadTip(wanted)) {
      if (!wanted.empty()) connect();
      connection_->download(
          pinned_ ? std::vector<std::string>{"refs/heads/*:refs/heads/*", "refs/tags/*:refs/tags/*"}
                  : std::vector{wanted},
          History::Whole);
    }
    const bool found = isCached();
    if (found) remember("tip", commit_);
    if (!found && pinned_) rememberBranches();
    cache_.endDownload();
    if (!found) {
      throw RemoteError(
          pinned_ ? "no branch, tag or commit is named " + source_.ref : "the server did not send " + commit_,
          pinned_ ? Retry::Later : Retry::Soon);
    }
  }

  bool downloadTip(const std::string& wanted) {
    try {
      return connection_->download({wanted}, History::TipOnly);
    } catch (const RemoteError&) {
      // A server's refusal of one commit id reaches us as a mere protocol error.
      if (pinned_ && watch_.beat()) return false;
      throw;
    }
  }

  // The server leaves out of the next download what our refs lead to.
  void remember(const std::string& name, const std::string& commit) {
    const git_oid id = toObjectId(commit);
    acquire<Owned<git_reference, git_reference_free>>(
        git_reference_create, repository_.get(), ("refs/heads/" + name).c_str(), &id, /*force=*/1, nullptr);
  }

  void rememberBranches() {
    std::size_t number = 0;
    for (const auto& [name, commit] : connection_->refs()) {
      if (name.starts_with("refs/heads/")) remember(std::to_string(number++), commit);
    }
  }

  const GitSource& source_;
  FetchCache& cache_;
  Watch& watch_;
  RepositoryHandle repository_;
  std::optional<GitConnection> connection_;
  std::map<std::string, std::string> refs_;
  std::string commit_;
  bool pinned_ = false;
};

class RemoteOrigin : public GitOrigin {
 public:
  RemoteOrigin(GitSource source, Duration silenceTimeout, std::shared_ptr<FetchCaches> fetched)
      : source_(std::move(source)),
        silenceTimeout_(silenceTimeout),
        fetched_(std::move(fetched)),
        cache_((*fetched_)[source_.url]) {}

  std::optional<OpenCommit> latest(const std::string& known, const std::stop_token& stop) override {
    if (!known.empty() && known == pinnedCommit_) return std::nullopt;
    const auto failure = [this](const std::exception& cause) {
      return fmt::format("can't fetch {}: {}", withoutCredentials(source_.url), cause.what());
    };
    try {
      return fetch(known, stop);
    } catch (const Cancelled&) {
      throw;
    } catch (const LoginRefused& error) {
      throw LoginRefused(failure(error), error.retryAfter());
    } catch (const RemoteError& error) {
      throw RemoteError(failure(error), error.retry(), error.retryAfter());
    } catch (const std::runtime_error& cacheTrouble) {
      discardCache();
      throw RemoteError(failure(cacheTrouble), Retry::Soon);
    }
  }

  bool discardCache() override {
    if (cache_) cache_->erase();
    cache_.reset();
    return true;
  }

 private:
  std::optional<OpenCommit> fetch(const std::string& known, const std::stop_token& stop) {
    if (cache_ && cache_->isSpent()) discardCache();
    if (!cache_) cache_ = std::make_shared<FetchCache>(source_.cacheDir);
    const auto fetched = std::make_shared<Fetched>();
    const auto work = [fetched, source = source_, cache = cache_, known](Watch& watch) {
      *fetched = Fetch(source, *cache, watch).run(known);
    };
    if (!runWatched(work, silenceTimeout_, stop)) {
      discardCache();  // The thread that is left behind may still write to it.
      throwIfStopped(stop);
      throw RemoteError("the server was silent for " + formatDuration(silenceTimeout_), Retry::Soon);
    }
    if (fetched->pinned) pinnedCommit_ = fetched->commit;
    if (fetched->commit == known) return std::nullopt;
    return OpenCommit{fetched->commit, cache_, cache_->open()};
  }

  GitSource source_;
  Duration silenceTimeout_;
  std::shared_ptr<FetchCaches> fetched_;
  std::shared_ptr<FetchCache>& cache_;  ///< Our entry in that.
  std::string pinnedCommit_;
};

}  // namespace

std::unique_ptr<GitOrigin> openRemoteOrigin(GitSource source, Duration silenceTimeout,
                                            std::shared_ptr<FetchCaches> fetched) {
  return std::make_unique<RemoteOrigin>(std::move(source), silenceTimeout, std::move(fetched));
}

}  // namespace crdsync::source
