#include "manifest/loader.h"

#include <fmt/format.h>
#include <malloc.h>

#include <atomic>
#include <mutex>

#include "core/errors.h"
#include "core/input_limits.h"
#include "core/log.h"
#include "core/parallel.h"

namespace crdsync::manifest {
namespace {

// More would add to the peak of memory, for a step that is short already.
constexpr std::size_t kParserThreads = 2;
// Two larger files may not fit in memory as trees at once.
constexpr std::size_t kParsedAloneBytes = 2 * limits::kMiB;

}  // namespace

Revision Loader::load(const Snapshot& snapshot, const std::stop_token& stop,
                      const std::function<void()>& onCrd) {
  std::vector<ParsedFile> files(snapshot.files.size());
  KindFilter isWanted;
  if (setsAside_) isWanted = [&](const ObjectId& kind) { return kind.isCrd() || setsAside_(kind); };
  std::mutex readMutex;
  std::atomic<std::size_t> objects = 0;
  std::atomic<std::size_t> bytes = 0;
  std::atomic<std::size_t> growth = 0;
  std::atomic<std::size_t> refusedAt = files.size();
  const auto loadFile = [&](std::size_t index, std::unique_lock<std::mutex>& turn) {
    throwIfStopped(stop);
    const SourceFile& file = snapshot.files[index];
    if (const auto known = parsed_.find(file.displayPath);
        known != parsed_.end() && known->second.fingerprint == file.fingerprint) {
      files[index] = known->second;
    } else {
      turn.lock();
      if (index > refusedAt) return;
      std::string content = file.read();
      if (content.size() < kParsedAloneBytes) turn.unlock();
      log::debug("parsing {}", file.displayPath);
      const std::size_t size = content.size();
      files[index] = {file.fingerprint,
                      readManifests(std::move(content), file.path, file.displayPath, isWanted), size};
      if (turn.owns_lock()) malloc_trim(0);  // The other thread can't reuse what this one has freed.
    }
    objects += files[index].manifests.size();
    if (objects > limits::kObjects) {
      throw Error(fmt::format("{}: the source has more than the limit of {} objects", file.displayPath,
                              limits::kObjects));
    }
    std::size_t ownBytes = 0;
    for (const ManifestPtr& manifest : files[index].manifests) {
      ownBytes += manifest->text.size();
      if (manifest->crd) onCrd();
    }
    // Without aliases, JSON with its quotes and base64 is less than twice as long as the YAML.
    growth += ownBytes - std::min(ownBytes, 2 * files[index].bytes);
    if (growth > limits::kSourceAliasBytes)
      throw Error(fmt::format("{}: aliases expand the source beyond the limit of {} MiB", file.displayPath,
                              limits::kSourceAliasBytes / limits::kMiB));
    bytes += ownBytes;
    if (bytes > limits::kManifestBytes) throw Error(file.displayPath + ": " + tooManyBytes());
  };
  parallelFor(files.size(), kParserThreads, [&](std::size_t index) {
    std::unique_lock turn(readMutex, std::defer_lock);
    try {
      loadFile(index, turn);
    } catch (const std::exception&) {
      refusedAt = index;
      throw;
    }
  });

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
