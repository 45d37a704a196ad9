#pragma once

#include <map>

#include "source/git/libgit.h"
#include "source/tree.h"

namespace crdsync::source {

struct BlobFacts {
  std::size_t size = 0;
  bool isLfsPointer = false;
};

/// By blob id.
using KnownBlobs = std::map<std::string, BlobFacts>;

/// The files of one commit. Targets are relative to the repository. Throws GitFailure if an object is
/// missing or damaged.
class GitTree : public Tree {
 public:
  /// `earlier` saves opening the blobs that the commit shares with the one before.
  GitTree(git_repository* repository, const std::string& commit, KnownBlobs earlier);

  std::vector<Node> list(const Node& folder) override;
  Node resolve(const std::string& location) override;
  std::size_t sizeOf(const Node& file) override { return factsOf(file).size; }
  std::string read(const Node& file) override;

  bool isLfsPointer(const Node& file) { return factsOf(file).isLfsPointer; }
  /// Those that were asked about.
  KnownBlobs takeKnownBlobs() { return std::move(known_); }

 private:
  const BlobFacts& factsOf(const Node& file);
  Node child(const Node& folder, const std::string& name);

  git_repository* repository_;
  Owned<git_odb, git_odb_free> objects_;
  Node top_;
  KnownBlobs earlier_;
  KnownBlobs known_;
};

std::string readBlob(git_repository* repository, const std::string& blobId);

}  // namespace crdsync::source
