#pragma once

#include <memory>
#include <optional>

#include "engine/planning.h"
#include "manifest/hidden_objects.h"
#include "manifest/loader.h"
#include "source/reader.h"

namespace crdsync::engine {

/// A source as a series of revisions.
class Feed {
 public:
  enum class Purpose {
    Applying,
    Pruning,   ///< Applying, with the objects that --exclude hides looked up as well.
    Baseline,  ///< The old side of a comparison, which may be empty.
  };

  explicit Feed(const Source& source, Purpose purpose = Purpose::Applying);
  Feed(const Source& source, const Options& options)
      : Feed(source, options.prune ? Purpose::Pruning : Purpose::Applying) {}

  /// Nothing if the source is as at the last poll. Throws RemoteError if git can't be read for now, and
  /// UnreadableRevision or Error if the content is refused.
  std::optional<Revision> poll(const std::stop_token& stop, EarlyCrdList* early = nullptr);

  /// The first revision, retrying transient failures until `stop`.
  Revision read(const std::stop_token& stop, EarlyCrdList* early = nullptr);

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

}  // namespace crdsync::engine
