#include "source/reader.h"

#include "core/text.h"
#include "source/exclusions.h"
#include "source/paths.h"
#include "source/readers.h"

namespace crdsync::source {

std::unique_ptr<Reader> openReader(const Source& source, const Rendering& rendering,
                                   std::shared_ptr<FetchCaches> fetched) {
  if (const auto* chart = std::get_if<ChartSource>(&source)) return openChartReader(*chart, rendering);
  if (const auto* git = std::get_if<GitSource>(&source))
    return openGitReader(*git, {}, rendering, std::move(fetched));
  if (const auto* files = std::get_if<FileSource>(&source)) return openFileReader(*files, {}, rendering);
  return openMemoryReader(std::get<MemorySource>(source));
}

std::string describe(const Source& source) {
  if (const auto* chart = std::get_if<ChartSource>(&source))
    return trim(withoutCredentials(chart->ref) + " " + chart->version);
  if (const auto* git = std::get_if<GitSource>(&source)) {
    const std::string path = cleanPath(git->path);
    return withoutCredentials(git->url) + (git->ref.empty() ? "" : " ref " + git->ref) +
           (path.empty() ? "" : " path " + path);
  }
  if (const auto* files = std::get_if<FileSource>(&source)) {
    std::vector<std::string> names;
    names.reserve(files->paths.size());
    for (const std::string& path : files->paths) names.push_back(path == "-" ? "stdin" : path);
    return join(names, ", ");
  }
  return "memory";
}

bool isExcluded(const Source& source, const std::string& path) {
  if (const auto* git = std::get_if<GitSource>(&source)) return Exclusions(*git).hides(path);
  if (const auto* files = std::get_if<FileSource>(&source)) return Exclusions(*files).hides(path);
  return false;
}

bool isOutsidePath(const Source& source, const std::string& path) {
  const auto* git = std::get_if<GitSource>(&source);
  return git != nullptr && !isWithin(path, cleanPath(git->path));
}

}  // namespace crdsync::source
