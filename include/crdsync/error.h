#pragma once

#include <stdexcept>

#define CRDSYNC_API [[gnu::visibility("default")]]

namespace crdsync {

/// A failure of a whole call: bad options, an unreadable source, no credentials. The message is for users.
/// The failure of one object is no exception: it is in the Report.
class CRDSYNC_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The call's stop token was triggered.
class CRDSYNC_API Cancelled : public Error {
 public:
  Cancelled() : Error("interrupted") {}
};

}  // namespace crdsync
