#include "source/revisions.h"

#include "core/backoff.h"
#include "core/encoding.h"
#include "source/releases/expansion.h"

namespace crdsync::source {

RevisionReader::RevisionReader(const Source& source, const Options& options, Rendering rendering,
                               Purpose purpose, std::shared_ptr<FetchCaches> fetched)
    : description_(source::describe(source)),
      purpose_(purpose),
      prunes_(options.prune && purpose != Purpose::Baseline),
      rendering_(std::move(rendering)),
      reader_(source::openReader(source, rendering_, std::move(fetched))) {
  if (options.crdsOnly)
    loader_ = manifest::Loader(
        [purpose](const ObjectId& kind) { return purpose != Purpose::Applying && bearsOnReleases(kind); });
}

std::optional<Revision> RevisionReader::poll(const std::stop_token& stop,
                                             const std::function<void()>& onCrd) {
  const std::optional<Snapshot> snapshot = reader_->poll(stop);
  if (!snapshot) return std::nullopt;
  try {
    Revision revision = loader_.load(*snapshot, stop, onCrd);
    if (!revision.leftOut.empty())
      revision.releases = expandReleases(std::exchange(revision.leftOut, {}), *snapshot, rendering_, stop);
    if (revision.manifests.empty() && revision.releases.empty() && purpose_ != Purpose::Baseline)
      throw Error(description_ + (revision.crdsOnly ? ": no CRDs found" : ": no Kubernetes objects found"));
    const bool hasValues =
        !rendering_.valuesFiles.empty() || !rendering_.set.empty() || !rendering_.release.empty();
    if (hasValues && !revision.hasChart)
      throw Error(description_ +
                  ": --values, --set and --release are for a chart, and this source is not a chart");
    if (prunes_)
      revision.hidden = std::make_shared<const HiddenObjects>(hidden_.find(snapshot->hiddenFiles(), stop));
    return revision;
  } catch (const RemoteError&) {
    throw;
  } catch (const Cancelled&) {
    throw;
  } catch (const Error& error) {
    throw UnreadableRevision(snapshot->revision, error.what());
  }
}

Revision RevisionReader::read(const std::stop_token& stop, const std::function<void()>& onCrd) {
  std::optional<Revision> revision;
  retryTransient(systemClock(), stop, [&] { revision = poll(stop, onCrd); });
  return std::move(revision).value();
}

SourceTraits traitsOf(const Source& source) {
  if (std::holds_alternative<MemorySource>(source)) return {.description = source::describe(source)};
  return {.description = asValidUtf8(source::describe(source)),
          .hasRevisions = !std::holds_alternative<FileSource>(source),
          .isExcluded = [source](const std::string& file) { return source::isExcluded(source, file); },
          .isOutsidePath = [source](const std::string& file) { return source::isOutsidePath(source, file); }};
}

std::string sourceIdentity(const SourceTraits& traits, const Revision& revision) {
  if (traits.hasRevisions) return traits.description;
  // A new image brings new files under the old path. A Secret's digest must not be stored.
  std::string digests;
  for (const ManifestPtr& manifest : revision.manifests) {
    if (!manifest->id.isCore("Secret")) digests += manifest->digest;
  }
  constexpr std::size_t kDigits = 16;
  return "content " + sha256Hex(digests).substr(0, kDigits);
}

}  // namespace crdsync::source
