#pragma once

#include "kube/reader.h"
#include "kube/writer.h"

namespace crdsync::test {

/// A connection with everything on it, for tests that act as someone else.
class ApiClient : public kube::Connection, public kube::Reader, public kube::Writer {
 public:
  explicit ApiClient(const kube::Config& config)
      : Connection(config),
        Reader(static_cast<Connection&>(*this)),
        Writer(static_cast<Connection&>(*this)) {}
};

}  // namespace crdsync::test
