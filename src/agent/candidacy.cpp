#include "agent/candidacy.h"

#include <unistd.h>

#include <array>
#include <climits>

#include "engine/observe.h"
#include "engine/writer.h"

namespace crdsync::agent {

std::string podNameOf(const AgentOptions& options) {
  for (std::string name :
       {options.podName, environmentVariable("POD_NAME"), environmentVariable("HOSTNAME")}) {
    if (!name.empty()) return name;
  }
  std::array<char, HOST_NAME_MAX + 1> host{};
  gethostname(host.data(), host.size() - 1);
  return host.data();
}

std::string settingsOf(const Source& source, const Options& options) {
  const WebhookOptions& webhook = options.webhook;
  Json settings =
      Json::array({options.ifAbsent, options.adopt, options.prune,
                   options.maxPrune ? Json(*options.maxPrune) : Json(), options.accept,
                   options.confirmDeletion, webhook.service, webhook.url, webhook.caFile, webhook.caSecret});
  if (const auto* git = std::get_if<GitSource>(&source)) settings.push_back(git->exclude);
  return toJsonText(settings);
}

void ensureOwnNamespace(const engine::Context& context, const Revision& revision) {
  const ObjectId id{"", "Namespace", "", context.policy.set.ns};
  const auto manifest = std::ranges::find(revision.manifests, id, &Manifest::id);
  if (manifest == revision.manifests.end()) return;
  const engine::Located located{{*manifest, id}, kube::Resource{{"", "v1"}, "namespaces", false}};
  engine::Work work = std::move(engine::observe(context, {&located}, 1).front());
  if (work.step.outcome.retry == Retry::Soon) throw RemoteError(work.step.outcome.message, Retry::Soon);
  if (work.step.writes && !work.step.live)
    engine::applyOver(context, work, nullptr, revision.commit, engine::Phase::Final);
}

}  // namespace crdsync::agent
