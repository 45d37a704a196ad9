#pragma once

#include <optional>
#include <string>

#include "kube/writer.h"
#include "set/step.h"
#include "upgrade/forms.h"

namespace crdsync::upgrade {

/// Applies the forms of one CRD, each over the one before. Its calls throw RemoteError.
class CrdEditor {
 public:
  /// What a form is on its way to the manifest, which its digest then says.
  enum class Role { Interim, Waiting, Retiring, Final };

  /// All but `commit` must outlive it. Writes are noted in `result`.
  CrdEditor(kube::Writer& writer, const Step& step, std::string commit, StepResult& result)
      : writer_(writer), step_(step), commit_(std::move(commit)), result_(result) {}

  /// The CRD, which must be as it was last seen or applied here. Null if there is none.
  const Json& live(const Context& context);
  /// The resourceVersion of the last write.
  [[nodiscard]] const std::string& revision() const { return result_.live->resourceVersion; }
  /// After something else than apply() has written to it.
  void forget() { stale_ = true; }
  /// Lets go of the megabytes of a large CRD.
  void release() {
    live_.reset();
    stale_ = stale_ || result_.applied();
  }

  /// Writes nothing if the cluster has the form already.
  void apply(const Context& context, const Form& form, Role role);
  /// Also waits until the server treats every object by it.
  void applyAndSettle(const Context& context, const Form& form, Role role);

  /// Throws if the server would refuse the form, so that no step is taken towards it.
  void tryOut(const Context& context, const Json& crd);

 private:
  Json bodyOf(const Context& context, const Form& form, Role role);

  kube::Writer& writer_;
  const Step& step_;
  std::string commit_;
  StepResult& result_;
  std::optional<Json> live_;
  bool stale_ = false;
};

}  // namespace crdsync::upgrade
