#include "server.h"

#include <fmt/format.h>

#include <thread>

#include "core/parallel.h"
#include "support/api_client.h"
#include "support/control_plane.h"
#include "support/environment.h"

namespace crdsync::test {
namespace {

constexpr std::size_t kConnections = 4;

ApiClient& sharedClient() {
  static ApiClient client(kube::loadConfig({.kubeconfig = ControlPlane::shared().file("kubeconfig")}));
  return client;
}

Answer dryRun(const Json& object) {
  const std::string collection =
      stringAt(object, "kind") == "Widget"
          ? fmt::format("/apis/{}/namespaces/default/widgets", stringAt(object, "apiVersion"))
          : kube::Resource::crds().path();
  try {
    return {sharedClient().call(
        {.method = "POST", .path = collection + "?dryRun=All&fieldValidation=Ignore", .body = object.dump()},
        {})};
  } catch (const kube::ApiError& error) {
    if (error.code() != 400 && error.code() != 422) throw;
    return {std::nullopt, error.what()};
  }
}

}  // namespace

schema::ServerVersion liveServer() {
  static const schema::ServerVersion version{ControlPlane::shared().minor()};
  return version;
}

Json inGroup(Json crd, const std::string& group) {
  crd["spec"]["group"] = group;
  crd["metadata"]["name"] = "widgets." + group;
  return crd;
}

std::vector<Json> install(const std::vector<Json>& crds) {
  std::vector<Json> installed(crds.size());
  parallelFor(crds.size(), kConnections, [&](std::size_t index) {
    installed[index] = sharedClient().create(kube::Resource::crds().path(), crds[index], {});
  });
  for (const Json& crd : crds) {
    const std::string path = kube::Resource::crds().path({}, stringAt(crd, "metadata", "name"));
    const bool isEstablished = eventually([&] {
      const Json conditions = at(sharedClient().get(path, {}).value(), "status", "conditions");
      return std::ranges::any_of(conditions, [](const Json& condition) {
        return stringAt(condition, "type") == "Established" && stringAt(condition, "status") == "True";
      });
    });
    if (!isEstablished) throw Error(path + " was not established");
  }
  // For its first 5 s, the server delays each create by 2 s.
  std::this_thread::sleep_for(std::chrono::seconds(5));
  return installed;
}

void uninstall(const std::vector<Json>& crds) {
  parallelFor(crds.size(), kConnections, [&](std::size_t index) {
    const std::string& name = stringAt(crds[index], "metadata", "name");
    sharedClient().remove(kube::Resource::crds().path({}, name), Json::object(), {});
  });
}

std::vector<Answer> tryCreating(const std::vector<Json>& objects) {
  std::vector<Answer> answers(objects.size());
  parallelFor(objects.size(), kConnections,
              [&](std::size_t index) { answers[index] = dryRun(objects[index]); });
  return answers;
}

}  // namespace crdsync::test
