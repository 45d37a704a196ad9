#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "safety/assessment.h"

namespace crdsync::safety {

/// Finds the stored values that crdsync's write of a custom object would lose under one form of its CRD.
class WriteTrial {
 public:
  /// `under` is the form that the write will meet, and is no outline. `context` must outlive this object.
  WriteTrial(const Context& context, const Json& live, schema::Crd under, bool onlyPreviews);

  struct Result {
    std::vector<Finding> findings;
    /// The object as JSON text, in each version that shows a loss.
    std::vector<std::pair<std::string, std::vector<Loss>>> views;
    bool dependsOnContent = false;  ///< It holds only for the object as it was read.
    std::string whyUntried;         ///< The webhook can't be called.
  };
  /// The merged object is the stored one with the manifest applied over it.
  enum class Scope { MergedObject, StoredAndMergedObject };
  /// Throws RemoteError.
  Result run(const Step& step, Scope scope);

  [[nodiscard]] const schema::Crd& under() const { return under_; }

 private:
  void tryStoredObject(const Step& step, Result& result);
  void tryMergedObject(const Step& step, Result& result);
  void addLosses(const Step& step, const Json& object, std::vector<Loss> losses, Result& result);
  /// Also prunes and defaults it. Nothing if the webhook refuses it or can't be called.
  std::optional<Json> convert(std::optional<Json> object, const std::string& version);
  const schema::Admission& schemaOf(const std::string& version);

  const Context& context_;
  schema::Crd live_;
  schema::Crd under_;
  bool mayCall_;
  kube::ConversionWebhook webhook_;
  std::string whyUnreachable_;
  schema::Patterns patterns_;
  std::map<std::string, schema::Admission> schemas_;
  std::map<std::string, std::unique_ptr<Assessor>> assessors_;  ///< By the version to write through.
};

Finding valueDropped(const std::string& version, const std::string& path, std::string message);

}  // namespace crdsync::safety
