#include "source/git/git_tree.h"

#include <algorithm>
#include <climits>
#include <deque>

#include "core/errors.h"
#include "core/text.h"
#include "source/paths.h"

namespace crdsync::source {
namespace {

using TreeHandle = Owned<git_tree, git_tree_free>;

TreeHandle openFolder(git_repository* repository, const Node& folder) {
  const git_oid id = toObjectId(folder.objectId);
  return acquire<TreeHandle>(git_tree_lookup, repository, &id);
}

NodeKind kindInGit(git_filemode_t mode) {
  if (mode == GIT_FILEMODE_TREE) return NodeKind::Folder;
  if (mode == GIT_FILEMODE_LINK) return NodeKind::Link;
  return mode == GIT_FILEMODE_COMMIT ? NodeKind::Submodule : NodeKind::File;
}

Node nodeOf(const Node& folder, const git_tree_entry* entry) {
  const std::string name = git_tree_entry_name(entry);
  // git's own commands never write such names, but its format can hold them.
  if (name == "." || name == ".." || name.find('/') != std::string::npos) {
    throw Error(joinPath(folder.location, name) + ": not a valid file name");
  }
  return {kindInGit(git_tree_entry_filemode(entry)), joinPath(folder.location, name),
          toHex(*git_tree_entry_id(entry))};
}

}  // namespace

GitTree::GitTree(git_repository* repository, const std::string& commit, KnownBlobs earlier)
    : repository_(repository),
      objects_(acquire<decltype(objects_)>(git_repository_odb, repository)),
      earlier_(std::move(earlier)) {
  const git_oid id = toObjectId(commit);
  const auto handle = acquire<Owned<git_commit, git_commit_free>>(git_commit_lookup, repository, &id);
  top_ = {NodeKind::Folder, "", toHex(*git_commit_tree_id(handle.get()))};
}

std::vector<Node> GitTree::list(const Node& folder) {
  const TreeHandle tree = openFolder(repository_, folder);
  std::vector<Node> children(git_tree_entrycount(tree.get()));
  for (std::size_t index = 0; index < children.size(); ++index) {
    children[index] = nodeOf(folder, git_tree_entry_byindex(tree.get(), index));
  }
  std::ranges::sort(children, {}, &Node::location);
  return children;
}

Node GitTree::child(const Node& folder, const std::string& name) {
  const TreeHandle tree = openFolder(repository_, folder);
  const git_tree_entry* entry = git_tree_entry_byname(tree.get(), name.c_str());
  return entry == nullptr ? Node{NodeKind::Missing} : nodeOf(folder, entry);
}

Node GitTree::resolve(const std::string& location) {
  int linksLeft = 40;  // As many as Linux follows.
  std::vector<Node> trail = {top_};
  std::deque<std::string> names;
  const auto prepend = [&names](const std::string& path) {
    const std::vector<std::string> parts = split(path, '/');
    names.insert(names.begin(), parts.begin(), parts.end());
  };
  prepend(location);
  while (!names.empty()) {
    const std::string name = std::move(names.front());
    names.pop_front();
    if (name.empty() || name == ".") continue;
    if (trail.back().kind != NodeKind::Folder) return {NodeKind::Missing};
    if (name == "..") {
      trail.pop_back();
      if (trail.empty()) return {NodeKind::Outside};
      continue;
    }
    Node next = child(trail.back(), name);
    if (next.kind == NodeKind::Missing || next.kind == NodeKind::Submodule) return next;
    if (next.kind != NodeKind::Link) {
      trail.push_back(std::move(next));
      continue;
    }
    if (--linksLeft < 0) return {NodeKind::Loop};
    if (sizeOf(next) > PATH_MAX) return {NodeKind::Missing};
    const std::string target = read(next);
    if (target.starts_with('/')) return {NodeKind::Outside};
    prepend(target);
  }
  return trail.back();
}

std::string GitTree::read(const Node& file) { return readBlob(repository_, file.objectId); }

const BlobFacts& GitTree::factsOf(const Node& file) {
  if (auto earlier = earlier_.extract(file.objectId)) known_.insert(std::move(earlier));
  if (const auto known = known_.find(file.objectId); known != known_.end()) return known->second;
  constexpr std::size_t kLfsPointerBytes = 1024;
  BlobFacts facts;
  git_object_t type = GIT_OBJECT_INVALID;
  const git_oid id = toObjectId(file.objectId);
  checkGit(git_odb_read_header(&facts.size, &type, objects_.get(), &id));
  facts.isLfsPointer = facts.size < kLfsPointerBytes && read(file).starts_with("version https://git-lfs.");
  return known_[file.objectId] = facts;
}

std::string readBlob(git_repository* repository, const std::string& blobId) {
  const git_oid id = toObjectId(blobId);
  const auto blob = acquire<Owned<git_blob, git_blob_free>>(git_blob_lookup, repository, &id);
  return {static_cast<const char*>(git_blob_rawcontent(blob.get())),
          static_cast<std::size_t>(git_blob_rawsize(blob.get()))};
}

}  // namespace crdsync::source
