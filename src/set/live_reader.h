#pragma once

#include <functional>
#include <vector>

#include "set/context.h"

namespace crdsync {

/// Fewer objects of one kind and namespace are read one by one.
constexpr std::size_t kWorthAList = 3;

struct Lookup {
  ObjectId id;
  GroupVersion api;  ///< If the server doesn't serve this version, any other does.
};

/// Receives the answers, each index once, from several threads.
struct LiveSink {
  /// `object` is null if it does not exist; then `resource` may be empty. Returning false for the result of a
  /// list asks for the whole object instead.
  std::function<bool(std::size_t index, const kube::Resource& resource, const Json& object, kube::View view)>
      found;
  std::function<void(std::size_t index, const RemoteError& error)> failed;
};

/// Reads live objects with few requests: by listing the set's labels where that is worth it, and one by one
/// for the rest. CRDs are listed as metadata, whatever `view` is. `setSize` is how many objects the set has.
void readLive(const Context& context, const std::vector<Lookup>& lookups, kube::View view,
              std::size_t setSize, const LiveSink& sink);

}  // namespace crdsync
