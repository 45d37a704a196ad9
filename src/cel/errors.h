#pragma once

#include "crdsync/error.h"

namespace crdsync::cel {

/// The text is not CEL, is beyond the limits, or uses a name that Kubernetes doesn't have.
class CompileError : public Error {
 public:
  using Error::Error;
};

/// Text that is fixed when crdsync is built, and so can't hold an object's values.
struct FixedText {
  consteval FixedText(const char* literal) : text(literal) {}
  const char* text;
};

/// We can't tell what the server would answer. Unlike CEL's own errors, `||` and `&&` don't absorb this.
class Undecided : public Error {
 public:
  explicit Undecided(FixedText reason) : Error(reason.text) {}
};

}  // namespace crdsync::cel
