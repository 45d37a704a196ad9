#include "ssa/built_in_values.h"

#include <charconv>
#include <cmath>
#include <map>
#include <optional>
#include <set>

namespace crdsync::ssa {
namespace {

std::optional<double> quantityOf(const Json& value) {
  static const std::map<std::string_view, double> factors = {
      {"", 1},     {"m", 1e-3},    {"k", 1e3},     {"M", 1e6},     {"G", 1e9},     {"T", 1e12},
      {"P", 1e15}, {"Ki", 0x1p10}, {"Mi", 0x1p20}, {"Gi", 0x1p30}, {"Ti", 0x1p40}, {"Pi", 0x1p50}};
  if (value.is_number()) return value.get<double>();
  const std::string_view text = asString(value);
  double amount = 0;
  const auto [suffix, error] = std::from_chars(text.begin(), text.end(), amount);
  const auto factor = factors.find({suffix, text.end()});
  if (error != std::errc() || factor == factors.end()) return std::nullopt;
  return amount * factor->second;
}

const Json& usualDefaults() {
  static const Json defaults = Json::parse(R"({
    "apiGroup": "rbac.authorization.k8s.io", "apiVersion": "v1", "defaultMode": 420, "divisor": "0",
    "dnsPolicy": "ClusterFirst", "expirationSeconds": 3600, "imagePullPolicy": "IfNotPresent",
    "internalTrafficPolicy": "Cluster", "kind": "PersistentVolumeClaim", "progressDeadlineSeconds": 600,
    "protocol": "TCP", "replicas": 1, "resources": {}, "restartPolicy": "Always", "revisionHistoryLimit": 10,
    "schedulerName": "default-scheduler", "scope": "*", "securityContext": {}, "sessionAffinity": "None",
    "status": {"phase": "Pending"}, "terminationGracePeriodSeconds": 30,
    "strategy": {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": "25%", "maxUnavailable": "25%"}},
    "terminationMessagePath": "/dev/termination-log", "terminationMessagePolicy": "File",
    "volumeMode": "Filesystem"})");
  return defaults;
}

}  // namespace

bool isBuiltInDefault(const std::string& name, const Json& value) {
  return usualDefaults().contains(name) && at(usualDefaults(), name) == value;
}

Json specDefault(const std::string& name) {
  static const std::set<std::string> certain = {"dnsPolicy",
                                                "internalTrafficPolicy",
                                                "progressDeadlineSeconds",
                                                "replicas",
                                                "revisionHistoryLimit",
                                                "schedulerName",
                                                "sessionAffinity",
                                                "strategy",
                                                "terminationGracePeriodSeconds"};
  return certain.contains(name) ? at(usualDefaults(), name) : Json();
}

bool isSameQuantity(const std::string& parentName, const std::string& name, const Json& live,
                    const Json& desired) {
  static const std::set<std::string> mapsOfQuantities = {
      "capacity", "default", "defaultRequest", "hard", "limits", "max", "min", "requests", "target"};
  if (!mapsOfQuantities.contains(parentName) && name != "sizeLimit" && name != "divisor") return false;
  const auto left = quantityOf(live);
  const auto right = quantityOf(desired);
  return left && right && std::abs(*left - *right) <= 1e-12 * std::abs(*left);
}

}  // namespace crdsync::ssa
