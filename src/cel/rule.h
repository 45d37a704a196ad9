#pragma once

#include <string>
#include <string_view>

#include "cel/json/shape.h"
#include "cel/program.h"

namespace crdsync::cel {

enum class Outcome {
  True,
  False,
  Error,      ///< It fails to run, and would on the server too: a missing key, an overflow.
  Undecided,  ///< It is beyond our limits or our knowledge. The server may accept the value.
};

struct Verdict {
  Outcome outcome;
  std::string reason;  ///< For Error and Undecided. It never holds a value of the input.
  std::uint64_t steps = 0;
};

/// An expression over `self` and `oldSelf` that should be true. Any number of threads may check it at once.
class Rule {
 public:
  /// With `hasOptionalOldSelf`, `oldSelf` is an optional value. Throws CompileError.
  explicit Rule(std::string_view text, bool hasOptionalOldSelf = false);

  [[nodiscard]] bool mentionsOldSelf() const { return mentionsOldSelf_; }

  /// `oldSelf` is null where there is no earlier value. A rule that needs one is then true.
  [[nodiscard]] Verdict check(const Shape& shape, const Json& self, const Json* oldSelf = nullptr,
                              std::uint64_t steps = kMaxSteps) const;

 private:
  Program program_;
  bool mentionsOldSelf_;
  bool hasOptionalOldSelf_;
};

}  // namespace crdsync::cel
