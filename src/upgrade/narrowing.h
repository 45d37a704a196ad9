#pragma once

#include <functional>
#include <string>

#include "backup/keeper.h"
#include "upgrade/crd_editor.h"

namespace crdsync::upgrade {

struct Narrowing {
  const Form& live;
  const Json& crd;
  CrdEditor::Role role;
  safety::Terms terms;
  std::string backupName;
  /// Gives `crd` the notes that go with the final judgement.
  std::function<Form(const safety::Assessment&)> formAfter;
};

/// Applies a form that may be narrower than the live CRD, but only if the objects as they are now come to no
/// harm. If one is written in the same moment and would be harmed, this goes back to the live CRD and
/// restores the object's values. What is accepted is backed up first. The form is in force afterwards unless
/// the result holds or names an untried webhook. Throws RemoteError and backup::Failure.
safety::Assessment narrow(const Context& context, const backup::Keeper& keeper, CrdEditor& editor,
                          Narrowing narrowing);

/// Why the API server can't convert this object to each version that the CRD serves, or "" if it can.
std::string whyServerCannotConvert(const Context& context, const Json& crd, const ObjectId& object);

}  // namespace crdsync::upgrade
