#include "cel/reads.h"

#include <optional>

#include "cel/json/escaping.h"
#include "cel/syntax/parser.h"

namespace crdsync::cel {
namespace {

/// Nothing unless `node` is a chain of selections from `self` or `oldSelf`.
std::optional<Read> selectionIn(const Expression& node) {
  if (node.operation == Operation::Name && (node.name == "self" || node.name == "oldSelf")) return Read();
  if (node.operation != Operation::Select) return std::nullopt;
  std::optional<Read> read = selectionIn(node.operands[0]);
  if (read) read->fields.push_back(unescapeName(node.name).value_or(node.name));
  return read;
}

void collectReads(const Expression& node, bool isTestedForPresence, std::vector<Read>& reads) {
  if (std::optional<Read> read = selectionIn(node)) {
    reads.push_back({std::move(read->fields), isTestedForPresence});
    return;
  }
  const bool isHas = node.operation == Operation::Call && !node.hasReceiver && node.name == "has";
  for (const Expression& operand : node.operands) collectReads(operand, isHas, reads);
}

}  // namespace

std::vector<Read> readsOf(std::string_view rule) {
  try {
    Context constants(kMaxStepsToCompile);
    std::vector<Read> reads;
    collectReads(parse(rule, constants), false, reads);
    return reads;
  } catch (const Error&) {
    return {Read()};
  }
}

}  // namespace crdsync::cel
