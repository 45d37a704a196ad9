#pragma once

#include <string>
#include <vector>

#include "crdsync/source.h"

namespace crdsync::source {

/// The --exclude globs of a source. They read much as in .gitignore; docs/sources.md has the rules.
class Exclusions {
 public:
  explicit Exclusions(const GitSource& source);
  explicit Exclusions(const FileSource& source);

  [[nodiscard]] bool empty() const { return belowRoot_.empty(); }
  /// Takes a SourceFile::path, or a folder's path of that form. A hidden folder hides all that it holds.
  [[nodiscard]] bool hides(const std::string& path, bool isFolder = false) const;

 private:
  struct Glob {
    std::vector<std::string> parts;
    bool foldersOnly = false;
  };

  void add(const std::string& pattern, const std::vector<std::string>& prefixes);

  std::string root_;
  std::vector<Glob> belowRoot_;
  std::vector<Glob> fromTop_;
};

}  // namespace crdsync::source
