#include "cli/commands.h"

#include <unistd.h>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <system_error>

namespace crdsync::cli {
namespace {

Format formatOf(const Arguments& arguments) {
  if (arguments.output == "json") return Format::JsonObject;
  if (arguments.output == "markdown") return Format::Markdown;
  const char* noColor = std::getenv("NO_COLOR");  // NOLINT(concurrency-mt-unsafe): nothing sets variables.
  return isatty(STDOUT_FILENO) == 1 && (noColor == nullptr || *noColor == '\0') ? Format::ColoredText
                                                                                : Format::Text;
}

/// For a report that has only an error. Empty if the kubeconfig is what failed.
std::string clusterOf(const Arguments& arguments) {
  try {
    return arguments.base.empty() && arguments.contexts.empty() ? Client(arguments.cluster).cluster() : "";
  } catch (const Error&) {
    return "";
  }
}

int printReport(const Arguments& arguments, const Report& report) {
  for (const std::string& warning : report.warnings) writeLog(LogLevel::Warning, warning);
  if (report.kind != Report::Kind::Status) {
    for (const std::string& error : report.errors) writeLog(LogLevel::Error, error);
  }
  print(formatReport(report, formatOf(arguments)));
  return report.exitCode();
}

int printFleet(const Arguments& arguments, const FleetReport& fleet) {
  for (const Report& report : fleet.clusters) {
    for (const std::string& warning : report.warnings)
      writeLog(LogLevel::Warning, report.cluster + ": " + warning);
    for (const std::string& error : report.errors) writeLog(LogLevel::Error, report.cluster + ": " + error);
  }
  print(formatFleet(fleet, formatOf(arguments)));
  return fleet.exitCode();
}

/// A command whose result is a report. A pipeline that posts or parses that gets an error in the same form.
auto reporting(Report (*produce)(const Arguments&, const std::stop_token&),
               Report::Kind kindOfError = Report::Kind::Done,
               FleetReport (*onFleet)(const Arguments&, const std::stop_token&) = nullptr) {
  return [=](const Arguments& arguments, const std::stop_token& stop) {
    Report report;
    std::optional<FleetReport> fleet;
    try {
      if (arguments.contexts.empty()) {
        report = produce(arguments, stop);
      } else {
        fleet = onFleet(arguments, stop);
      }
    } catch (const Error& error) {
      report = {.kind = kindOfError, .errors = {error.what()}, .cluster = clusterOf(arguments)};
    }
    return fleet ? printFleet(arguments, *fleet) : printReport(arguments, report);
  };
}

// A mistake in the source's flags is named before one in the kubeconfig.
Report runApply(const Arguments& arguments, const std::stop_token& stop) {
  const Source source = arguments.source();
  return Client(arguments.cluster).apply(source, arguments.options, stop);
}

Report runDiff(const Arguments& arguments, const std::stop_token& stop) {
  const Source source = arguments.source();
  if (!arguments.base.empty()) return diffSources(arguments.baseSource(), source, arguments.options, stop);
  return Client(arguments.cluster).diff(source, arguments.options, stop);
}

FleetReport runFleetDiff(const Arguments& arguments, const std::stop_token& stop) {
  return diffFleet(arguments.fleet(), arguments.source(), arguments.options, stop);
}

Report runAudit(const Arguments& arguments, const std::stop_token& stop) {
  return Client(arguments.cluster).audit(arguments.crds, arguments.options, stop);
}

FleetReport runFleetAudit(const Arguments& arguments, const std::stop_token& stop) {
  return auditFleet(arguments.fleet(), arguments.crds, arguments.options, stop);
}

int runGuard(const Arguments& arguments, const std::stop_token& stop) {
  Client(arguments.cluster).guard(arguments.options, arguments.guard, stop);
  return 0;
}

int runAgent(const Arguments& arguments, const std::stop_token& stop) {
  const Source source = arguments.source();
  Client(arguments.cluster).run(source, arguments.options, arguments.agent, stop);
  return 0;
}

int runRender(const Arguments& arguments, const std::stop_token& stop) {
  print(render(arguments.source(), arguments.output == "json" ? Syntax::JsonArray : Syntax::Yaml,
               arguments.options, stop));
  return 0;
}

Report runStatus(const Arguments& arguments, const std::stop_token& stop) {
  return Client(arguments.cluster).status(arguments.options, stop);
}

Report runWait(const Arguments& arguments, const std::stop_token& stop) {
  return Client(arguments.cluster).waitForCrds(arguments.crds, arguments.options, stop);
}

Report runMigrate(const Arguments& arguments, const std::stop_token& stop) {
  if (arguments.crds.empty() && !arguments.options.all) throw Error("give the names of CRDs, or --all");
  Client client(arguments.cluster);
  return arguments.dryRun ? client.previewMigrate(arguments.crds, arguments.options, stop)
                          : client.migrate(arguments.crds, arguments.options, stop);
}

Report runDelete(const Arguments& arguments, const std::stop_token& stop) {
  Client client(arguments.cluster);
  return arguments.dryRun ? client.previewDestroy(arguments.options, stop)
                          : client.destroy(arguments.options, stop);
}

int runBackups(const Arguments& arguments, const std::stop_token& stop) {
  try {
    Client client(arguments.cluster);
    if (!arguments.backup.empty()) {
      client.deleteBackup(arguments.backup, arguments.options, stop);
      writeLog(LogLevel::Info, "deleted the backup " + arguments.backup);
      if (arguments.output != "json") return 0;
    }
    const BackupList list = client.backups(arguments.backupsOf, arguments.options, stop);
    for (const std::string& warning : list.warnings) writeLog(LogLevel::Warning, warning);
    print(formatBackups(list, formatOf(arguments)));
    return 0;
  } catch (const Error& error) {
    print(formatReport({.errors = {error.what()}}, formatOf(arguments)));
    throw;
  }
}

Report runRestore(const Arguments& arguments, const std::stop_token& stop) {
  Client client(arguments.cluster);
  return arguments.dryRun ? client.previewRestore(arguments.backup, arguments.options, stop)
                          : client.restore(arguments.backup, arguments.options, stop);
}

}  // namespace

const std::vector<Command>& commandTable() {
  static const std::vector<std::string> reports = {"text", "json", "markdown"};
  static const std::vector<Command> table = {
      {"apply",
       "Apply a source once, and return when its CRDs are served",
       "  crdsync apply -f crds/\n"
       "  crdsync apply --repo https://example.com/shop.git --ref v2 --path crds --name shop --prune",
       {FlagGroup::HandingBack, FlagGroup::Source, FlagGroup::Applying},
       reports,
       reporting(runApply)},
      {"run",
       "Keep applying a source, and repair drift",
       "  crdsync run --repo https://example.com/shop.git --path crds --name shop --listen :8080",
       {FlagGroup::Source, FlagGroup::Applying, FlagGroup::Agent},
       {"text", "json"},
       runAgent,
       true},
      {"diff",
       "Show what apply would do, and which objects a CRD change would harm",
       "  crdsync diff -f crds/ -o markdown\n"
       "  crdsync diff --chart https://charts.example.com/shop-operator --chart-version 2.0.0\n"
       "  crdsync diff --repo . --path crds --base origin/main",
       {FlagGroup::Base, FlagGroup::Reporting, FlagGroup::Source, FlagGroup::Applying},
       reports,
       reporting(runDiff, Report::Kind::Diff, runFleetDiff)},
      {"audit",
       "Show what would break the next upgrade of a cluster's CRDs; it only reads",
       "  crdsync audit\n"
       "  crdsync audit widgets.example.com --affected all\n"
       "  crdsync audit --contexts staging,production",
       {FlagGroup::Auditing, FlagGroup::Reporting},
       reports,
       reporting(runAudit, Report::Kind::Audit, runFleetAudit)},
      {"guard",
       "Deny harmful changes and deletions of CRDs, whoever sends them",
       "  crdsync guard --webhook-configuration crdsync-guard\n"
       "  crdsync guard --tls-cert-file tls.crt --tls-key-file tls.key --token-file token",
       {FlagGroup::Guard, FlagGroup::BackupStore},
       {"text", "json"},
       runGuard,
       true},
      {"render",
       "Print a source's objects as crdsync reads them",
       "  crdsync render -f crds/ -o json",
       {FlagGroup::Source},
       {"yaml", "json", "text"},
       runRender},
      {"status",
       "Show the state of each object of a set",
       "  crdsync status --name shop",
       {},
       reports,
       reporting(runStatus)},
      {"wait",
       "Return when CRDs exist and are served",
       "  crdsync wait widgets.example.com --timeout 90s\n"
       "  crdsync wait widgets.example.com --revision 825e8aa",
       {FlagGroup::Waiting},
       reports,
       reporting(runWait)},
      {"migrate",
       "Rewrite a CRD's objects in its storage version, and trim storedVersions",
       "  crdsync migrate widgets.example.com\n"
       "  crdsync migrate --all --dry-run",
       {FlagGroup::Migrating, FlagGroup::Accepting, FlagGroup::BackupStore, FlagGroup::DryRun},
       reports,
       reporting(runMigrate)},
      {"delete",
       "Delete what a set manages",
       "  crdsync delete --name shop --dry-run\n"
       "  crdsync delete --name shop --confirm-deletion widgets.example.com",
       {FlagGroup::Deleting, FlagGroup::Accepting, FlagGroup::BackupStore, FlagGroup::DryRun},
       reports,
       reporting(runDelete)},
      {"backups",
       "List the backups made before accepted changes and CRD deletions, or delete one",
       "  crdsync backups widgets.example.com\n"
       "  crdsync backups --delete widgets-3f9a1c07d2",
       {FlagGroup::Backups, FlagGroup::BackupStore},
       {"text", "json"},
       runBackups},
      {"restore",
       "Restore field values, or a deleted CRD and its objects, from a backup",
       "  crdsync restore widgets-3f9a1c07d2 --dry-run\n"
       "  crdsync restore widgets-3f9a1c07d2 --backup-dir backups",
       {FlagGroup::Restoring, FlagGroup::BackupStore, FlagGroup::DryRun},
       reports,
       reporting(runRestore)},
  };
  return table;
}

void print(const std::string& text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    if (errno != EPIPE)
      throw Error("can't write to standard output: " + std::generic_category().message(errno));
  }
}

}  // namespace crdsync::cli
