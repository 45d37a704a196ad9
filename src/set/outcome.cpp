#include "set/outcome.h"

namespace crdsync {

ObjectReport reportOn(const ObjectId& id, const std::string& version, const std::string& file,
                      const Outcome& outcome) {
  const char* separator = outcome.message.empty() || outcome.backup.message.empty() ? "" : "; ";
  return {.apiVersion = GroupVersion{id.group, version}.text(),
          .kind = id.kind,
          .ns = id.ns,
          .name = id.name,
          .source = file,
          .action = outcome.action,
          .state = outcome.state,
          .message = outcome.message + separator + outcome.backup.message,
          .findings = outcome.findings,
          .awaitsWebhook = outcome.state == State::Pending && outcome.blockedByWebhook,
          .backup = outcome.backup.name};
}

}  // namespace crdsync
