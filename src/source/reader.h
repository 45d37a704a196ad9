#pragma once

#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include "core/snapshot.h"
#include "crdsync/source.h"
#include "source/render/rendering.h"

namespace crdsync::source {

/// Turns a Source into snapshots. One thread uses it at a time.
class Reader {
 public:
  virtual ~Reader() = default;

  /// The manifest files as they are now, in a stable order. Nothing if they are known to be as at the last
  /// poll that returned or threw a plain Error, which is cheap to find out.
  ///
  /// Throws RemoteError if the git server can't be reached (Retry::Soon), or refuses us or lacks the ref
  /// (Retry::Later); UnreadableRevision or Error if the content can't be used; and Cancelled within a
  /// moment of `stop`, even if a server is stalling.
  virtual std::optional<Snapshot> poll(const std::stop_token& stop) = 0;
};

class FetchCache;
/// What has been fetched from git, by the repository's URL. Readers that share it must take turns.
using FetchCaches = std::map<std::string, std::shared_ptr<FetchCache>>;

/// Does no I/O: problems show in poll().
std::unique_ptr<Reader> openReader(const Source& source, const Rendering& rendering = {},
                                   std::shared_ptr<FetchCaches> fetched = std::make_shared<FetchCaches>());

/// Identifies the source in logs and in the set's record: the URL without credentials, the ref and the path.
std::string describe(const Source& source);

/// Whether --exclude hides the file with this SourceFile::path.
bool isExcluded(const Source& source, const std::string& path);

/// Whether the file with this SourceFile::path lies outside a git source's --path.
bool isOutsidePath(const Source& source, const std::string& path);

}  // namespace crdsync::source
