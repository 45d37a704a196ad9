#pragma once

#include <map>
#include <string>
#include <vector>

#include "backup/format.h"
#include "kube/writer.h"
#include "schema/validate/admission.h"
#include "set/context.h"

namespace crdsync::backup {

/// What restoring did, or would do, to one object.
struct Restored {
  enum class What { AsSaved, Written, Gone };

  What what = What::AsSaved;
  std::vector<std::string> conflicts;
};

/// The CRD that a backup is restored under. Safe from any thread.
class Destination {
 public:
  /// Without a `writer` it is a dry run. Both that and `context` must outlive it.
  Destination(const Context& context, kube::Writer* writer, Json crd, bool overwrite);

  /// The version through which the object is written, or "" if there is none.
  [[nodiscard]] std::string versionFor(const Json& saved) const;
  /// The object as that version has it.
  [[nodiscard]] Json inItsVersion(Json saved) const;
  /// Why the schemas have no place for what is at stake, or "".
  [[nodiscard]] std::string whyItCannotHold(const Entry& entry) const;

  [[nodiscard]] const schema::Admission& schemaOf(const Json& object) const;
  [[nodiscard]] bool hasStatusApart(const Json& object) const;
  [[nodiscard]] std::string pathOf(const Json& object) const;
  /// As findings write it, and so without the keys of maps.
  [[nodiscard]] std::string describe(const Json& object, const FieldPath& location) const;

  const Context& context;
  kube::Writer* writer;
  schema::Crd crd;
  bool overwrite;

 private:
  std::map<std::string, schema::Admission> schemas_;
};

/// The path for a write that must store every field that it sends.
std::string strictly(std::string path);

// These throw RemoteError, whose text may quote values.

/// Puts the values at stake back into the object, status included.
Restored restoreValuesOf(const Destination& destination, const Entry& entry);
/// Asks the server in a dry run, since only that knows what a conversion webhook does to them.
bool serverWouldKeep(const Destination& destination, const Entry& entry);

/// Creates the CRD again, as one that no set manages.
void recreateCrd(const Context& context, kube::Writer& writer, const Json& saved);
/// Creates the object again, with its status. One that has owners is finished only `withOwners`, so that
/// those can be created first.
Restored recreateObject(const Destination& destination, const Entry& entry, bool withOwners);

}  // namespace crdsync::backup
