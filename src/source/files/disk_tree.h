#pragma once

#include <optional>

#include "source/tree.h"

namespace crdsync::source {

/// The filesystem. Targets are absolute paths.
class DiskTree : public Tree {
 public:
  std::vector<Node> list(const Node& folder) override;
  Node resolve(const std::string& location) override;
  std::size_t sizeOf(const Node& file) override;
  std::string read(const Node& file) override;
};

/// Text that changes whenever the file does. Nothing if the file changed so lately that another write could
/// still get the same timestamps.
std::optional<std::string> changeStamp(const Node& file);

}  // namespace crdsync::source
