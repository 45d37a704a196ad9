#pragma once

#include <memory>
#include <optional>

#include "engine/planning.h"
#include "manifest/loader.h"
#include "source/reader.h"

namespace crdsync::engine {

/// A source as a series of revisions.
class Feed {
 public:
  enum class Empty { Refused, Allowed };

  explicit Feed(const Source& source, Empty empty = Empty::Refused);

  /// Nothing if the source is as at the last poll. Throws RemoteError if git can't be read for now, and
  /// UnreadableRevision or Error if the content is refused.
  std::optional<Revision> poll(const std::stop_token& stop, EarlyCrdList* early = nullptr);

  /// The first revision, retrying transient failures until `stop`.
  Revision read(const std::stop_token& stop, EarlyCrdList* early = nullptr);

 private:
  std::string description_;
  Empty empty_;
  std::unique_ptr<source::Reader> reader_;
  manifest::Loader loader_;
};

SourceTraits traitsOf(const Source& source);

/// What makes two agents' sources the same: the repository, ref and path; or else the content.
std::string sourceIdentity(const SourceTraits& traits, const Revision& revision);

}  // namespace crdsync::engine
