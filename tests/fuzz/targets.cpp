#include "fuzz/targets.h"

#include "commands/commands.h"
#include "kube/config.h"
#include "kube/watch.h"
#include "manifest/documents.h"
#include "manifest/objects.h"
#include "report/forms.h"
#include "report/yaml.h"
#include "safety/impact_check.h"
#include "schema/diff/crd_diff.h"
#include "schema/normalize.h"
#include "schema/validate/admission.h"
#include "sync/object_planner.h"

namespace crdsync::test {
namespace {

/// False if crdsync refused the input.
template <class Action>
bool accepts(const Action& action) {
  try {
    action();
    return true;
  } catch (const Error&) {
    return false;
  }
}

std::vector<Json> documentsIn(std::string_view input) {
  std::vector<Json> documents;
  manifest::readDocuments(std::string(input), "input", [&](manifest::Document document) {
    documents.push_back(std::move(document.value));
  });
  return documents;
}

/// What is read must survive being written as YAML, planned against another object, and shown.
void fuzzManifest(std::string_view input) {
  std::vector<ManifestPtr> manifests;
  if (!accepts([&] { manifests = manifest::readManifests(std::string(input), "input", "input"); }) ||
      manifests.empty())
    return;
  const ManifestPtr& last = manifests.back();
  if (documentsIn(report::toYaml(last->body())).at(0) != last->body())
    throw std::logic_error("the YAML reads back differently");
  const Policy policy = Policy::from({.webhook = {.url = "https://a"}}, "default");
  accepts([&] { sync::planObject({last, last->id}, documentsIn(input).front(), policy); });
  accepts(
      [&] { report::asMarkdown(commands::compareRevisions({"", {manifests.front()}}, {"", {last}}, {})); });
}

/// Two CRDs, then objects.
void fuzzSchema(std::string_view input) {
  accepts([&] {
    const std::vector<Json> documents = documentsIn(input);
    if (documents.size() < 2) return;
    const auto live = schema::Crd::parse(documents[0]);
    const auto proposed = schema::Crd::parse(documents[1]);
    schema::compareCrds(live, proposed);
    safety::ImpactCheck check(live, proposed);
    for (std::size_t index = 2; index < documents.size(); ++index) {
      schema::problemsUnder(proposed, documents[index]);
      safety::Subject subject{documents[index]};
      for (const std::string& version : check.versionsToList()) check.examine(version, subject);
    }
    static_cast<void>(check.findings());
  });
}

void fuzzKubeconfig(std::string_view input) {
  // Loading reads the CA file, and the fuzzer must not name one.
  std::string text(input);
  if (!accepts([&] { text = toJsonText(Json(documentsIn(input))); }) ||
      text.find(R"("certificate-authority")") != std::string::npos)
    return;
  static const TemporaryFolder folder;
  writeFile(folder.path() / "config", input);
  accepts([&] { kube::loadConfig({.kubeconfig = folder.path() / "config"}, {}); });
}

void fuzzWatch(std::string_view input) {
  kube::WatchDecoder decoder(
      "1", [](const kube::WatchEvent& event) { LiveState::of(at(event.object, "metadata")); });
  accepts([&] {
    decoder.feed(input.substr(0, input.size() / 2));
    decoder.feed(input.substr(input.size() / 2));
  });
}

}  // namespace

const std::map<std::string, FuzzTarget>& fuzzTargets() {
  static const std::map<std::string, FuzzTarget> targets = {{"cel", fuzzCel},
                                                            {"manifest", fuzzManifest},
                                                            {"schema", fuzzSchema},
                                                            {"kubeconfig", fuzzKubeconfig},
                                                            {"watch", fuzzWatch}};
  return targets;
}

}  // namespace crdsync::test
