#include "source/render/chart_crds.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <string_view>

#include "core/text.h"
#include "manifest/documents.h"
#include "manifest/objects.h"

namespace crdsync::source {
namespace {

// A shorter value is hardly a secret, and hiding it would garble Helm's own words.
constexpr std::size_t kShortestSecret = 8;

void collectStrings(const Json& value, std::vector<std::string>& strings) {
  if (value.is_string()) strings.push_back(asString(value));
  if (!value.is_structured()) return;
  for (const Json& child : value) collectStrings(child, strings);
}

/// Helm's errors may quote the values that it was given.
std::vector<std::string> secretsOf(const ChartRun& run) {
  std::vector<std::string> secrets;
  for (const std::string& values : run.values)
    collectStrings(manifest::readDocument(values, "the values of " + run.title), secrets);
  for (const std::string& setting : split(join(run.set, ",") + "," + join(run.setString, ","), ','))
    secrets.push_back(setting.substr(setting.find('=') + 1));
  for (const auto& [key, value] : run.setLiteral) secrets.push_back(value);
  std::erase_if(secrets, [](const std::string& secret) { return secret.size() < kShortestSecret; });
  return secrets;
}

enum class Take { Everything, OnlyTemplates };

std::string runTemplate(Helm& helm, const ChartRun& run, const std::stop_token& stop,
                        Take take = Take::Everything) {
  const TemporaryFolder inputs(helm.folder());
  auto fileWith = [&, count = 0](const std::string& content) mutable {
    const std::filesystem::path file = inputs.path() / std::to_string(++count);
    writeFile(file, content);
    return file.string();
  };
  std::vector<std::string> arguments = {"template",
                                        run.chart,
                                        "--skip-tests",
                                        "--name-template=" + run.release,
                                        "--namespace=" + run.ns,
                                        fmt::format("--kube-version=1.{}.0", run.server.minor)};
  if (take == Take::Everything) arguments.emplace_back("--include-crds");
  if (run.isUpgrade) arguments.emplace_back("--is-upgrade");
  for (const std::string& values : run.values) arguments.push_back("--values=" + fileWith(values));
  for (const std::string& setting : run.set) arguments.push_back("--set=" + setting);
  for (const std::string& setting : run.setString) arguments.push_back("--set-string=" + setting);
  for (const auto& [key, value] : run.setLiteral)
    arguments.push_back(fmt::format("--set-file={}={}", key, fileWith(value)));
  ProcessResult result = helm.run(std::move(arguments), stop);
  if (result.exitCode == 0) return std::move(result.out);
  result.out.clear();
  throw Error(fmt::format("{}: helm template failed: {}", run.title, complaintOf(result, secretsOf(run))));
}

/// Helm heads each piece with its file. Only those with a CRD are parsed, so that a flaw in another is no
/// obstacle.
std::vector<ChartCrd> crdsIn(const std::string& output, const std::string& title) {
  constexpr std::string_view kHeading = "---\n# Source: ";
  std::vector<ChartCrd> crds;
  for (std::size_t start = output.find(kHeading); start != std::string::npos;) {
    const std::size_t end = output.find(fmt::format("\n{}", kHeading), start);
    const std::string piece = output.substr(start, end == std::string::npos ? end : end + 1 - start);
    start = end == std::string::npos ? end : end + 1;
    if (!RE2::PartialMatch(piece, R"(kind["']?:\s*["']?CustomResourceDefinition)")) continue;
    const std::string file =
        piece.substr(kHeading.size(), piece.find('\n', kHeading.size()) - kHeading.size());
    ChartCrd found;
    RE2::PartialMatch(file, "^[^/]+/charts/([^/]+)/", &found.dependency);
    for (const ManifestPtr& manifest :
         manifest::readManifests(piece, file, fmt::format("{}: {}", title, file), &ObjectId::isCrd)) {
      found.crd = manifest->body();
      crds.push_back(found);
    }
  }
  return crds;
}

const Json& bundleOf(const ChartCrd& one) {
  return at(one.crd, "spec", "conversion", "webhook", "clientConfig", "caBundle");
}

}  // namespace

std::vector<ChartCrd> crdsOfChart(Helm& helm, const ChartRun& run, const std::stop_token& stop) {
  // It goes to Helm as a template.
  if (!RE2::FullMatch(run.release, "[-.a-z0-9]+"))
    throw Error(fmt::format("{}: \"{}\" is not the name of a release", run.title, run.release));
  std::vector<ChartCrd> crds = crdsIn(runTemplate(helm, run, stop), run.title);
  if (std::ranges::all_of(crds, [](const ChartCrd& one) { return bundleOf(one).is_null(); })) return crds;
  // A CA that the chart makes up has signed no webhook's certificate, since we apply none of its Secrets.
  const std::vector<ChartCrd> again = crdsIn(runTemplate(helm, run, stop), run.title);
  for (ChartCrd& one : crds) {
    if (!contains(again, bundleOf(one), bundleOf))
      eraseAt(one.crd, "spec", "conversion", "webhook", "clientConfig", "caBundle");
  }
  return crds;
}

// The headings can't tell, since a file in `crds` may itself be the output of `helm template`.
std::set<ObjectId> templatedCrdsOf(Helm& helm, const ChartRun& run, const std::stop_token& stop) {
  std::set<ObjectId> ids;
  for (const ChartCrd& one : crdsIn(runTemplate(helm, run, stop, Take::OnlyTemplates), run.title))
    ids.insert(ObjectId::ofCrd(stringAt(one.crd, "metadata", "name")));
  return ids;
}

std::string asDocuments(const std::vector<ChartCrd>& crds) {
  std::string text;
  for (const ChartCrd& one : crds) text += "---\n" + toJsonText(one.crd) + "\n";
  return text;
}

}  // namespace crdsync::source
