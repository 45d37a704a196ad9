#pragma once

#include <vector>

#include "kube/writer.h"
#include "safety/subject.h"
#include "schema/validate/admission.h"
#include "set/context.h"

namespace crdsync::safety {

/// Makes `current` as `saved` was at the places of `losses`. Returns the places that someone
/// has edited since, which it leaves as they are. With `overwrite`, only those whose surroundings are gone.
std::vector<FieldPath> restoreValues(Json& current, const Json& saved, const std::vector<Loss>& losses,
                                     const schema::Node& root, bool overwrite = false);

/// The same for the live object, status included, through the version that `saved` is in. Nothing is written
/// to an object that still has its values, or that is gone. `crd` is no outline. Throws RemoteError.
std::vector<FieldPath> restoreLive(const Context& context, kube::Writer& writer, const schema::Crd& crd,
                                   const Json& saved, const std::vector<Loss>& losses);

}  // namespace crdsync::safety
