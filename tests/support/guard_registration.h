#pragma once

#include <fmt/format.h>

#include <string>

#include "core/files.h"
#include "manifest/documents.h"
#include "support/environment.h"

namespace crdsync::test {

/// The webhook configuration of deploy/guard, for a guard on loopback that watches over one API group.
inline Json guardRegistration(const std::string& name, const std::string& group, int port,
                              int timeoutSeconds = 30) {
  Json configuration;
  manifest::readDocuments(readFile(sourceDir() / "deploy/guard/webhook.yaml"), "webhook.yaml",
                          [&](const manifest::Document& document) { configuration = document.value; });
  configuration["metadata"]["name"] = name;
  Json& webhook = configuration["webhooks"][0];
  webhook["clientConfig"] = {{"url", fmt::format("https://127.0.0.1:{}", port)}};
  webhook["timeoutSeconds"] = timeoutSeconds;
  webhook["matchConditions"].push_back(
      {{"name", "own-group"}, {"expression", "oldObject.spec.group == '" + group + "'"}});
  return configuration;
}

}  // namespace crdsync::test
