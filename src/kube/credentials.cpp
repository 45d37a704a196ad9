#include "kube/credentials.h"

#include <fmt/format.h>
#include <unistd.h>

#include "core/errors.h"
#include "core/text.h"

namespace crdsync::kube {
namespace {

constexpr std::chrono::minutes kFileLifetime(1);
constexpr std::chrono::minutes kPluginTimeout(2);
constexpr std::chrono::minutes kLoginTimeout(15);  // Someone may be signing in with a browser.
constexpr std::chrono::seconds kExpiryMargin(10);

Json runPlugin(const ExecPlugin& plugin, const std::stop_token& stop) {
  const bool interactive = plugin.terminal != ExecPlugin::Terminal::Never && isatty(STDIN_FILENO) == 1;
  if (!interactive && plugin.terminal == ExecPlugin::Terminal::Always)
    throw Error("the credential plugin needs a terminal, and standard input is not a terminal");
  Json request = {{"apiVersion", plugin.apiVersion},
                  {"kind", "ExecCredential"},
                  {"spec", {{"interactive", interactive}}}};
  if (!plugin.clusterInfo.is_null()) request["spec"]["cluster"] = plugin.clusterInfo;
  Command command = plugin.command;
  command.showsErrors = true;
  command.takesTerminal = interactive;
  command.environment["KUBERNETES_EXEC_INFO"] = toJsonText(request);
  const std::string& program = command.arguments.front();
  if (program.find('/') == std::string::npos && !findProgram(program)) {
    throw Error(
        trim(fmt::format("the credential plugin {} is not installed. {}", program, plugin.installHint)));
  }
  const ProcessResult result =
      Process(command).wait(isatty(STDERR_FILENO) == 1 ? kLoginTimeout : kPluginTimeout, stop);
  // Without an exit code, the reply alone shows whether it worked.
  if (result.exitCode != 0 && result.exitCode != kLostExitCode) {
    throw Error(fmt::format("the credential plugin {} exited with {}; what it said is on standard error",
                            program, result.exitCode));
  }
  const Json reply = Json::parse(result.out, nullptr, false);
  const Json& status = at(reply, "status");
  if (stringAt(status, "token").empty() && stringAt(status, "clientCertificateData").empty()) {
    throw Error(fmt::format("the credential plugin {} printed no ExecCredential with a token or certificate",
                            program));
  }
  return status;
}

}  // namespace

std::shared_ptr<const Credentials> CredentialCache::current(const std::stop_token& stop,
                                                            const Credentials* refused) {
  const std::scoped_lock lock(mutex_);
  const auto now = std::chrono::system_clock::now();
  const bool usable = cached_ && cached_.get() != refused && now < expiry_;
  if (usable && now < refreshAt_) return cached_;
  try {
    throwIfStopped(stop);
    refresh(stop);
  } catch (const Cancelled&) {
    throw;
  } catch (const Error& error) {
    if (!usable) throw RemoteError(error.what(), Retry::Later);
    refreshAt_ = now + kExpiryMargin / 2;
  }
  return cached_;
}

void CredentialCache::refresh(const std::stop_token& stop) {
  Credentials fresh{trim(user_.token.read()), user_.certificate.read(), user_.key.read(), user_.impersonate};
  const auto now = std::chrono::system_clock::now();
  auto expiry = std::chrono::system_clock::time_point::max();
  auto refreshAt = now + kFileLifetime;
  if (user_.exec && fresh.token.empty() && fresh.certificatePem.empty()) {
    const Json status = runPlugin(*user_.exec, stop);
    fresh.token = stringAt(status, "token");
    fresh.certificatePem = stringAt(status, "clientCertificateData");
    fresh.keyPem = stringAt(status, "clientKeyData");
    if (const std::string& text = stringAt(status, "expirationTimestamp"); !text.empty())
      expiry = parseTimestamp(text);
    // A plugin with its own cache returns the same token until it expires, so then use it to the end.
    refreshAt = expiry - kExpiryMargin > now ? expiry - kExpiryMargin : expiry;
  }
  for (const std::string& header : {fresh.token, fresh.impersonate}) {
    if (escapeUnprintable(header) != header)
      throw Error("the cluster token or user name holds a control character");
  }
  cached_ = std::make_shared<const Credentials>(std::move(fresh));
  refreshAt_ = refreshAt;
  expiry_ = expiry;
}

}  // namespace crdsync::kube
