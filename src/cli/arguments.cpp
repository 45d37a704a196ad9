#include "cli/arguments.h"

#include <CLI/CLI.hpp>

#include "cli/commands.h"
#include "cli/help.h"

namespace crdsync::cli {
namespace {

std::string variableFor(const CLI::Option& option) {
  std::string name = "CRDSYNC_" + option.get_lnames().front();
  for (char& c : name) c = c == '-' ? '_' : static_cast<char>(std::toupper(c));
  return name;
}

std::size_t parseAffected(const std::string& written) {
  std::size_t count = std::numeric_limits<std::size_t>::max();
  if (written != "all" && (written.starts_with('-') || !CLI::detail::lexical_cast(written, count)))
    throw CLI::ValidationError("--affected", "give a number, or all");
  return count;
}

/// Declares the flags of one command.
class Flags {
 public:
  Flags(CLI::App& program, Arguments& arguments, const Command& declared)
      : command_(*program.add_subcommand(declared.name, declared.job)), arguments_(arguments) {
    command_.footer("Examples:\n" + declared.examples +
                    "\n\nEach flag has an environment variable: --log-level is CRDSYNC_LOG_LEVEL.");
    // CLI11 reads the variables of every command, and those of the others would override this one's flags.
    command_.preparse_callback([command = &command_](std::size_t /*arguments*/) {
      for (CLI::Option* option : command->get_options()) {
        if (option->nonpositional() && option != command->get_help_ptr())
          option->envname(variableFor(*option));
      }
    });
  }

  void declare(const Command& declared) {
    for (const FlagGroup group : declared.flags) add(group);
    common(declared.formats);
  }

 private:
  void add(FlagGroup group) {
    switch (group) {
      case FlagGroup::Source:
        return source();
      case FlagGroup::Applying:
        return applying();
      case FlagGroup::Agent:
        return agent();
      case FlagGroup::Base:
        return base();
      case FlagGroup::Waiting:
        return waiting();
      case FlagGroup::Migrating:
        return migrating();
      case FlagGroup::Auditing:
        return auditing();
      case FlagGroup::Reporting:
        return reporting();
      case FlagGroup::HandingBack:
        return toggle(
            "--hand-back", arguments_.options.handBack,
            "Change only CRDs that exist, and leave their ownership with the tool that manages them");
      case FlagGroup::Guard:
        return guard();
      case FlagGroup::Accepting:
        return accepting();
      case FlagGroup::Deleting:
        return deleting();
      case FlagGroup::DryRun:
        return dryRun();
      case FlagGroup::BackupStore:
        return backupStore();
      case FlagGroup::Backups:
        return backups();
      case FlagGroup::Restoring:
        return restoring();
    }
  }

  void source() {
    group_ = "Source";
    GitSource& git = arguments_.git;
    list("-f,--filename", "PATH", arguments_.files,
         "A file, a folder read recursively, or - for standard input");
    text("--repo", "URL", git.url, "A git repository: https://, ssh://, user@host:path or a local path");
    text("--ref", "REF", git.ref, "A branch, tag or commit (default: the remote's HEAD)");
    text("--path", "DIR", git.path, "The folder in the repository (default: all of it)");
    list("--exclude", "GLOB", git.exclude, "Files to leave out");
    toggle("--crds-only", arguments_.options.crdsOnly,
           "Leave out everything but CRDs; diff and render also expand HelmReleases and Applications");
    group_ = "Charts";
    text("--chart", "REF", arguments_.chart.ref,
         "oci://HOST/PATH, or a chart repository's URL with /NAME added");
    text("--chart-version", "V", arguments_.chart.version, "A version or a range (default: the latest)");
    list("--values", "FILE", arguments_.options.values, "As in Helm");
    list("--set", "K=V", arguments_.options.set, "As in Helm");
    text("--release", "NAME", arguments_.options.release, "As in Helm (default: the chart's name)");
    group_ = "Git access";
    text("--git-username", "NAME", git.credentials.username, "The user for HTTPS");
    text("--git-token-file", "FILE", git.credentials.tokenFile,
         "The token or password, read again on each fetch");
    text("--git-ca-file", "FILE", git.credentials.caFile, "The CAs to trust instead of the system's");
    text("--git-ssh-key", "FILE", git.credentials.sshKeyFile, "The private key for SSH");
    text("--git-known-hosts", "FILE", git.credentials.knownHostsFile,
         "The host keys (default: ~/.ssh/known_hosts)");
    text("--cache-dir", "DIR", git.cacheDir,
         "The folder for fetched commits while crdsync runs (default: the temporary folder)");
  }

  void applying() {
    group_ = "Applying";
    Options& options = arguments_.options;
    toggle("--if-absent", options.ifAbsent, "Create what is missing, change nothing that exists");
    toggle("--adopt", options.adopt, "Take over objects that another set (another --name) owns");
    toggle("--shared", options.shared,
           "Other sets or tools apply these CRDs too; keep whichever release is the newest");
    toggle("--atomic", options.atomic, "If any change is held, apply none of them (always on for a chart)");
    accepting();
    toggle("--prune", options.prune, "Delete the objects that were removed from the source; needs --name");
    single(
        command_.add_option_function<std::size_t>(
            "--max-prune", [&options](std::size_t count) { options.maxPrune = count; },
            "Prune nothing if more objects than this would be deleted (default: half the set, at least 5)"),
        "N")
        ->check(CLI::Range(0, 1'000'000'000).description(""));
    deleting();
    backupStore();
    group_ = "Conversion webhooks";
    text("--webhook-service", "NS/NAME[:PORT][/PATH]", options.webhook.service,
         "Point the CRDs' conversion webhooks at a Service (default: port 443, /convert)");
    text("--webhook-url", "URL", options.webhook.url, "Point the CRDs' conversion webhooks at a URL");
    text("--webhook-ca-file", "FILE", options.webhook.caFile, "A file with the webhooks' CA bundle");
    text("--webhook-ca-secret", "NS/NAME", options.webhook.caSecret,
         "The Secret whose ca.crt is the webhooks' CA bundle");
  }

  void accepting() {
    list("--accept", "CRD:PATH", arguments_.options.accept,
         "Apply a held change despite its harm at this path, as in widgets.example.com:.spec.color");
  }

  void deleting() {
    list("--confirm-deletion", "NAME", arguments_.options.confirmDeletion,
         "Allow deleting this CRD, Namespace, PersistentVolume or claim, or an object that owns one");
  }

  void agent() {
    group_ = "Agent";
    AgentOptions& agent = arguments_.agent;
    duration("--interval", agent.interval,
             "The time between polls of the source (default: 10s, or 5m for --chart)");
    duration("--resync", agent.resync,
             "The time between full checks for drift that the watches missed (default: 10m)");
    text("--listen", "HOST:PORT", agent.listen, "Serve /healthz, /readyz, /metrics and /hook");
    text("--hook-secret-file", "FILE", agent.hookSecretFile,
         "The secret of GitHub's or GitLab's webhook; turns /hook on");
    text("--pod-name", "NAME", agent.podName,
         "This pod's name, to tell a restarted container from a new pod (default: POD_NAME, or the host "
         "name)");
  }

  void guard() {
    group_ = "Guard";
    GuardOptions& guard = arguments_.guard;
    text("--listen", "HOST:PORT", guard.listen,
         "Serve /validate/TOKEN, /healthz, /readyz and /metrics (default: :8443)");
    text("--tls-cert-file", "FILE", guard.tlsCertFile,
         "The guard's TLS certificate, read again when it changes");
    text("--tls-key-file", "FILE", guard.tlsKeyFile, "The key of that certificate");
    text("--token-file", "FILE", guard.tokenFile, "The secret TOKEN that requests must have in their path");
    text("--webhook-configuration", "NAME", guard.webhookConfiguration,
         "Keep this ValidatingWebhookConfiguration up to date, and generate the certificate and token unless "
         "files give them");
    toggle("--warn-only", guard.warnOnly, "Deny nothing, and send warnings instead");
  }

  CLI::Option* crds(const std::string& help) {
    return command_.add_option("CRD", arguments_.crds, help)->type_name("");
  }

  void waiting() {
    crds("Names such as widgets.example.com")->required();
    text("--revision", "COMMIT", arguments_.options.revision,
         "Also wait until crdsync has applied this commit to the CRDs");
  }

  void migrating() {
    crds("Names such as widgets.example.com");
    toggle("--all", arguments_.options.all, "Migrate every CRD that needs a migration");
  }

  void auditing() { crds("Audit only these CRDs (default: all)"); }

  void reporting() {
    single(command_.add_option_function<std::string>(
               "--affected",
               [&options = arguments_.options](const std::string& written) {
                 options.affected = parseAffected(written);
               },
               "How many objects a finding names: a number, or all (default: 20)"),
           "N");
    command_.add_option("--contexts", arguments_.contexts, "One report for the clusters of these contexts")
        ->type_name("A,B")
        ->group(group_)
        ->delimiter(',')
        ->allow_extra_args(false);
  }

  void base() {
    text("--base", "OLD", arguments_.base,
         "Compare with this ref, path or chart version instead of a cluster");
  }

  void dryRun() { toggle("--dry-run", arguments_.dryRun, "Only show what would be done"); }

  void backupStore() {
    text("--backup-dir", "DIR", arguments_.options.backupDir,
         "Keep backups as files in this folder (default: Secrets in the set's namespace)");
  }

  void backups() {
    command_.add_option("CRD", arguments_.backupsOf, "List only the backups of this CRD")->type_name("");
    text("--delete", "NAME", arguments_.backup, "Delete this backup");
  }

  void restoring() {
    command_.add_option("NAME", arguments_.backup, "The backup's name, as `crdsync backups` lists it")
        ->type_name("")
        ->required();
    toggle("--overwrite", arguments_.options.overwrite,
           "Also put back the values that were edited since the backup");
  }

  /// Every command takes these, so that a script can pass the same ones to all.
  void common(const std::vector<std::string>& formats) {
    group_ = "Cluster";
    text("--kubeconfig", "FILE", arguments_.cluster.kubeconfig,
         "As in kubectl (default: KUBECONFIG, ~/.kube/config, the pod's account)");
    text("--context", "NAME", arguments_.cluster.context, "As in kubectl");
    text("-n,--namespace", "NAME", arguments_.cluster.ns,
         "The namespace for the set's record, and for manifests without a namespace");
    text("--name", "SET", arguments_.options.name,
         "The name of the set: the objects that one source manages (default: default)");
    duration("--timeout", arguments_.options.timeout,
             "How long a one-shot command retries and waits (default: 5m)");
    group_ = "Output";
    choice("-o,--output", arguments_.output, formats, "The form of the output");
    choice("--log-level", arguments_.logLevel, {"info", "debug", "warning", "error"},
           "The lowest level that is logged");
    choice("--log-format", arguments_.logFormat, {"text", "json"}, "The form of the logs");
  }

  CLI::Option* single(CLI::Option* option, const std::string& placeholder) {
    return option->type_name(placeholder)
        ->group(group_)

        ->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
  }

  void text(const std::string& name, const std::string& placeholder, std::string& value,
            const std::string& help) {
    single(command_.add_option(name, value, help), placeholder);
  }

  void toggle(const std::string& name, bool& value, const std::string& help) {
    single(command_.add_flag(name, value, help), "");
  }

  void choice(const std::string& name, std::string& value, const std::vector<std::string>& choices,
              const std::string& help) {
    single(command_.add_option(name, value, help + " (default: " + choices.front() + ")"),
           CLI::detail::join(choices, "|"))
        ->check(CLI::IsMember(choices).description(""));
  }

  void duration(const std::string& name, std::chrono::milliseconds& value, const std::string& help) {
    const auto parse = [&value, name](const std::string& written) {
      try {
        value = parseDuration(written);
      } catch (const Error& error) {
        throw CLI::ValidationError(name, error.what());
      }
    };
    single(command_.add_option_function<std::string>(name, parse, help), "DURATION");
  }

  /// A flag's value is taken as it is. The variable holds several, separated by commas.
  void list(const std::string& name, const std::string& placeholder, std::vector<std::string>& values,
            const std::string& help) {
    CLI::Option* option = command_.add_option(name, CLI::callback_t(), help + "; repeatable");
    option->type_name(placeholder)
        ->group(group_)

        ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
    option->each([command = &command_, option, &values](const std::string& value) {
      const auto& given = command->parse_order();
      if (std::find(given.begin(), given.end(), option) != given.end()) {
        values.push_back(value);
        return;
      }
      for (std::string& item : CLI::detail::split(value, ',')) {
        if (!CLI::detail::trim(item).empty()) values.push_back(item);
      }
    });
  }

  CLI::App& command_;
  Arguments& arguments_;
  std::string group_ = "Options";
};

void declareCommands(CLI::App& program, Arguments& arguments) {
  for (const Command& command : commandTable()) Flags(program, arguments, command).declare(command);
}

}  // namespace

Source Arguments::source() const {
  if (std::ranges::count(std::array{files.empty(), git.url.empty(), chart.ref.empty()}, false) != 1)
    throw Error("give one source: -f PATH, or --repo URL, or --chart REF");
  if (!chart.ref.empty()) {
    if (!git.ref.empty() || !git.path.empty() || !git.exclude.empty())
      throw Error("--ref, --path and --exclude do not go with --chart");
    return ChartSource{chart.ref, chart.version, git.cacheDir};
  }
  if (!chart.version.empty()) throw Error("--chart-version goes with --chart");
  if (files.empty()) return git;
  const auto isUrl = [](const std::string& path) { return path.find("://") != std::string::npos; };
  if (std::ranges::any_of(files, isUrl) || isUrl(base)) {
    throw Error("-f takes no URL: use --repo for git, or `curl URL | crdsync " + command->name + " -f -`");
  }
  if (!git.ref.empty() || !git.path.empty()) throw Error("--ref and --path go with --repo, not with -f");
  return FileSource{files, git.exclude};
}

Source Arguments::baseSource() const {
  if (!chart.ref.empty()) return ChartSource{chart.ref, base, git.cacheDir};
  if (!files.empty()) return FileSource{{base}, git.exclude};
  GitSource older = git;
  older.ref = base;
  return older;
}

std::vector<ClusterOptions> Arguments::fleet() const {
  if (!cluster.context.empty() || !base.empty())
    throw Error("--contexts can't be combined with --context or --base");
  std::vector<ClusterOptions> clusters;
  for (const std::string& context : contexts) {
    if (context.empty()) throw Error("--contexts has an empty name");
    if (std::ranges::find(clusters, context, &ClusterOptions::context) == clusters.end())
      clusters.push_back({cluster.kubeconfig, context, cluster.ns});
  }
  return clusters;
}

std::variant<Arguments, std::string> parseArguments(int argc, const char* const* argv) {
  Arguments arguments;
  CLI::App program(
      "crdsync applies Kubernetes CRDs from git, and holds the changes that would harm live objects.",
      "crdsync");
  program.formatter(std::make_shared<HelpFormatter>());
  program.set_version_flag("--version", std::string("crdsync ") + version());
  program.footer(
      "Examples:\n"
      "  crdsync audit\n"
      "  crdsync diff -f crds/\n"
      "  crdsync apply -f crds/\n"
      "  crdsync run --repo https://example.com/shop.git --path crds\n\n"
      "Exit codes: 0 done or no changes, 1 safe changes or findings of an audit, 2 error, 3 held.\n"
      "Run `crdsync COMMAND --help` for a command's flags.");
  program.require_subcommand(0, 1);
  declareCommands(program, arguments);
  std::string shell;
  CLI::App* completion = program.add_subcommand("completion", "Print a completion script");
  completion->footer("Examples:\n  source <(crdsync completion bash)");
  completion->add_option("SHELL", shell)
      ->type_name("bash|zsh")
      ->required()
      ->check(CLI::IsMember({"bash", "zsh"}).description(""));
  try {
    program.parse(argc, argv);
  } catch (const CLI::CallForVersion& request) {
    return std::string(request.what()) + "\n";
  } catch (const CLI::CallForHelp&) {
    return program.help();
  } catch (const CLI::ParseError& error) {
    const auto chosen = program.get_subcommands();
    throw Error(std::string(error.what()) + "; see `crdsync " +
                (chosen.empty() ? "" : chosen.front()->get_name() + " ") + "--help`");
  }
  if (program.get_subcommands().empty()) throw Error("give a command; see `crdsync --help`");
  if (completion->parsed()) return completionScript(program, shell);
  arguments.options.releaseNamespace = arguments.cluster.ns;
  // Each poll of a range downloads the repository's index, or the chart.
  const CLI::Option* interval = program.get_subcommands().front()->get_option_no_throw("--interval");
  if (!arguments.chart.ref.empty() && interval != nullptr && interval->empty())
    arguments.agent.interval = std::chrono::minutes(5);
  arguments.command =
      &*std::ranges::find(commandTable(), program.get_subcommands().front()->get_name(), &Command::name);
  return arguments;
}

}  // namespace crdsync::cli
