#pragma once

#include <map>
#include <set>
#include <stop_token>
#include <string>
#include <vector>

#include "core/json.h"
#include "core/object.h"
#include "schema/server_version.h"
#include "source/render/helm.h"

namespace crdsync::source {

/// One run of `helm template`.
struct ChartRun {
  std::filesystem::path chart;  ///< A folder or an archive.
  std::string title;            ///< For messages.
  std::string release;
  std::string ns;
  schema::ServerVersion server;
  bool isUpgrade = false;
  std::vector<std::string> values;  ///< The contents of values files, the later over the earlier.
  std::vector<std::string> set;
  std::vector<std::string> setString;
  std::map<std::string, std::string> setLiteral;  ///< These may be secret, so they stay off the command line.
};

struct ChartCrd {
  Json crd;
  std::string dependency;  ///< The name of the top chart's dependency that it is from, or "".
};

/// The CRDs that the chart comes to, without any CA bundle that differs from one run to the next. Throws
/// Error if the chart or its values are refused, and RemoteError if another try may work.
std::vector<ChartCrd> crdsOfChart(Helm& helm, const ChartRun& run, const std::stop_token& stop);

/// Those that come from templates, as opposed to files in a folder `crds`.
std::set<ObjectId> templatedCrdsOf(Helm& helm, const ChartRun& run, const std::stop_token& stop);

/// As the content of a file.
std::string asDocuments(const std::vector<ChartCrd>& crds);

}  // namespace crdsync::source
