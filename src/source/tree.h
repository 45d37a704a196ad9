#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace crdsync::source {

enum class NodeKind {
  File,
  Folder,
  Link,
  Submodule,
  Special,  ///< A pipe, socket or device.
  // The rest are where a path or link can lead instead.
  Missing,
  Outside,
  Loop,
};

struct Node {
  NodeKind kind = NodeKind::Missing;
  std::string location;  ///< Its path with no link in it, and so the same however it was reached.
  std::string objectId;  ///< In git only.
};

/// Folders and files, on disk or in a commit. What can't be read is an exception, never a Missing node.
class Tree {
 public:
  virtual ~Tree() = default;

  /// Sorted by name.
  virtual std::vector<Node> list(const Node& folder) = 0;
  /// Follows every link on the way, so the result is never a Link.
  virtual Node resolve(const std::string& location) = 0;
  virtual std::size_t sizeOf(const Node& file) = 0;
  virtual std::string read(const Node& file) = 0;
};

}  // namespace crdsync::source
