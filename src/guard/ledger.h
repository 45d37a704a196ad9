#pragma once

#include <cstdint>

#include <map>
#include <string>

#include "kube/writer.h"
#include "set/context.h"

namespace crdsync::guard {

/// What the guard remembers of one CRD. A validating webhook can't put that into the CRD that it admits, so
/// it is kept in a ConfigMap. Its calls throw RemoteError.
struct Ledger {
  /// The accepts that have let a change through, with the generation which that change was to replace.
  std::map<std::string, std::int64_t> used;
  std::map<std::string, std::string> dropped;  ///< As in UpgradeNotes.

  static Ledger read(const Context& context, const Json& crd);
  /// Adds its entries to those that are stored.
  void store(const Context& context, kube::Writer& writer, const Json& crd) const;

  /// An admitted write may still fail. Its accept is spent only once the CRD has moved on.
  [[nodiscard]] bool hasSpent(const std::string& accept, const Json& crd) const;
};

}  // namespace crdsync::guard
