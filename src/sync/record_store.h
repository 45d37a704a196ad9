#pragma once

#include <functional>
#include <string>

#include "kube/writer.h"
#include "set/context.h"
#include "set/record.h"

namespace crdsync::sync {

/// The set's record in the cluster. Trouble with the record alone is kept in problem(), so that it never
/// stops an apply; only a server that can't be reached, or doesn't know us, throws RemoteError.
class RecordStore {
 public:
  void load(const Context& context);

  /// Null if it could not be read. If there is none, the last that was read, or an empty one.
  [[nodiscard]] const Record* record() const { return readable_ ? &record_ : nullptr; }
  [[nodiscard]] bool exists() const { return readable_ && !resourceVersion_.empty(); }
  [[nodiscard]] const std::string& problem() const { return problem_; }

  /// Writes the changed record unless it is the same. `change` runs again if someone else wrote meanwhile.
  /// True if the cluster now holds the result.
  bool update(const Context& context, kube::Writer& writer, const std::function<void(Record&)>& change);
  void remove(const Context& context, kube::Writer& writer);

 private:
  void read(const Context& context);
  void write(const Context& context, kube::Writer& writer, Record changed);
  bool attempt(const Context& context, const char* verb, const std::function<void()>& operation);

  Record record_;
  bool readable_ = false;
  std::string uid_;
  std::string resourceVersion_;
  std::string problem_;
};

}  // namespace crdsync::sync
