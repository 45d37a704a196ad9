#pragma once

#include <stop_token>

#include "set/context.h"
#include "source/render/rendering.h"

namespace crdsync::sync {

/// Charts are rendered for the set's namespace and the cluster's release. `context.reader` must outlive it.
inline source::Rendering renderingFor(const Context& context) {
  source::Rendering rendering = source::Rendering::from(context.policy.options);
  rendering.ns = context.policy.set.ns;
  rendering.serverVersion = [&reader = context.reader](const std::stop_token& stop) {
    return reader.serverVersion(stop);
  };
  return rendering;
}

}  // namespace crdsync::sync
