#include <fmt/format.h>
#include <glob.h>
#include <unistd.h>

#include <atomic>
#include <map>
#include <set>
#include <utility>
#include <variant>

#include "core/encoding.h"
#include "core/errors.h"
#include "core/log.h"
#include "source/files/disk_tree.h"
#include "source/files/pipe_input.h"
#include "source/manifest_walk.h"
#include "source/paths.h"
#include "source/readers.h"
#include "source/render/chart_renderer.h"
#include "source/render/kustomize.h"

namespace crdsync::source {
namespace {

bool matchesAnything(const std::string& pattern) {
  glob_t matches{};
  const std::unique_ptr<glob_t, void (*)(glob_t*)> freeMatches(&matches, globfree);
  // NOLINTNEXTLINE(concurrency-mt-unsafe): only its expansion of "~" is unsafe.
  return glob(pattern.c_str(), GLOB_NOSORT, nullptr, &matches) == 0;
}

class FileReader : public Reader {
 public:
  FileReader(FileSource source, Timeouts timeouts, Rendering rendering)
      : source_(std::move(source)),
        exclusions_(source_),
        timeouts_(timeouts),
        charts_(std::move(rendering), "") {}

  std::optional<Snapshot> poll(const std::stop_token& stop) override {
    if (readFailed_->exchange(false)) {
      lastOutcome_.reset();
      earlierDigests_.clear();  // If the file stays unreadable, this scan must be the one to say so.
    }
    Snapshot snapshot;
    try {
      snapshot.files = scan(stop);
    } catch (const Cancelled&) {
      throw;
    } catch (const RemoteError&) {
      lastOutcome_.reset();
      throw;
    } catch (const Error& error) {
      if (isNews(error.what())) throw;
      return std::nullopt;
    }
    std::string listing;
    for (const SourceFile& file : snapshot.files) listing += file.displayPath + '\0' + file.fingerprint;
    if (!isNews(sha256Hex(listing))) return std::nullopt;
    snapshot.hiddenFiles = [this, stop] { return hiddenFiles(stop); };
    return snapshot;
  }

 private:
  struct Digest {
    std::optional<std::string> stamp;
    std::string fingerprint;
  };

  struct Rendered {
    std::string inputs;
    std::optional<SourceFile> file;
    std::string error;
  };

  bool isNews(const std::string& outcome) { return std::exchange(lastOutcome_, outcome) != outcome; }

  std::vector<SourceFile> scan(const std::stop_token& stop) {
    ManifestWalk walk(disk_, exclusions_, "-f", stop);
    std::vector<std::variant<SourceFile, Contents>> roots;
    std::set<std::string> seenPaths;
    roots_.clear();
    for (const std::string& path : source_.paths) {
      if (!seenPaths.insert(path).second) continue;
      const Node node = path == "-" || pipes_.contains(path) ? Node{NodeKind::Special} : disk_.resolve(path);
      if (node.kind != NodeKind::Special) {
        if (node.kind == NodeKind::Folder) refuseAmbiguousGlobs(path);
        roots_.push_back({node, node.kind == NodeKind::Folder ? "" : baseName(path), path});
        roots.emplace_back(walk.collect(roots_.back(), node.location));
      } else if (!exclusions_.hides(baseName(path))) {
        roots.emplace_back(pipedFile(path, walk.budget(), stop));
      }
    }

    // Files are opened only now that all their sizes are known to be within the limits.
    std::vector<SourceFile> files;
    for (const auto& root : roots) {
      if (const auto* contents = std::get_if<Contents>(&root)) {
        if (contents->chart) files.push_back(charts_.renderFolder(disk_, *contents->chart, stop));
        for (const Kustomization& found : contents->kustomizations)
          files.push_back(renderedFile(found, stop));
        for (const Found& found : contents->manifests) {
          throwIfStopped(stop);
          files.push_back(diskFile(found, manifestFingerprint(found.node)));
        }
      } else {
        files.push_back(std::get<SourceFile>(root));
      }
    }
    earlierDigests_ = std::exchange(digests_, {});
    scannedBefore_ = true;
    return files;
  }

  std::vector<SourceFile> hiddenFiles(const std::stop_token& stop) {
    std::vector<SourceFile> files;
    for (const Found& root : roots_) {
      for (const Found& found : hiddenManifests(disk_, exclusions_, root, stop)) {
        throwIfStopped(stop);
        try {
          files.push_back(diskFile(found, fingerprintOf(found.node)));
        } catch (const Error& error) {
          log::debug("in an excluded file: {}", error.what());
        }
      }
    }
    return files;
  }

  // isExcluded() sees a path without its -f folder, so a glob can't hide it in one folder and not in another.
  void refuseAmbiguousGlobs(const std::string& folder) {
    for (const std::string& glob : source_.exclude) {
      for (const std::string& other : source_.paths) {
        const std::string prefix = cleanPath(other) + "/";
        if (prefix == cleanPath(folder) + "/" || !cleanPath(glob).starts_with(prefix)) continue;
        const std::string rest = cleanPath(glob).substr(prefix.size());
        if (matchesAnything(joinPath(folder, rest))) {
          throw Error(
              fmt::format("--exclude {} would also hide {}, because a glob applies in every -f folder", glob,
                          joinPath(folder, rest)));
        }
      }
    }
  }

  SourceFile pipedFile(const std::string& path, SizeBudget& budget, const std::stop_token& stop) {
    auto& pipe = pipes_[path];
    if (!pipe.input) pipe.input = std::make_shared<PipeInput>(path);
    const std::string& content = pipe.input->content(stop);
    budget.spend(pipe.input->name(), content.size());
    if (pipe.hash.empty()) pipe.hash = sha256Hex(content);
    return {baseName(path), pipe.input->name(), pipe.hash,
            [input = pipe.input] { return input->content({}); }};
  }

  std::string fingerprintOf(const Node& file) {
    Digest digest{changeStamp(file)};
    const auto earlier = earlierDigests_.find(file.location);
    const bool unchanged =
        digest.stamp && earlier != earlierDigests_.end() && earlier->second.stamp == digest.stamp;
    digest.fingerprint = unchanged ? earlier->second.fingerprint : sha256Hex(disk_.read(file));
    return (digests_[file.location] = std::move(digest)).fingerprint;
  }

  // The first scan has nothing to compare a hash with, and for most commands it is the only scan.
  std::string manifestFingerprint(const Node& file) {
    const std::optional<std::string> stamp = scannedBefore_ ? std::nullopt : changeStamp(file);
    if (!stamp || eaccess(file.location.c_str(), R_OK) != 0) return fingerprintOf(file);
    digests_[file.location] = {stamp, *stamp};
    return *stamp;
  }

  SourceFile diskFile(const Found& found, const std::string& fingerprint) {
    return {found.path, found.displayPath, fingerprint,
            [name = found.displayPath, fingerprint, failed = readFailed_] {
              try {
                std::string content = readFile(name);
                if (changeStamp({NodeKind::File, name}) != fingerprint && sha256Hex(content) != fingerprint)
                  throw Error(name + ": changed while it was being read");
                return content;
              } catch (const Error& error) {
                *failed = true;
                throw RemoteError(error.what(), Retry::Soon);
              }
            }};
  }

  SourceFile renderedFile(const Kustomization& kustomization, const std::stop_token& stop) {
    Rendered current;
    for (const Node& input : kustomizeInputs(disk_, kustomization.node, stop)) {
      current.inputs += input.location + '\0';
      if (input.kind == NodeKind::File) current.inputs += stateOfInput(input);
    }
    current.inputs = sha256Hex(current.inputs);
    Rendered& last = renderings_[kustomization.node.location];
    if (last.inputs != current.inputs) {
      try {
        current.file = heldFile(kustomization.path, kustomization.displayPath,
                                runKustomize({.folder = kustomization.node.location,
                                              .displayPath = kustomization.displayPath,
                                              .timeout = timeouts_.kustomize,
                                              .readsOutsideFolders = kustomization.readsOutsideFolders},
                                             stop));
      } catch (const KustomizationRefused& error) {
        current.error = error.what();
      }
      last = std::move(current);
    }
    if (!last.file) throw Error(last.error);
    return *last.file;
  }

  // kustomize may have no use for a file that is unreadable or too large. If it has, it reports that itself.
  std::string stateOfInput(const Node& file) {
    try {
      return fingerprintOf(file);
    } catch (const Error& error) {
      return error.what();
    }
  }

  struct Pipe {
    std::shared_ptr<PipeInput> input;
    std::string hash;
  };

  FileSource source_;
  Exclusions exclusions_;
  Timeouts timeouts_;
  ChartRenderer charts_;
  DiskTree disk_;
  std::vector<Found> roots_;  ///< Those of the last scan, except pipes.
  std::map<std::string, Pipe> pipes_;
  std::map<std::string, Digest> digests_;
  std::map<std::string, Digest> earlierDigests_;
  bool scannedBefore_ = false;
  std::map<std::string, Rendered> renderings_;
  std::optional<std::string> lastOutcome_;
  std::shared_ptr<std::atomic<bool>> readFailed_ = std::make_shared<std::atomic<bool>>(false);
};

}  // namespace

std::unique_ptr<Reader> openFileReader(FileSource source, Timeouts timeouts, Rendering rendering) {
  return std::make_unique<FileReader>(std::move(source), timeouts, std::move(rendering));
}

}  // namespace crdsync::source
