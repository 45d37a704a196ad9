#include "support/cluster_test.h"

#include <fmt/format.h>

#include <fstream>

#include "core/encoding.h"
#include "core/text.h"

namespace crdsync::test {
namespace {

// The tests sign in with the certificate, which tells their requests from the program's.
constexpr const char* kTestUser = "certificate-admin";

kube::Config certificateConfig(const ControlPlane& plane) {
  return {
      .endpoint = {.url = plane.url(), .caPem = readFile(plane.file("ca.crt"))},
      .user = {.certificate = {.file = plane.file("client.crt")}, .key = {.file = plane.file("client.key")}}};
}

std::string pluralOf(const std::string& kind) {
  const std::string lower = lowercase(kind);
  return lower.ends_with('y') ? lower.substr(0, lower.size() - 1) + "ies" : lower + "s";
}

}  // namespace

ClusterTest::ClusterTest()
    : admin(certificateConfig(plane)),
      ns("t" + randomHex(4)),
      group(ns + ".example.com"),
      crdName("widgets." + group) {
  create({{"apiVersion", "v1"}, {"kind", "Namespace"}, {"metadata", {{"name", ns}}}});
  auditStart_ = auditOffset_ = file_size(plane.file("audit.log"));
}

Command ClusterTest::program(std::vector<std::string> arguments) const {
  // The timeout outlasts the minute after which the API server gives up on a request, which is then retried.
  arguments.insert(arguments.begin() + 1,
                   {"--kubeconfig", plane.file("kubeconfig"), "--namespace", ns, "--timeout", "90s"});
  return programCommand(std::move(arguments));
}

Result ClusterTest::onSource(const std::string& command, std::vector<std::string> flags) const {
  flags.insert(flags.begin(), {command, "-f", source, "-o", "json"});
  return crdsync(std::move(flags));
}

void ClusterTest::setSource(const std::vector<Json>& objects) const {
  remove_all(source);
  create_directories(source);
  for (const Json& object : objects)
    writeFile(source / (stringAt(object, "metadata", "name") + ".json"), toJsonText(object));
}

void ClusterTest::install(const std::vector<Json>& objects, std::vector<std::string> flags) const {
  setSource(objects);
  const Result result = apply(std::move(flags));
  if (result.exitCode != 0) throw Error("the apply failed:\n" + result.out + result.err);
}

Json ClusterTest::defaultProperties() {
  return {{"color", {{"type", "string"}}}, {"size", {{"type", "integer"}}}};
}

Json ClusterTest::versionOf(const std::string& name, bool storage, const Json& properties) {
  const Json spec = {{"type", "object"}, {"properties", properties}};
  return {{"name", name},
          {"served", true},
          {"storage", storage},
          {"schema", {{"openAPIV3Schema", {{"type", "object"}, {"properties", {{"spec", spec}}}}}}}};
}

Json ClusterTest::crdOf(const std::string& kind, const Json& properties) const {
  return {{"apiVersion", "apiextensions.k8s.io/v1"},
          {"kind", "CustomResourceDefinition"},
          {"metadata", {{"name", pluralOf(kind) + "." + group}}},
          {"spec",
           {{"group", group},
            {"scope", "Namespaced"},
            {"names", {{"kind", kind}, {"plural", pluralOf(kind)}}},
            {"versions", Json::array({versionOf("v1", true, properties)})}}}};
}

Json ClusterTest::widget(const std::string& name, const Json& spec, const std::string& version) const {
  return {{"apiVersion", group + "/" + version},
          {"kind", "Widget"},
          {"metadata", {{"name", name}, {"namespace", ns}}},
          {"spec", spec}};
}

Json ClusterTest::configMap(const std::string& name, const Json& data) const {
  return {{"apiVersion", "v1"},
          {"kind", "ConfigMap"},
          {"metadata", {{"name", name}, {"namespace", ns}}},
          {"data", data}};
}

std::string ClusterTest::pathOf(const Json& manifest) const {
  const kube::Resource resource{GroupVersion::parse(stringAt(manifest, "apiVersion")),
                                pluralOf(stringAt(manifest, "kind")), true};
  return resource.path(stringAt(manifest, "metadata", "namespace"), stringAt(manifest, "metadata", "name"));
}

Json ClusterTest::live(const Json& manifest) {
  try {
    return admin.call({.path = pathOf(manifest)}, {});
  } catch (const kube::ApiError& error) {
    if (error.code() != 404) throw;
    return nullptr;
  }
}

std::string ClusterTest::annotation(const Json& manifest, const std::string& key) {
  return stringAt(live(manifest), "metadata", "annotations", key);
}

// Unlike a POST, an apply doesn't wait 2 s on a kind that is new.
Json ClusterTest::create(const Json& manifest) {
  return admin.call({.method = "PATCH",
                     .path = pathOf(manifest) + "?fieldManager=someone&force=true",
                     .body = toJsonText(manifest),
                     .contentType = "application/apply-patch+yaml"},
                    {});
}

Json ClusterTest::patch(const Json& manifest, const Json& change, const std::string& manager) {
  return admin.mergePatch(pathOf(manifest), change, manager, {}, kube::View::Full);
}

void ClusterTest::remove(const Json& manifest) { admin.remove(pathOf(manifest), Json::object(), {}); }

std::string ClusterTest::kubectl(std::vector<std::string> arguments, const Json& input) const {
  if (!input.is_null()) arguments.insert(arguments.end(), {"-f", "-"});
  return mustRun(plane.kubectl(std::move(arguments), input.is_null() ? "" : toJsonText(input)));
}

Json ClusterTest::rule(const std::string& apiGroup, const std::string& resource,
                       const std::vector<std::string>& verbs) {
  return {{"apiGroups", Json::array({apiGroup})}, {"resources", Json::array({resource})}, {"verbs", verbs}};
}

std::string ClusterTest::tokenWith(const Json& rules) {
  const std::string name = "account-" + randomHex(4);
  const std::string rbac = "rbac.authorization.k8s.io";
  const Json account = {
      {"apiVersion", "v1"}, {"kind", "ServiceAccount"}, {"metadata", {{"name", name}, {"namespace", ns}}}};
  create(account);
  Json granted = rules;
  granted.push_back({{"nonResourceURLs", Json::array({"/livez/ping"})}, {"verbs", Json::array({"get"})}});
  create({{"apiVersion", rbac + "/v1"},
          {"kind", "ClusterRole"},
          {"metadata", {{"name", name}}},
          {"rules", granted}});
  create({{"apiVersion", rbac + "/v1"},
          {"kind", "ClusterRoleBinding"},
          {"metadata", {{"name", name}}},
          {"roleRef", {{"apiGroup", rbac}, {"kind", "ClusterRole"}, {"name", name}}},
          {"subjects", Json::array({{{"kind", "ServiceAccount"}, {"name", name}, {"namespace", ns}}})}});
  std::string token =
      stringAt(admin.create(pathOf(account) + "/token", {{"spec", Json::object()}}, {}), "status", "token");
  ApiClient client({.endpoint = certificateConfig(plane).endpoint, .user = {.token = {token}}});
  if (!eventually([&] { return errorOf([&] { client.send({.path = "/livez/ping"}, {}); }) == "no error"; })) {
    throw Error("the role did not come into force");
  }
  return token;
}

std::string ClusterTest::kubeconfigWith(const Json& user, const Json& cluster) {
  Json clusterFields = {{"server", plane.url()}, {"certificate-authority", plane.file("ca.crt")}};
  clusterFields.merge_patch(cluster);
  const Json userFields = user.is_null() ? Json{{"tokenFile", plane.file("token")}} : user;
  const std::filesystem::path file = scratch.path() / ("kubeconfig-" + randomHex(4));
  writeFile(
      file,
      toJsonText({{"current-context", "test"},
                  {"contexts",
                   Json::array({{{"name", "test"}, {"context", {{"cluster", "test"}, {"user", "test"}}}}})},
                  {"clusters", Json::array({{{"name", "test"}, {"cluster", clusterFields}}})},
                  {"users", Json::array({{{"name", "test"}, {"user", userFields}}})}}));
  return file;
}

std::vector<Audited> ClusterTest::takeRequests() { return requestsFrom(auditOffset_); }

std::vector<Audited> ClusterTest::allRequests() const {
  std::uintmax_t offset = auditStart_;
  return requestsFrom(offset);
}

std::vector<Audited> ClusterTest::requestsFrom(std::uintmax_t& offset) const {
  std::ifstream log(plane.file("audit.log"));
  log.seekg(static_cast<std::streamoff>(offset));
  std::vector<Audited> requests;
  for (std::string line; std::getline(log, line) && !log.eof();) {
    offset += line.size() + 1;
    const Json event = Json::parse(line, nullptr, false);
    if (!stringAt(event, "userAgent").starts_with("crdsync/") ||
        stringAt(event, "user", "username") == kTestUser)
      continue;
    requests.push_back({stringAt(event, "verb"), stringAt(event, "requestURI")});
  }
  return requests;
}

std::vector<std::string> ClusterTest::takeWrites() {
  std::vector<std::string> writes;
  for (const Audited& request : takeRequests()) {
    if (request.isWrite() && request.uri.find("/leases") == std::string::npos)
      writes.push_back(request.verb + " " + request.uri);
  }
  return writes;
}

Json annotated(Json manifest, const std::string& key, const Json& value) {
  manifest["metadata"]["annotations"][key] = value;
  return manifest;
}

Json labelled(Json manifest, const std::string& key, const Json& value) {
  manifest["metadata"]["labels"][key] = value;
  return manifest;
}

}  // namespace crdsync::test
