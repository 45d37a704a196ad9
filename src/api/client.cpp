#include "agent/agent.h"
#include "api/session.h"
#include "backup/archive.h"
#include "backup/restoration.h"
#include "commands/commands.h"
#include "core/backoff.h"
#include "crdsync/crdsync.h"
#include "guard/guard.h"
#include "set/last_look.h"
#include "source/revisions.h"

namespace crdsync {

class Client::Connection : public Session {
 public:
  using Session::Session;
};

namespace {

void requireName(const Options& options) {
  if (options.name.empty()) throw Error("deleting needs --name, the set to delete");
}

bool isServed(const Context& context, const std::string& apiVersion, const std::string& kind) {
  bool served = false;
  retryTransient(context.clock, context.stop, [&] {
    served = context.discovery.find(GroupVersion::parse(apiVersion), kind, context.stop).has_value();
  });
  return served;
}

}  // namespace

Client::Client(const ClusterOptions& cluster)
    : connection_(std::make_unique<Connection>(kube::loadConfig(cluster))) {}
Client::~Client() = default;
Client::Client(Client&&) noexcept = default;
Client& Client::operator=(Client&&) noexcept = default;

const std::string& Client::cluster() const { return connection_->name(); }

Report Client::apply(const Source& source, const Options& options, const std::stop_token& stop) {
  return connection_->wired(options, stop, [&](const Context& context) {
    sync::Executor executor(connection_->writer());
    Revision revision;
    try {
      revision = commands::readSource(context, source);
    } catch (const UnreadableRevision& refusal) {
      if (!refusal.revision().empty())
        commands::recordRefusal(context, executor, source::describe(source), refusal);
      throw;
    }
    if (options.handBack)
      return commands::applyAndHandBack(context, connection_->writer(), source::traitsOf(source),
                                        std::move(revision));
    std::function<Revision()> readAgain;
    if (!revision.commit.empty()) readAgain = [&] { return commands::readSource(context, source); };
    return commands::apply(context, executor, source::traitsOf(source), std::move(revision), readAgain);
  });
}

Report Client::diff(const Source& source, const Options& options, const std::stop_token& stop) {
  return connection_->wired(options, stop, [&](const Context& context) {
    const Revision revision = commands::readSource(context, source, source::RevisionReader::Purpose::Showing);
    return commands::diff(context, source::traitsOf(source), revision);
  });
}

void Client::run(const Source& source, const Options& options, const AgentOptions& agent,
                 const std::stop_token& stop) {
  connection_->withContext(options, stop, [&](const Context& context, Policy& policy) {
    policy.isAgent = true;
    agent::run(context, connection_->writer(), source, agent);
  });
}

void Client::guard(const Options& options, const GuardOptions& guardOptions, const std::stop_token& stop) {
  connection_->withContext(options, stop, [&](const Context& context, Policy& policy) {
    policy.set.name.clear();  // To the guard, every set is someone else's.
    policy.options.accept.clear();
    crdsync::guard::run(context, connection_->writer(), guardOptions);
  });
}

Report Client::audit(const std::vector<std::string>& crdNames, const Options& options,
                     const std::stop_token& stop) {
  return connection_->oneShot(options, stop,
                              [&](const Context& context) { return commands::audit(context, crdNames); });
}

Report Client::ensureCrd(std::string manifest, const Options& options, const std::stop_token& stop) {
  Options ifAbsent = options;
  ifAbsent.ifAbsent = true;
  ifAbsent.prune = false;
  const Source source = MemorySource{{{"crd.yaml", std::move(manifest)}}};
  return connection_->wired(ifAbsent, stop, [&](const Context& context) {
    Revision revision = commands::readSource(context, source);
    for (const ManifestPtr& object : revision.manifests) {
      if (!object->crd) throw Error(object->location + ": " + object->id.text() + " is not a CRD");
    }
    source::SourceTraits partOfTheSet = source::traitsOf(source);
    partOfTheSet.isPartOfSet = true;
    sync::Executor executor(connection_->writer());
    return commands::apply(context, executor, partOfTheSet, std::move(revision));
  });
}

bool Client::hasKind(const std::string& apiVersion, const std::string& kind, const std::stop_token& stop) {
  return connection_->oneShot({.timeout = std::chrono::seconds(30)}, stop,
                              [&](const Context& context) { return isServed(context, apiVersion, kind); });
}

bool Client::waitForKind(const std::string& apiVersion, const std::string& kind,
                         std::chrono::milliseconds timeout, const std::stop_token& stop) {
  return connection_->oneShot({.timeout = timeout}, stop, [&](const Context& context) {
    const auto wait = [&](const Context& within) {
      Backoff polling = Backoff::forPolling();
      while (!isServed(within, apiVersion, kind)) within.clock.sleepFor(polling.next(), within.stop);
    };
    try {
      wait(context);
      return true;
    } catch (const Cancelled&) {
      return !stop.stop_requested() && endsOnALastLook(context, wait);
    }
  });
}

Report Client::waitForCrds(const std::vector<std::string>& names, const Options& options,
                           const std::stop_token& stop) {
  return connection_->oneShot(
      options, stop, [&](const Context& context) { return commands::waitUntilServed(context, names); });
}

Report Client::status(const Options& options, const std::stop_token& stop) {
  return connection_->oneShot(options, stop, commands::status);
}

Report Client::migrate(const std::vector<std::string>& crdNames, const Options& options,
                       const std::stop_token& stop) {
  return connection_->oneShot(options, stop, [&](const Context& context) {
    sync::Executor executor(connection_->writer());
    return commands::migrate(context, executor, crdNames);
  });
}

Report Client::previewMigrate(const std::vector<std::string>& crdNames, const Options& options,
                              const std::stop_token& stop) {
  return connection_->oneShot(
      options, stop, [&](const Context& context) { return commands::previewMigration(context, crdNames); });
}

Report Client::destroy(const Options& options, const std::stop_token& stop) {
  requireName(options);
  return connection_->oneShot(options, stop, [&](const Context& context) {
    sync::Executor executor(connection_->writer());
    return commands::destroy(context, executor);
  });
}

Report Client::previewDestroy(const Options& options, const std::stop_token& stop) {
  requireName(options);
  return connection_->oneShot(options, stop, commands::previewDestroy);
}

BackupList Client::backups(const std::string& crdName, const Options& options, const std::stop_token& stop) {
  return connection_->oneShot(options, stop, [&](const Context& context) {
    return backup::listBackups(*backup::openStore(context), crdName);
  });
}

void Client::deleteBackup(const std::string& name, const Options& options, const std::stop_token& stop) {
  connection_->oneShot(options, stop, [&](const Context& context) {
    sync::Executor(connection_->writer()).deleteBackup(context, name);
    return true;
  });
}

Report Client::restore(const std::string& name, const Options& options, const std::stop_token& stop) {
  return connection_->oneShot(options, stop, [&](const Context& context) {
    return sync::Executor(connection_->writer()).restore(context, name);
  });
}

Report Client::previewRestore(const std::string& name, const Options& options, const std::stop_token& stop) {
  return connection_->oneShot(options, stop, [&](const Context& context) {
    return backup::restore(context, nullptr, name, options.overwrite);
  });
}

}  // namespace crdsync
