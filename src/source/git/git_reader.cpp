#include <fmt/format.h>

#include <atomic>

#include "core/text.h"
#include "source/git/git_tree.h"
#include "source/git/kustomization.h"
#include "source/git/origin.h"
#include "source/git/url.h"
#include "source/manifest_walk.h"
#include "source/paths.h"
#include "source/readers.h"
#include "source/render/chart_renderer.h"

namespace crdsync::source {
namespace {

class GitReader : public Reader {
 public:
  GitReader(GitSource source, Timeouts timeouts, Rendering rendering, std::shared_ptr<FetchCaches> fetched)
      : source_(std::move(source)),
        exclusions_(source_),
        timeouts_(timeouts),
        charts_(std::move(rendering), source_.cacheDir) {
    const std::optional<std::string> folder = localFolderOf(source_.url);
    origin_ = folder ? openLocalOrigin(*folder, source_.ref)
                     : openRemoteOrigin(source_, timeouts.gitSilence, std::move(fetched));
  }

  std::optional<Snapshot> poll(const std::stop_token& stop) override {
    throwIfStopped(stop);
    startLibgit();
    if (readFailed_->exchange(false)) {
      origin_->discardCache();
      delivered_.clear();
    }
    std::optional<OpenCommit> latest = origin_->latest(delivered_, stop);
    if (!latest) return std::nullopt;
    const auto commit = std::make_shared<const OpenCommit>(std::move(*latest));
    try {
      Snapshot snapshot{commit->id, filesOf(commit, stop),
                        [this, commit, stop] { return hiddenFilesOf(commit, stop); }};
      delivered_ = commit->id;
      return snapshot;
    } catch (const GitFailure& failure) {
      throw RemoteError(fmt::format("can't read commit {} of {}: {}", commit->id,
                                    withoutCredentials(source_.url), failure.what()),
                        origin_->discardCache() ? Retry::Soon : Retry::Later);
    } catch (const Cancelled&) {
      throw;
    } catch (const RemoteError&) {
      throw;
    } catch (const Error& error) {
      delivered_ = commit->id;
      throw UnreadableRevision(commit->id, error.what());
    }
  }

 private:
  std::vector<SourceFile> filesOf(const std::shared_ptr<const OpenCommit>& commit,
                                  const std::stop_token& stop) {
    GitTree tree(commit->repository.get(), commit->id, std::exchange(knownBlobs_, {}));
    const std::string path = cleanPath(source_.path);
    const Node root = tree.resolve(path);
    if (root.kind == NodeKind::Missing || isWithin(path, "..")) {
      throw Error(fmt::format("--path {}: no such file or folder in the repository", source_.path));
    }
    const Contents contents = ManifestWalk(tree, exclusions_, "--path", stop).collect({root, path, path}, "");
    if (contents.chart) return {charts_.renderFolder(tree, *contents.chart, stop)};
    std::vector<SourceFile> files;
    files.reserve(contents.kustomizations.size() + contents.manifests.size());
    for (const Kustomization& found : contents.kustomizations)
      files.push_back(renderFromGit(tree, found, source_.cacheDir, timeouts_.kustomize, stop));
    for (const Found& found : contents.manifests) {
      if (tree.isLfsPointer(found.node)) {
        throw Error(found.path +
                    ": a Git LFS pointer, and crdsync doesn't fetch those; commit the file itself");
      }
      files.push_back(blobFile(commit, found));
    }
    knownBlobs_ = tree.takeKnownBlobs();
    return files;
  }

  std::vector<SourceFile> hiddenFilesOf(const std::shared_ptr<const OpenCommit>& commit,
                                        const std::stop_token& stop) {
    try {
      GitTree tree(commit->repository.get(), commit->id, std::exchange(knownHiddenBlobs_, {}));
      const std::string path = cleanPath(source_.path);
      std::vector<SourceFile> files;
      for (const Found& found : hiddenManifests(tree, exclusions_, {tree.resolve(path), path, path}, stop))
        files.push_back(blobFile(commit, found));
      knownHiddenBlobs_ = tree.takeKnownBlobs();
      return files;
    } catch (const GitFailure& failure) {
      *readFailed_ = true;
      throw RemoteError(fmt::format("the excluded files can't be read from git: {}", failure.what()),
                        commit->cache ? Retry::Soon : Retry::Later);
    }
  }

  [[nodiscard]] SourceFile blobFile(const std::shared_ptr<const OpenCommit>& commit,
                                    const Found& found) const {
    const std::string& blob = found.node.objectId;
    return {found.path, found.displayPath, blob, [commit, blob, path = found.path, failed = readFailed_] {
              try {
                return readBlob(commit->repository.get(), blob);
              } catch (const GitFailure& failure) {
                *failed = true;
                throw RemoteError(fmt::format("{}: can't be read from git: {}", path, failure.what()),
                                  commit->cache ? Retry::Soon : Retry::Later);
              }
            }};
  }

  GitSource source_;
  Exclusions exclusions_;
  Timeouts timeouts_;
  ChartRenderer charts_;
  std::unique_ptr<GitOrigin> origin_;
  std::string delivered_;
  KnownBlobs knownBlobs_;
  KnownBlobs knownHiddenBlobs_;
  std::shared_ptr<std::atomic<bool>> readFailed_ = std::make_shared<std::atomic<bool>>(false);
};

}  // namespace

std::unique_ptr<Reader> openGitReader(GitSource source, Timeouts timeouts, Rendering rendering,
                                      std::shared_ptr<FetchCaches> fetched) {
  return std::make_unique<GitReader>(std::move(source), timeouts, std::move(rendering), std::move(fetched));
}

}  // namespace crdsync::source
