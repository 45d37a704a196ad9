#pragma once

#include "schema/validate/node.h"

namespace crdsync::schema {

/// Gives a shape to each part of `root` on which the server runs CEL rules.
void prepareCelRules(Node& root);

}  // namespace crdsync::schema
