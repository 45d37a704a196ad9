#include "source/render/chart_renderer.h"

#include "core/encoding.h"
#include "core/keys.h"
#include "core/text.h"
#include "manifest/documents.h"
#include "source/readers.h"

namespace crdsync::source {
namespace {

void recordChart(ChartCrd& one, const std::string& nameAndVersion) {
  one.crd["metadata"]["annotations"][keys::kChart] = nameAndVersion;
}

}  // namespace

ChartRun ChartRenderer::runOf(const std::string& title, const std::string& name,
                              const std::stop_token& stop) const {
  ChartRun run{
      .title = title,
      .release = rendering_.release.empty() ? replaceAll(lowercase(name), "_", "-") : rendering_.release,
      .ns = rendering_.ns,
      .server = rendering_.serverVersion(stop),
      .set = rendering_.set};
  for (const std::string& file : rendering_.valuesFiles) run.values.push_back(readFile(file));
  return run;
}

SourceFile ChartRenderer::remembering(const ChartRun& run, const std::string& digest, const std::string& path,
                                      const std::function<std::vector<ChartCrd>()>& render) {
  Outcome current{sha256Hex(toJsonText({digest, run.server.minor, run.values}))};
  Outcome& last = outcomes_[run.title];
  if (last.inputs != current.inputs) {
    try {
      const std::vector<ChartCrd> crds = render();
      if (crds.empty())
        throw Error(run.title +
                    ": the chart yields no CRD. Many charts have their CRDs off by default: turn them on, as "
                    "with --set "
                    "crds.enabled=true or --set installCRDs=true");
      current.file = heldFile(path, run.title, asDocuments(crds));
      current.file->isChart = true;
    } catch (const RemoteError&) {
      throw;
    } catch (const Cancelled&) {
      throw;
    } catch (const Error& error) {
      current.error = error.what();
    }
    last = std::move(current);
    archives_.forgetUnused();
  }
  if (!last.file) throw Error(last.error);
  return *last.file;
}

SourceFile ChartRenderer::renderFolder(Tree& tree, const Found& chart, const std::stop_token& stop) {
  ChartFiles files = readChartFolder(tree, chart, stop);
  std::string digest;
  for (const auto& [path, content] : files) digest += path + '\0' + sha256Hex(content);
  const Json about = manifest::readDocument(files["Chart.yaml"], chart.displayPath);
  ChartRun run = runOf(chart.displayPath, stringAt(about, "name"), stop);
  return remembering(run, sha256Hex(digest), chart.path, [&] {
    const TemporaryFolder folder(helm_.folder());
    run.chart = folder.path();
    auto dependencies = assembleChart(std::move(files), run.title, run.chart, helm_, archives_, stop);
    std::vector<ChartCrd> crds = crdsOfChart(helm_, run, stop);
    // A chart that only gathers others has a version of its own, which says nothing of theirs.
    for (ChartCrd& one : crds)
      recordChart(one, dependencies.contains(one.dependency)
                           ? dependencies[one.dependency]
                           : stringAt(about, "name") + "-" + stringAt(about, "version"));
    return crds;
  });
}

std::pair<SourceFile, std::string> ChartRenderer::renderArchive(const ChartAddress& address,
                                                                const std::stop_token& stop) {
  const ChartArchive archive = archives_.fetch(address, stop);
  ChartRun run = runOf(address.text(), address.name, stop);
  run.chart = archive.file;
  const auto render = [&] {
    std::vector<ChartCrd> crds = crdsOfChart(helm_, run, stop);
    for (ChartCrd& one : crds) recordChart(one, address.name + "-" + archive.version);
    return crds;
  };
  return {remembering(run, sha256Hex(readFile(archive.file)), address.name, render), archive.version};
}

}  // namespace crdsync::source
