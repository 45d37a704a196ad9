#pragma once

#include <functional>
#include <string>
#include <utility>

#include "kube/writer.h"
#include "set/context.h"
#include "set/record.h"

namespace crdsync::sync {

/// The set's record in the cluster. Trouble with the record alone is kept in problem(), so that it never
/// stops an apply; only a server that can't be reached, or doesn't know us, throws RemoteError.
class RecordStore {
 public:
  void load(const Context& context);
  /// The next load reads the parts again, even if the record's own ConfigMap has not changed.
  void expire() { expired_ = true; }
  /// Goes on from a damaged record with what is left of it, or with what was read before. That can only lack
  /// objects, so it makes nothing a candidate for deletion that was none. The next update replaces it.
  void rebuildIfDamaged();

  /// Null if it could not be read. If there is none, the last that was read, or an empty one.
  [[nodiscard]] const Record* record() const { return readable_ ? &record_ : nullptr; }
  [[nodiscard]] bool exists() const { return readable_ && !resourceVersion_.empty(); }
  [[nodiscard]] const std::string& problem() const { return problem_; }
  /// What had happened to the record that an update has replaced since the last call, or "".
  std::string takeRebuilt() { return std::exchange(rebuilt_, ""); }
  /// For a record that does not exist, although the set does.
  void noteDeleted() { loss_ = "it was deleted"; }

  /// Writes the changed record unless it is the same. `change` runs again if someone else wrote meanwhile.
  /// True if the cluster now holds the result.
  bool update(const Context& context, kube::Writer& writer, const std::function<void(Record&)>& change);
  void remove(const Context& context, kube::Writer& writer);

 private:
  void read(const Context& context);
  /// False if the record was replaced while its parts were read.
  bool decode(const Context& context, const Json& stored);
  void write(const Context& context, kube::Writer& writer, Record changed);
  bool attempt(const Context& context, const char* verb, const std::function<void()>& operation);

  Record record_;
  bool readable_ = false;
  std::string uid_;
  std::string resourceVersion_;
  Record::PartsIndex parts_;
  bool expired_ = false;
  bool damaged_ = false;
  std::string loss_;  ///< Why the cluster does not have `record_`.
  std::string rebuilt_;
  std::string problem_;
};

}  // namespace crdsync::sync
