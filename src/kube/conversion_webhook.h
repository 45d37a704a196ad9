#pragma once

#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "kube/connection.h"

namespace crdsync::kube {

/// A CRD's conversion webhook, called as the API server calls it. A Service is reached by its name from
/// inside the cluster, and through the API server's proxy from outside.
class ConversionWebhook {
 public:
  /// `settings` is spec.conversion.webhook.
  ConversionWebhook(Connection& cluster, Json settings) : cluster_(cluster), settings_(std::move(settings)) {}

  /// The objects in `apiVersion`, with only those changes to their metadata that the server lets a webhook
  /// make. Nothing if the webhook refuses them, or answers with something that the server would not take.
  /// Throws RemoteError if it can't be called.
  std::optional<std::vector<Json>> convert(const std::vector<Json>& objects, const std::string& apiVersion,
                                           const std::stop_token& stop);

  /// Sends it a review without objects. Throws RemoteError if it can't be called.
  void greet(const std::string& apiVersion, const std::stop_token& stop);

 private:
  [[nodiscard]] Json reviewOf(const std::vector<Json>& objects, const std::string& apiVersion) const;
  Json post(const std::string& review, const std::stop_token& stop);
  Response send(const std::string& review, const std::stop_token& stop);

  Connection& cluster_;
  Json settings_;
  std::unique_ptr<Transport> direct_;
};

}  // namespace crdsync::kube
