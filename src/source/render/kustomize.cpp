#include "source/render/kustomize.h"

#include <fmt/format.h>

#include <re2/re2.h>
#include <algorithm>
#include <array>

#include "core/text.h"
#include "source/paths.h"
#include "source/render/renderer_process.h"

namespace crdsync::source {
namespace {

struct KnownFailure {
  std::string_view sign;
  std::string_view meaning;
  bool transient = false;
};

// kustomize quotes the documents and literals that it rejects, Secrets included. So its output is only
// matched against these signs, first to last, and never passed on.
constexpr auto kKnownFailures = std::to_array<KnownFailure>({
    {"no space left on device", "the disk is full", true},
    {"no 'git' program on path", "a remote base needs the git program", true},
    {"failed to run '", "a remote base could not be fetched", true},
    {"timeout running '", "a remote base could not be fetched in time", true},
    {"Get \"http", "a remote resource could not be fetched", true},
    {": status code ", "a remote resource could not be fetched", true},
    {"--enable-helm", "it uses helmCharts, which crdsync does not let kustomize run"},
    {"external plugins disabled", "it uses a plugin, and crdsync runs none"},
    {"security; file", "a file lies outside the folder of the kustomization that lists it"},
    {"cycle detected", "its bases form a cycle"},
    {"already registered id", "an object is defined twice"},
    {"behavior must be merge or replace", "an object is defined twice"},
    {"no matches for Id", "a patch matches no object"},
    {"no resource matches", "a patch matches no object"},
    {"MalformedYAMLError", "a file is not valid YAML"},
    {"invalid Kustomization", "a kustomization file is malformed or has an unknown field"},
    {"kustomization.yaml is empty", "a kustomization file is empty"},
    {"unable to find one of", "a listed folder has no kustomization file"},
    {"no such file or directory", "a listed file or folder does not exist"},
    {"permission denied", "a listed file or folder can't be read"},
    {"missing metadata.name", "an object has no name"},
    {"missing kind", "an object has no kind"},
    {"invalid literal source", "a generator's literal is not of the form key=value"},
    {"unable to parse SM or JSON patch", "a patch is malformed"},
    {"yaml: ", "a file is not valid YAML"},
});

// The entries of `resources` that led to the failure, which are paths or URLs.
std::string failedEntries(const std::string& output) {
  constexpr std::string_view kLead = "accumulating resources from '";
  std::vector<std::string> entries;
  for (std::size_t at = output.find(kLead); at != std::string::npos; at = output.find(kLead, at)) {
    at += kLead.size();
    const std::string entry = output.substr(at, output.find('\'', at) - at);
    // A document pasted in place of a path has spaces or line breaks.
    if (entry.find_first_of(" \n") == std::string::npos)
      entries.push_back(abbreviate(withoutCredentials(entry), 200));
  }
  return entries.empty() ? "" : " at " + join(entries, " > ");
}

// Its kind and name, which are no secret.
std::string repeatedObject(const std::string& output) {
  std::string kind;
  std::string name;
  const bool isNamed =
      RE2::PartialMatch(output, R"(already registered id: (\w+)\.[^/\s]+/([-.:\w]+)\.(?:\[noNs\]|[-\w]+))",
                        &kind, &name) ||
      RE2::PartialMatch(output, R"re(Kind:"(\w+)".*Name:"([-.\w]+)".* exists; )re", &kind, &name);
  return isNamed ? fmt::format(" ({} {})", kind, name) : "";
}

[[noreturn]] void throwKustomizeFailure(const KustomizeRun& run, const ProcessResult& result) {
  const auto* known = std::ranges::find_if(kKnownFailures, [&](const KnownFailure& failure) {
    return result.err.find(failure.sign) != std::string::npos;
  });
  const bool isKnown = known != kKnownFailures.end();
  const std::string folder = parentOf(run.displayPath);
  const std::string message = fmt::format(
      "{}: kustomize failed{}: {}; its own message may quote Secrets, so run `kustomize build {}` to see it",
      run.displayPath, failedEntries(result.err),
      isKnown ? std::string(known->meaning) + repeatedObject(result.err)
              : fmt::format("exit code {}", result.exitCode),
      shellQuote(folder.empty() ? "." : folder));
  if (isKnown && known->transient) throw RemoteError(message, Retry::Soon);
  throw KustomizationRefused(message);
}

// Both keep plugins and Helm off, and files within their kustomization's folder, unless flags say otherwise.
std::vector<std::string> kustomizeArguments(const KustomizeRun& run) {
  if (const auto program = findProgram("kustomize")) return {*program, "build", run.folder};
  if (const auto program = findProgram("kubectl")) return {*program, "kustomize", run.folder};
  throw RemoteError(run.displayPath + ": rendering it needs kustomize or kubectl, and neither is in PATH",
                    Retry::Later);
}

}  // namespace

std::string runKustomize(const KustomizeRun& run, const std::stop_token& stop) {
  // A remote base must not prompt, nor be a file:// URL into this machine.
  Command command{.arguments = kustomizeArguments(run),
                  .environment = {{"GIT_TERMINAL_PROMPT", "0"}, {"GIT_ALLOW_PROTOCOL", "https:http:ssh"}}};
  if (run.readsOutsideFolders) command.arguments.emplace_back("--load-restrictor=LoadRestrictionsNone");
  if (!run.scratch.empty()) command.environment["TMPDIR"] = run.scratch;
  ProcessResult result;
  try {
    result = runToTheEnd(command, run.timeout, stop);
  } catch (const RemoteError& error) {
    throw RemoteError(fmt::format("{}: {}", run.displayPath, error.what()), error.retry());
  }
  if (result.exitCode != 0) throwKustomizeFailure(run, result);
  return std::move(result.out);
}

}  // namespace crdsync::source
