#include "source/paths.h"

#include <vector>

#include "core/text.h"

namespace crdsync::source {

std::string joinPath(std::string_view folder, std::string_view name) {
  const bool needsSlash = !folder.empty() && !name.empty() && !folder.ends_with('/');
  return std::string(folder).append(needsSlash ? "/" : "").append(name);
}

std::string parentOf(std::string_view path) {
  const std::size_t slash = path.rfind('/');
  return std::string(path.substr(0, slash == std::string_view::npos ? 0 : slash));
}

std::string baseName(std::string_view path) { return std::string(path.substr(path.rfind('/') + 1)); }

std::string cleanPath(std::string_view path) {
  std::vector<std::string> parts;
  for (std::string& part : split(path, '/')) {
    if (part == ".." && !parts.empty() && parts.back() != "..") {
      parts.pop_back();
    } else if (!part.empty() && part != ".") {
      parts.push_back(std::move(part));
    }
  }
  return join(parts, "/");
}

std::string normalizedPath(const std::string& location) {
  return (location.starts_with('/') ? "/" : "") + cleanPath(location);
}

bool isWithin(std::string_view path, std::string_view folder) {
  return folder.empty() || path == folder ||
         path.starts_with(joinPath(folder, "") + (folder == "/" ? "" : "/"));
}

}  // namespace crdsync::source
