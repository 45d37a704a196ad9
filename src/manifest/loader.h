#pragma once

#include <map>
#include <stop_token>
#include <string>
#include <vector>

#include "core/snapshot.h"
#include "manifest/objects.h"

namespace crdsync::manifest {

/// Turns snapshots into revisions, parsing only the files that differ from the last good one.
class Loader {
 public:
  Loader() = default;
  /// Loads only CRDs, and the kinds that it `setsAside` in Revision::leftOut.
  explicit Loader(KindFilter setsAside) : setsAside_(std::move(setsAside)) {}

  /// Throws Error if any file is unreadable or an object is defined in two ways. An unchanged file yields the
  /// same Manifest pointers as before. `onCrd` is called for each CRD as it is found.
  Revision load(
      const Snapshot& snapshot, const std::stop_token& stop = {}, const std::function<void()>& onCrd = [] {});

 private:
  struct ParsedFile {
    std::string fingerprint;
    std::vector<ManifestPtr> manifests;
    std::size_t bytes = 0;  ///< Of the file.
  };
  [[nodiscard]] ParsedFile parse(const SourceFile& file) const;

  KindFilter setsAside_;
  std::map<std::string, ParsedFile> parsed_;
};

}  // namespace crdsync::manifest
