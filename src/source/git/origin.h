#pragma once

#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include "core/clock.h"
#include "core/errors.h"
#include "crdsync/source.h"
#include "source/git/fetch_cache.h"
#include "source/git/libgit.h"
#include "source/reader.h"

namespace crdsync::source {

/// A commit, and a repository that holds its files. The repository is opened anew for each, so libgit2's
/// caches and open packs never outlive a snapshot.
struct OpenCommit {
  std::string id;
  std::shared_ptr<const FetchCache> cache;  ///< Null for a local repository.
  RepositoryHandle repository;
};

/// Where the commits of a git source come from.
class GitOrigin {
 public:
  virtual ~GitOrigin() = default;

  /// The commit that the ref names now, or nothing if that is `known`. Throws RemoteError or Cancelled.
  virtual std::optional<OpenCommit> latest(const std::string& known, const std::stop_token& stop) = 0;
  /// Drops what is kept of the repository, because an object could not be read. False if nothing is kept.
  virtual bool discardCache() = 0;
};

std::unique_ptr<GitOrigin> openLocalOrigin(std::string folder, std::string ref);
std::unique_ptr<GitOrigin> openRemoteOrigin(GitSource source, Duration silenceTimeout,
                                            std::shared_ptr<FetchCaches> fetched);

}  // namespace crdsync::source
