#include "agent/identity.h"

#include <unistd.h>

#include <array>
#include <climits>

#include "core/files.h"
#include "core/json.h"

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
  if (!options.backupDir.empty()) settings.push_back(options.backupDir);
  if (options.crdsOnly || options.atomic || options.shared || !options.values.empty() ||
      !options.set.empty() || !options.release.empty())
    settings.push_back(
        {options.crdsOnly, options.atomic, options.shared, options.values, options.set, options.release});
  if (const auto* git = std::get_if<GitSource>(&source)) settings.push_back(git->exclude);
  return toJsonText(settings);
}

}  // namespace crdsync::agent
