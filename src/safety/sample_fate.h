#pragma once

#include "schema/edit/lost_attempts.h"

namespace crdsync::safety {

/// An object as one version has it.
struct Shown {
  const Json& object;
  const schema::Node& root;
};

/// Judges a sample by what was `stored` of it, and by what `returned` from there in its own version.
schema::Fate fateOf(const schema::Sample& sample, const Shown& stored, const Shown& returned);

}  // namespace crdsync::safety
