#include "manifest/loader.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/errors.h"
#include "core/input_limits.h"
#include "core/log.h"

namespace crdsync::manifest {

Loader::ParsedFile Loader::parse(const SourceFile& file) const {
  const auto known = parsed_.find(file.displayPath);
  if (known != parsed_.end() && known->second.fingerprint == file.fingerprint) return known->second;
  KindFilter isWanted;
  if (setsAside_) isWanted = [&](const ObjectId& kind) { return kind.isCrd() || setsAside_(kind); };
  std::string content = file.read();
  log::debug("parsing {}", file.displayPath);
  const std::size_t size = content.size();
  return {file.fingerprint, readManifests(std::move(content), file.path, file.displayPath, isWanted), size};
}

// On one thread. On two cores, a second would delay the requests that go on meanwhile by more than it saves.
Revision Loader::load(const Snapshot& snapshot, const std::stop_token& stop,
                      const std::function<void()>& onCrd) {
  std::vector<ParsedFile> files;
  files.reserve(snapshot.files.size());
  std::size_t objects = 0;
  std::size_t bytes = 0;
  std::size_t growth = 0;
  for (const SourceFile& file : snapshot.files) {
    throwIfStopped(stop);
    const ParsedFile& loaded = files.emplace_back(parse(file));
    objects += loaded.manifests.size();
    if (objects > limits::kObjects) {
      throw Error(fmt::format("{}: the source has more than the limit of {} objects", file.displayPath,
                              limits::kObjects));
    }
    std::size_t ownBytes = 0;
    for (const ManifestPtr& manifest : loaded.manifests) {
      ownBytes += manifest->text.size();
      if (manifest->crd) onCrd();
    }
    // Without aliases, JSON with its quotes and base64 is less than twice as long as the YAML.
    growth += ownBytes - std::min(ownBytes, 2 * loaded.bytes);
    if (growth > limits::kSourceAliasBytes)
      throw Error(fmt::format("{}: aliases expand the source beyond the limit of {} MiB", file.displayPath,
                              limits::kSourceAliasBytes / limits::kMiB));
    bytes += ownBytes;
    if (bytes > limits::kManifestBytes) throw Error(file.displayPath + ": " + tooManyBytes());
  }

  const auto charts = std::ranges::count(snapshot.files, true, &SourceFile::isChart);
  Revision revision{.commit = snapshot.revision,
                    .hasChart = charts > 0,
                    .crdsOnly = setsAside_ || (charts > 0 && charts == std::ssize(snapshot.files))};
  std::map<std::string, ParsedFile> parsed;
  for (std::size_t index = 0; index < files.size(); ++index) {
    for (const ManifestPtr& manifest : files[index].manifests)
      (setsAside_ && !manifest->crd ? revision.leftOut : revision.manifests).push_back(manifest);
    parsed[snapshot.files[index].displayPath] = std::move(files[index]);
  }
  dropRepeats(revision.manifests);
  parsed_ = std::move(parsed);
  return revision;
}

}  // namespace crdsync::manifest
