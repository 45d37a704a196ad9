#pragma once

#include <map>
#include <stop_token>
#include <string>
#include <vector>

#include "source/render/helm.h"

namespace crdsync::source {

struct ChartAddress {
  std::string repository;  ///< A chart repository's URL or its name after "@", or an oci:// folder.
  std::string name;
  std::string version;  ///< A version, a range, or "" for the latest.

  /// `ref` is the repository with /NAME added. Throws Error.
  static ChartAddress parse(const std::string& ref, const std::string& version);

  [[nodiscard]] bool isPinned() const;
  /// Without credentials.
  [[nodiscard]] std::string text() const;
};

struct ChartArchive {
  std::filesystem::path file;
  std::string version;
};

/// Downloads charts. One that is pinned to a version is downloaded once.
class ChartArchives {
 public:
  /// `helm` must outlive it.
  explicit ChartArchives(Helm& helm) : helm_(helm) {}

  /// The file stays until the second forgetUnused() from now. Throws RemoteError, as a git server's failure
  /// would.
  ChartArchive fetch(const ChartAddress& address, const std::stop_token& stop);
  /// Removes the archives that nothing has asked for since the last call.
  void forgetUnused();

 private:
  /// Tells Helm of the repository. Returns the name under which it then pulls the chart.
  std::string introduce(const ChartAddress& address, std::vector<std::string>& secrets,
                        const std::stop_token& stop);

  Helm& helm_;
  std::map<std::string, ChartArchive> used_;
  std::map<std::string, ChartArchive> unused_;
};

}  // namespace crdsync::source
