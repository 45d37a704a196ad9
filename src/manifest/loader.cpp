#include "manifest/loader.h"

#include <fmt/format.h>

#include <atomic>
#include <mutex>

#include "core/errors.h"
#include "core/input_limits.h"
#include "core/log.h"
#include "core/parallel.h"
#include "manifest/objects.h"

namespace crdsync::manifest {
namespace {

// More would add to the peak of memory, for a step that is short already.
constexpr std::size_t kParserThreads = 2;

void refuseDuplicates(const Revision& revision) {
  std::map<ObjectId, const Manifest*> seen;
  for (const ManifestPtr& manifest : revision.manifests) {
    const auto [first, isNew] = seen.emplace(manifest->id, manifest.get());
    if (!isNew) throwDefinedTwice(manifest->id, *first->second, *manifest);
  }
}

}  // namespace

Revision Loader::load(const Snapshot& snapshot, const std::stop_token& stop,
                      const std::function<void()>& onCrd) {
  std::vector<ParsedFile> files(snapshot.files.size());
  std::mutex readMutex;
  std::atomic<std::size_t> objects = 0;
  std::atomic<std::size_t> bytes = 0;
  parallelFor(files.size(), kParserThreads, [&](std::size_t index) {
    throwIfStopped(stop);
    const SourceFile& file = snapshot.files[index];
    if (const auto known = parsed_.find(file.displayPath);
        known != parsed_.end() && known->second.fingerprint == file.fingerprint) {
      files[index] = known->second;
    } else {
      std::unique_lock lock(readMutex);
      std::string content = file.read();
      lock.unlock();
      log::debug("parsing {}", file.displayPath);
      files[index] = {file.fingerprint, readManifests(std::move(content), file.path, file.displayPath)};
    }
    objects += files[index].manifests.size();
    if (objects > limits::kObjects) {
      throw Error(fmt::format("{}: the source has more than the limit of {} objects", file.displayPath,
                              limits::kObjects));
    }
    // Aliases can make the objects far larger than their files.
    for (const ManifestPtr& manifest : files[index].manifests) {
      bytes += manifest->text.size();
      if (manifest->crd) onCrd();
    }
    if (bytes > limits::kSourceBytes) {
      throw Error(fmt::format("{}: the source's objects exceed the limit of {} MiB", file.displayPath,
                              limits::kSourceBytes / limits::kMiB));
    }
  });

  Revision revision{.commit = snapshot.revision};
  std::map<std::string, ParsedFile> parsed;
  for (std::size_t index = 0; index < files.size(); ++index) {
    revision.manifests.insert(revision.manifests.end(), files[index].manifests.begin(),
                              files[index].manifests.end());
    parsed[snapshot.files[index].displayPath] = std::move(files[index]);
  }
  refuseDuplicates(revision);
  parsed_ = std::move(parsed);
  return revision;
}

}  // namespace crdsync::manifest
