#include "support/control_plane.h"

#include <fmt/format.h>

#include "core/text.h"
#include "support/environment.h"

namespace crdsync::test {

ControlPlane& ControlPlane::shared() {
  static ControlPlane instance;
  return instance;
}

ControlPlane::ControlPlane() { mustRun(script("start")); }

ControlPlane::~ControlPlane() { run(script("stop")); }

std::string ControlPlane::url() const { return fmt::format("https://127.0.0.1:{}", apiPort()); }

Command ControlPlane::kubectl(std::vector<std::string> arguments, std::string input) const {
  arguments.insert(arguments.begin(), {tool("kubectl"), "--kubeconfig", file("kubeconfig"), "--cache-dir",
                                       file("kubectl-cache")});
  return {.arguments = std::move(arguments), .input = std::move(input)};
}

void ControlPlane::restartApiServer() const { mustRun(script("restart")); }

int ControlPlane::port(std::size_t index) const {
  return std::stoi(split(readFile(file("ports")), ' ').at(index));
}

Command ControlPlane::script(const std::string& verb) const {
  return {.arguments = {sourceDir() / "scripts/control-plane", verb, folder_.path()}};
}

}  // namespace crdsync::test
