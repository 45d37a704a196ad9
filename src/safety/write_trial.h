#pragma once

#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "safety/assessment.h"
#include "safety/edit_trial.h"

namespace crdsync::safety {

/// Finds the stored values that crdsync's write of a custom object would lose under one form of its CRD.
class WriteTrial {
 public:
  /// `under` is the form that the write will meet, and is no outline. `context` must outlive this object.
  WriteTrial(const Context& context, const Json& live, schema::Crd under, bool onlyPreviews);

  /// The object as JSON text, in each version in which something is at stake.
  using Views = std::vector<std::pair<std::string, Stakes>>;
  struct Result {
    std::vector<Finding> findings;
    Views views;
    bool dependsOnContent = false;  ///< It holds only for the object as it was read.
    std::string whyUntried;         ///< The webhook can't be called, so the whole object is at stake.
  };
  /// The merged object is the stored one with the manifest applied over it.
  enum class Scope { MergedObject, StoredAndMergedObject };
  /// Throws RemoteError.
  Result run(const Step& step, Scope scope);

  [[nodiscard]] const schema::Crd& live() const { return live_; }
  [[nodiscard]] const schema::Crd& under() const { return under_; }

 private:
  /// The live object by version, or null if it is gone.
  using Reads = std::map<std::string, Json>;

  const Json& read(const Step& step, const std::string& version, Reads& reads) const;
  void tryStoredObject(const Step& step, Reads& reads, Result& result);
  void tryMergedObject(const Step& step, Reads& reads, Result& result);
  void add(const Step& step, View view, Result& result);

  const Context& context_;
  schema::Crd live_;
  Json liveAddress_;
  schema::Crd under_;
  bool mayCall_;
  Converter converter_;
  std::map<std::string, std::unique_ptr<Assessor>> assessors_;  ///< By the version to write through.
};

Finding valueDropped(const std::string& version, const std::string& path, std::string message);

}  // namespace crdsync::safety
