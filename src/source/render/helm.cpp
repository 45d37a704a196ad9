#include "source/render/helm.h"

#include <fmt/format.h>

#include "core/text.h"
#include "source/render/renderer_process.h"

namespace crdsync::source {

const std::filesystem::path& Helm::folder() {
  if (!folder_) folder_.emplace(cacheDir_);
  return folder_->path();
}

ProcessResult Helm::run(std::vector<std::string> arguments, const std::stop_token& stop) {
  const auto program = findProgram("helm");
  if (!program) throw RemoteError("rendering a chart needs helm, which is not in PATH", Retry::Later);
  arguments.insert(arguments.begin(), absolute(*program));
  const std::string own = folder() / "helm";
  // The registries' credentials stay where Helm and Docker keep them.
  const Command command{.arguments = std::move(arguments),
                        .environment = {{"HELM_CACHE_HOME", own},
                                        {"HELM_DATA_HOME", own},
                                        {"HELM_REPOSITORY_CACHE", own},
                                        {"HELM_PLUGINS", own + "/no-plugins"},
                                        {"HELM_REPOSITORY_CONFIG", repositoriesFile().string()},
                                        {"HELM_DEBUG", std::nullopt},
                                        {"HELM_KUBEAPISERVER", std::nullopt},
                                        {"KUBERNETES_SERVICE_HOST", std::nullopt},
                                        {"KUBECONFIG", own + "/no-cluster"},
                                        {"TMPDIR", folder().string()}},
                        .folder = folder()};
  return runToTheEnd(command, timeout_, stop);
}

std::string complaintOf(const ProcessResult& result, const std::vector<std::string>& secrets) {
  constexpr std::size_t kLongest = 600;
  std::vector<std::string> lines;
  for (const std::string& line : split(result.out + "\n" + result.err, '\n')) {
    const bool tellsWhy = !lines.empty() || line.starts_with("Error: ") || line.starts_with("...Unable");
    if (tellsWhy && !trim(line).empty() && !line.starts_with("Use --debug")) lines.push_back(trim(line));
  }
  std::string text = lines.empty() ? fmt::format("exit code {}", result.exitCode) : join(lines, " ");
  for (const std::string& secret : secrets) {
    if (!secret.empty()) text = replaceAll(std::move(text), secret, "(hidden)");
  }
  return abridge(withoutLogins(std::move(text)), kLongest);
}

}  // namespace crdsync::source
