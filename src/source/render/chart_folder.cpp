#include "source/render/chart_folder.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <set>
#include <string_view>

#include "core/input_limits.h"
#include "core/text.h"
#include "manifest/documents.h"
#include "source/paths.h"

namespace crdsync::source {
namespace {

constexpr std::string_view kLocal = "file://";

Json settingsIn(const ChartFiles& files, const std::string& path, const std::string& title) {
  const auto found = files.find(path);
  return found == files.end() ? Json() : manifest::readDocument(found->second, title + ": " + path);
}

/// A version such as 1.2 is a number to YAML.
std::string versionOf(const Json& entry) {
  const Json& version = at(entry, "version");
  return version.is_number() ? version.dump() : asString(version);
}

/// Charts of apiVersion v1 keep these in files of their own.
Json::array_t dependenciesIn(const ChartFiles& files, const std::string& prefix, const std::string& title,
                             bool locked = false) {
  const Json current = settingsIn(files, prefix + (locked ? "Chart.lock" : "Chart.yaml"), title);
  const Json old = settingsIn(files, prefix + (locked ? "requirements.lock" : "requirements.yaml"), title);
  return elementsOf(at(current.contains("dependencies") ? current : old, "dependencies"));
}

class FolderReader {
 public:
  FolderReader(Tree& tree, std::string title, std::stop_token stop)
      : tree_(tree), title_(std::move(title)), stop_(std::move(stop)) {}

  void readChart(const Node& folder, const std::string& prefix) {
    readFolder(folder, prefix);
    for (const Json& dependency : dependenciesIn(files, prefix, title_)) {
      const std::string& repository = stringAt(dependency, "repository");
      if (!repository.starts_with(kLocal)) continue;
      const Node local =
          tree_.resolve(normalizedPath(joinPath(folder.location, repository.substr(kLocal.size()))));
      const std::string name = stringAt(dependency, "name");
      if (local.kind != NodeKind::Folder || name != baseName(cleanPath(name)) || name == "..")
        throw Error(fmt::format("{}: the dependency {} is not at {}", title_, name, repository));
      std::erase_if(files, [&](const auto& file) {
        return RE2::FullMatch(file.first, RE2::QuoteMeta(prefix + "charts/" + name) + R"(-v?\d[^/]*\.tgz)");
      });
      readChart(local, fmt::format("{}charts/{}/", prefix, name));
    }
  }

  ChartFiles files;

 private:
  void readFolder(const Node& folder, const std::string& prefix) {
    constexpr std::size_t kDeepest = 40;
    if (split(prefix, '/').size() > kDeepest || ++folders_ > limits::kObjects)
      throw Error(fmt::format("{}: its links or dependencies lead in a loop, or past {} nested folders",
                              title_, kDeepest));
    for (const Node& child : tree_.list(folder)) {
      throwIfStopped(stop_);
      const std::string path = prefix + baseName(child.location);
      const Node node = child.kind == NodeKind::Link ? tree_.resolve(child.location) : child;
      if (baseName(path) == ".git") continue;
      if (node.kind == NodeKind::Folder) {
        readFolder(node, path + "/");
      } else if (node.kind == NodeKind::File) {
        budget_.spend(title_ + ": " + path, tree_.sizeOf(node));
        files[path] = tree_.read(node);
      } else if (!namesAnUnrelatedFile(baseName(path))) {
        throw Error(fmt::format("{}: {}: {}", title_, path, whyUnusable(node)));
      }
    }
  }

  Tree& tree_;
  std::string title_;
  std::stop_token stop_;
  SizeBudget budget_;
  std::size_t folders_ = 0;
};

/// The versions in which the chart brings along the dependency charts/NAME, by the path of each archive or
/// folder.
std::map<std::string, std::string> vendored(const ChartFiles& files, const std::string& stem,
                                            const std::string& title) {
  std::map<std::string, std::string> versions;
  const RE2 archive(RE2::QuoteMeta(stem) + R"(-(v?\d+\.[^/]*)\.tgz)");
  for (const auto& [path, content] : files) {
    if (std::string version; RE2::FullMatch(path, archive, &version)) versions[path] = version;
  }
  if (const Json own = settingsIn(files, stem + "/Chart.yaml", title); !own.is_null())
    versions[stem] = versionOf(own);
  return versions;
}

/// Helm renders whatever version lies in charts/, so a stale lock file would pass for the upgrade that it
/// hides.
void requireFittingVersions(Helm& helm, const std::filesystem::path& folder, const std::string& title,
                            const std::stop_token& stop) {
  const ProcessResult listed = helm.run({"dependency", "list", folder, "--max-col-width=1000"}, stop);
  if (std::string name; RE2::PartialMatch(listed.out, R"((?m)^(\S+).*\twrong version)", &name))
    throw Error(
        fmt::format("{}: the locked or vendored version of {} is not one that the chart asks for; run `helm "
                    "dependency update`",
                    title, name));
}

/// Adds what the chart under `prefix` depends on and does not bring along, and drops what that supersedes.
std::map<std::string, std::string> addDependencies(ChartFiles& files, const std::string& prefix,
                                                   const std::string& title, ChartArchives& archives,
                                                   const std::stop_token& stop) {
  const Json::array_t dependencies = dependenciesIn(files, prefix, title);
  const Json::array_t locks = dependenciesIn(files, prefix, title, true);
  std::map<std::string, std::string> charts;
  std::set<std::string> superseded;
  std::set<std::string> needed;
  for (std::size_t index = 0; index < dependencies.size(); ++index) {
    const Json& dependency = dependencies[index];
    ChartAddress address{stringAt(dependency, "repository"), stringAt(dependency, "name"),
                         versionOf(dependency)};
    const auto isItsLock = [&](const Json& lock) { return at(lock, "name") == address.name; };
    const auto lock = index < locks.size() && isItsLock(locks[index])
                          ? locks.begin() + static_cast<std::ptrdiff_t>(index)
                          : std::ranges::find_if(locks, isItsLock);
    if (lock != locks.end() && !address.isPinned()) address.version = versionOf(*lock);
    const bool isRemote = !address.repository.empty() && !address.repository.starts_with(kLocal);

    std::string version;
    for (const auto& [path, brought] : vendored(files, prefix + "charts/" + address.name, title)) {
      const bool serves =
          !isRemote || !address.isPinned() || brought == address.version || "v" + address.version == brought;
      (serves ? needed : superseded).insert(path);
      if (serves) version = brought;
    }
    if (version.empty() && isRemote) {
      const ChartArchive archive = archives.fetch(address, stop);
      version = archive.version;
      const std::string path =
          fmt::format("{}charts/{}-{}.tgz", prefix, address.name, replaceAll(version, "/", "_"));
      files[path] = readFile(archive.file);
      needed.insert(path);
    }
    charts[dependency.contains("alias") ? stringAt(dependency, "alias") : address.name] =
        address.name + "-" + version;
  }
  std::erase_if(files, [&](const auto& file) {
    return std::ranges::any_of(superseded, [&](const std::string& path) {
      return isWithin(file.first, path) && !needed.contains(path);
    });
  });
  return charts;
}

}  // namespace

ChartFiles readChartFolder(Tree& tree, const Found& chart, const std::stop_token& stop) {
  FolderReader reader(tree, chart.displayPath, stop);
  reader.readChart(chart.node, "");
  return std::move(reader.files);
}

std::map<std::string, std::string> assembleChart(ChartFiles files, const std::string& title,
                                                 const std::filesystem::path& folder, Helm& helm,
                                                 ChartArchives& archives, const std::stop_token& stop) {
  std::map<std::string, std::string> charts = addDependencies(files, "", title, archives, stop);
  // Helm would leave out in silence what a subchart in a folder lacks.
  std::vector<std::string> subcharts;
  for (const auto& [path, content] : files) {
    if (std::string prefix; RE2::FullMatch(path, R"(((?:charts/[^/]+/)+)Chart\.yaml)", &prefix))
      subcharts.push_back(prefix);
  }
  for (const std::string& prefix : subcharts) addDependencies(files, prefix, title, archives, stop);
  for (const auto& [path, content] : files) writeFile(folder / path, content);
  if (!charts.empty()) requireFittingVersions(helm, folder, title, stop);
  return charts;
}

}  // namespace crdsync::source
