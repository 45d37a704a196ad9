#pragma once

#include <string>
#include <string_view>

// Paths inside a source: separated by "/", with "" for the top.
namespace crdsync::source {

std::string joinPath(std::string_view folder, std::string_view name);
std::string parentOf(std::string_view path);
std::string baseName(std::string_view path);

/// Without "." parts and without slashes at either end. ".." remains only at the start.
std::string cleanPath(std::string_view path);

/// The same for a location in a tree, which may be absolute. Like kustomize, it drops ".." before following
/// links.
std::string normalizedPath(const std::string& location);

/// Whether `path` is `folder` or lies under it.
bool isWithin(std::string_view path, std::string_view folder);

}  // namespace crdsync::source
