#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "core/field_path.h"
#include "set/desired.h"

namespace crdsync {

/// When crdsync keeps an object's state annotations true.
enum class Annotate {
  Never,          ///< The object is paused, is being deleted, or is not the set's.
  OnceRewritten,  ///< It may store values that its CRD hides. They come back with a revert, unless it is
                  ///< written.
  Always,
};

/// The plan for one object of the source.
struct Step {
  Target target;
  Outcome outcome;
  bool writes = false;  ///< The object is to be applied. It may be `unchanged`, and just new to the set.
  Annotate annotate = Annotate::Never;
  bool onlyAsRead = false;  ///< The write was shown to be safe for the object as it was read, and no other.
  std::optional<Outcome> stopWhenDue;  ///< The write is planned for, but its trial is still to come.
  std::vector<ObjectId> dependsOn;     ///< It is applied only if these are in place by then.

  std::optional<LiveState> live;
  std::string liveText;  ///< The whole live object, unless its metadata was all that was needed.
  std::optional<schema::Crd> liveCrd;  ///< Likewise, as an outline.

  std::vector<FieldPath> changedPaths;
  std::vector<std::string> takesOverFrom;
  std::vector<std::string> rivals;  ///< If it drifted: who set our fields.
  bool drifted = false;             ///< The manifest is the one that we applied last.
  /// It differs from that manifest although managedFields show no edit, which may be the server's own doing.
  bool differsUnedited = false;

  [[nodiscard]] const ObjectId& id() const { return target.id; }
  [[nodiscard]] Json liveObject() const { return liveText.empty() ? Json() : Json::parse(liveText); }
  /// Of a CRD: the versions that the cluster has and the manifest drops.
  [[nodiscard]] std::vector<std::string> retiredVersions() const {
    return liveCrd ? liveCrd->versionsMissingFrom(*target.manifest->crd) : std::vector<std::string>();
  }

  /// Replaces the outcome with one that involves no apply, and keeps the findings.
  void stopAt(Outcome stopped) {
    outcome.replaceWith(std::move(stopped));
    writes = false;
  }
  void spareFromAnnotation() { annotate = std::min(annotate, Annotate::OnceRewritten); }
};

/// What became of a step.
struct StepResult {
  enum class Write { None, Annotation, Apply };

  Outcome outcome;
  Write write = Write::None;      ///< The most that was written to the object.
  std::optional<LiveState> live;  ///< After that.
  std::vector<FieldPath> changedPaths;
  std::optional<std::vector<std::string>> servedVersions;  ///< Of a CRD, if discovery lists it.

  static StepResult before(const Step& step) {
    return {.outcome = step.outcome, .live = step.live, .changedPaths = step.changedPaths};
  }
  [[nodiscard]] bool applied() const { return write == Write::Apply; }
};

}  // namespace crdsync
