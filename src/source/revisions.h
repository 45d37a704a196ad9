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
  bool isGit = false;
  std::function<bool(const std::string& file)> isExcluded = [](const std::string&) { return false; };
  std::function<bool(const std::string& file)> isOutsidePath = [](const std::string&) { return false; };
};

/// A source as a series of revisions.
class RevisionReader {
 public:
  enum class Purpose {
    Applying,
    Pruning,   ///< Applying, with the objects that --exclude hides looked up as well.
    Baseline,  ///< The old side of a comparison, which may be empty.
  };

  explicit RevisionReader(const Source& source, Purpose purpose = Purpose::Applying);
  RevisionReader(const Source& source, const Options& options)
      : RevisionReader(source, options.prune ? Purpose::Pruning : Purpose::Applying) {}

  /// Nothing if the source is as at the last poll. Throws RemoteError if git can't be read for now, and
  /// UnreadableRevision or Error if the content is refused. `onCrd` is called for each CRD as it is found, on
  /// any thread.
  std::optional<Revision> poll(const std::stop_token& stop, const std::function<void()>& onCrd = [] {});

  /// The first revision, retrying transient failures until `stop`.
  Revision read(const std::stop_token& stop, const std::function<void()>& onCrd = [] {});

 private:
  std::string description_;
  Purpose purpose_;
  std::unique_ptr<source::Reader> reader_;
  manifest::Loader loader_;
  manifest::HiddenObjectFinder hidden_;
};

SourceTraits traitsOf(const Source& source);

/// What makes two agents' sources the same: the repository, ref and path; or else the content.
std::string sourceIdentity(const SourceTraits& traits, const Revision& revision);

}  // namespace crdsync::source
