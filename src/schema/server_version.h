#pragma once

namespace crdsync::schema {

/// The release of Kubernetes whose treatment of custom objects is modelled.
struct ServerVersion {
  int minor = 35;  ///< Of 1.x. This one is assumed where there is no cluster.

  /// A write may leave a value invalid, as long as it leaves it as it is.
  [[nodiscard]] bool ratchets() const { return minor >= 30; }
  /// The same holds for a write through the status subresource.
  [[nodiscard]] bool ratchetsStatus() const { return minor >= 33; }
  [[nodiscard]] bool checksNameFormats() const { return minor >= 35; }
  [[nodiscard]] bool checksNumberFormats() const { return minor >= 36; }
};

}  // namespace crdsync::schema
