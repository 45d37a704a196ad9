#pragma once

#include <memory>
#include <optional>

#include "crdsync/options.h"
#include "manifest/hidden_objects.h"
#include "manifest/loader.h"
#include "source/reader.h"

namespace crdsync::source {

/// What a pass needs to know of the source, besides its objects.
struct SourceTraits {
  std::string description;
  bool hasRevisions = false;  ///< It is git or a packaged chart, and so has a name that outlasts its content.
  bool isPartOfSet = false;   ///< What it lacks has not left the set.
  std::function<bool(const std::string& file)> isExcluded = [](const std::string&) { return false; };
  std::function<bool(const std::string& file)> isOutsidePath = [](const std::string&) { return false; };
};

/// A source as a series of revisions.
class RevisionReader {
 public:
  enum class Purpose {
    Applying,
    Showing,   ///< With --crds-only, HelmReleases and Applications are expanded too.
    Baseline,  ///< The same for the old side of a comparison, which may be empty.
  };

  /// With `options.prune`, the objects that --exclude hides are looked up as well.
  RevisionReader(const Source& source, const Options& options, Rendering rendering, Purpose purpose,
                 std::shared_ptr<FetchCaches> fetched = std::make_shared<FetchCaches>());

  /// Nothing if the source is as at the last poll. Throws RemoteError if git can't be read for now, and
  /// UnreadableRevision or Error if the content is refused. `onCrd` is called for each CRD as it is found, on
  /// any thread.
  std::optional<Revision> poll(const std::stop_token& stop, const std::function<void()>& onCrd = [] {});

  /// The first revision, retrying transient failures until `stop`.
  Revision read(const std::stop_token& stop, const std::function<void()>& onCrd = [] {});

 private:
  std::string description_;
  Purpose purpose_;
  bool prunes_;
  Rendering rendering_;
  std::unique_ptr<source::Reader> reader_;
  manifest::Loader loader_;
  manifest::HiddenObjectFinder hidden_;
};

SourceTraits traitsOf(const Source& source);

/// What makes two agents' sources the same: the repository, ref and path; or else the content.
std::string sourceIdentity(const SourceTraits& traits, const Revision& revision);

}  // namespace crdsync::source
