#include "source/files/disk_tree.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>
#include <ctime>
#include <filesystem>

#include "core/errors.h"
#include "core/files.h"

namespace crdsync::source {
namespace {

NodeKind kindOnDisk(std::filesystem::file_type type) {
  if (type == std::filesystem::file_type::regular) return NodeKind::File;
  if (type == std::filesystem::file_type::directory) return NodeKind::Folder;
  return type == std::filesystem::file_type::symlink ? NodeKind::Link : NodeKind::Special;
}

struct stat statusOf(const Node& file) {
  struct stat status{};
  if (stat(file.location.c_str(), &status) != 0) throwSystemError(file.location);
  return status;
}

}  // namespace

std::vector<Node> DiskTree::list(const Node& folder) {
  std::vector<Node> children;
  try {
    for (const auto& entry : std::filesystem::directory_iterator(folder.location)) {
      children.push_back({kindOnDisk(entry.symlink_status().type()), entry.path()});
    }
  } catch (const std::filesystem::filesystem_error& error) {
    throw Error(fmt::format("{}: {}", folder.location, error.code().message()));
  }
  std::ranges::sort(children, {}, &Node::location);
  return children;
}

Node DiskTree::resolve(const std::string& location) {
  std::error_code failure;
  const std::filesystem::file_type type = std::filesystem::status(location, failure).type();
  if (type == std::filesystem::file_type::not_found) return {NodeKind::Missing};
  if (failure == std::errc::too_many_symbolic_link_levels) return {NodeKind::Loop};
  if (failure) throw Error(fmt::format("{}: {}", location, failure.message()));
  // What /dev/fd leads to may have no path of its own.
  const std::filesystem::path real = std::filesystem::canonical(location, failure);
  return {kindOnDisk(type), failure ? location : real.string()};
}

std::size_t DiskTree::sizeOf(const Node& file) { return static_cast<std::size_t>(statusOf(file).st_size); }

std::string DiskTree::read(const Node& file) { return readFile(file.location); }

std::optional<std::string> changeStamp(const Node& file) {
  const struct stat status = statusOf(file);
  // Some filesystems keep time to the second.
  if (std::abs(std::time(nullptr) - status.st_ctim.tv_sec) < 2) return std::nullopt;
  return fmt::format("{} {} {} {}.{}", status.st_dev, status.st_ino, status.st_size, status.st_ctim.tv_sec,
                     status.st_ctim.tv_nsec);
}

}  // namespace crdsync::source
