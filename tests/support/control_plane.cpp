#include "support/control_plane.h"

#include <fmt/format.h>
#include <unistd.h>

#include "core/encoding.h"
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

int ControlPlane::minor() const {
  return std::stoi(stringAt(Json::parse(mustRun(kubectl({"get", "--raw", "/version"}))), "minor"));
}

Command ControlPlane::kubectl(std::vector<std::string> arguments, std::string input) const {
  arguments.insert(arguments.begin(), {tool("kubectl"), "--kubeconfig", file("kubeconfig"), "--cache-dir",
                                       file("kubectl-cache")});
  return {.arguments = std::move(arguments), .input = std::move(input)};
}

void ControlPlane::restartApiServer() const { mustRun(script("restart")); }

// Through etcd's own HTTP gateway, since not every set of binaries has etcdctl.
Json ControlPlane::callEtcd(const std::string& method, const Json& request) const {
  return Json::parse(mustRun({.arguments = {"curl", "--silent", "--fail", "--noproxy", "*", "--data", "@-",
                                            fmt::format("http://127.0.0.1:{}/v3/kv/{}", etcdPort(), method)},
                              .input = request.dump()}));
}

void ControlPlane::store(const std::string& key, const Json& object) const { storeAll({{key, object}}); }

void ControlPlane::storeAll(const std::map<std::string, Json>& objects) const {
  Json puts = Json::array();
  for (const auto& [key, object] : objects)
    puts.push_back(
        {{"requestPut", {{"key", toBase64("/registry/" + key)}, {"value", toBase64(object.dump())}}}});
  callEtcd("txn", {{"success", puts}});
}

std::vector<Json> ControlPlane::storedObjects(const std::string& prefix) const {
  const Json reply = callEtcd("range", {{"key", toBase64("/registry/" + prefix)},
                                        {"range_end", toBase64("/registry/" + prefix + "\x7f")}});
  std::vector<Json> objects;
  for (const Json& entry : at(reply, "kvs"))
    objects.push_back(Json::parse(fromBase64(stringAt(entry, "value")).value()));
  return objects;
}

int ControlPlane::port(std::size_t index) const {
  return std::stoi(split(readFile(file("ports")), ' ').at(index));
}

Command ControlPlane::script(const std::string& verb) const {
  return {.arguments = {sourceDir() / "scripts/control-plane", verb, folder_.path()},
          .environment = {{"STOP_WITH_PROCESS", std::to_string(getpid())}}};
}

}  // namespace crdsync::test
