#include "source/exclusions.h"

#include <fnmatch.h>

#include <algorithm>
#include <span>

#include "core/text.h"
#include "source/paths.h"

namespace crdsync::source {
namespace {

using PathParts = std::span<const std::string>;

bool partsMatch(PathParts glob, PathParts path) {
  if (glob.empty() || path.empty()) return glob.empty() && path.empty();
  if (glob.front() == "**") {
    return partsMatch(glob.subspan(1), path) || partsMatch(glob, path.subspan(1)) || glob.size() == 1;
  }
  return fnmatch(glob.front().c_str(), path.front().c_str(), 0) == 0 &&
         partsMatch(glob.subspan(1), path.subspan(1));
}

}  // namespace

Exclusions::Exclusions(const GitSource& source) : root_(cleanPath(source.path)) {
  for (const std::string& pattern : source.exclude) {
    add(pattern, {});
    fromTop_.push_back({split(cleanPath(pattern), '/'), pattern.ends_with('/')});
  }
}

Exclusions::Exclusions(const FileSource& source) {
  for (const std::string& pattern : source.exclude) add(pattern, source.paths);
}

void Exclusions::add(const std::string& pattern, const std::vector<std::string>& prefixes) {
  const std::string clean = cleanPath(pattern);
  if (clean.empty()) return;
  const bool foldersOnly = pattern.ends_with('/');
  const bool anchored = pattern.find('/') < pattern.size() - 1;
  belowRoot_.push_back({split(anchored ? clean : "**/" + clean, '/'), foldersOnly});
  // Shell completion writes the -f folder in front of the glob.
  for (const std::string& prefix : prefixes) {
    const std::string folder = cleanPath(prefix) + "/";
    if (clean.starts_with(folder))
      belowRoot_.push_back({split(clean.substr(folder.size()), '/'), foldersOnly});
  }
}

bool Exclusions::hides(const std::string& path, bool isFolder) const {
  if (empty()) return false;
  const std::vector<std::string> parts = split(path, '/');
  // The folders of --path itself were asked for by name, so no glob hides them.
  std::size_t rootDepth = root_.empty() || !isWithin(path, root_) ? 0 : split(root_, '/').size();
  if (rootDepth == parts.size() && rootDepth > 0) --rootDepth;
  for (std::size_t depth = rootDepth + 1; depth <= parts.size(); ++depth) {
    const auto anyMatches = [&](const std::vector<Glob>& globs, PathParts candidate) {
      return std::ranges::any_of(globs, [&](const Glob& glob) {
        return (!glob.foldersOnly || isFolder || depth < parts.size()) && partsMatch(glob.parts, candidate);
      });
    };
    const PathParts whole = PathParts(parts).first(depth);
    if (anyMatches(belowRoot_, whole.subspan(rootDepth)) || anyMatches(fromTop_, whole)) return true;
  }
  return false;
}

}  // namespace crdsync::source
