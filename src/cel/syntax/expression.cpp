#include "cel/syntax/expression.h"

#include <fmt/format.h>

namespace crdsync::cel {

void refuseAt(std::size_t position, std::string_view problem) {
  throw CompileError(fmt::format("{} at position {}", problem, position + 1));
}

}  // namespace crdsync::cel
