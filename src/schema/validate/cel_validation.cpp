#include "schema/validate/cel_validation.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "cel/rule.h"
#include "cel/text/patterns.h"
#include "core/text.h"
#include "schema/validate/ratcheting.h"

namespace crdsync::schema {
namespace {

std::string titleOf(const CelRule& rule) {
  std::string title = rule.message.empty() ? rule.expression->text() : trim(rule.message);
  RE2::GlobalReplace(&title, cel::pattern<R"(\s+)">(), " ");
  return fmt::format("the CEL rule \"{}\"", abbreviate(title, 300));
}

/// A value on the way down an object.
struct Stop {
  const Json& value;
  const Json* old;
  const Node& node;
  const Stop* parent = nullptr;
  Trail trail;
};

class CelValidation {
 public:
  explicit CelValidation(bool ratchets) : ratchets_(ratchets) {}

  /// `rules` is the stop's own schema, or a part of an allOf.
  void visit(const Stop& stop, const Node& rules) {
    if (!rules.leadsToCelRules || stop.value.is_null()) return;
    for (const CelRule& rule : rules.celRules) check(rule, stop, &rules == &stop.node ? &stop : stop.parent);
    for (const Node& branch : rules.allOf) visit(stop, branch);
    for (const auto& [key, value] : membersOf(stop.value)) {
      const Node* below = rules.field(key);
      if (below == nullptr || !below->leadsToCelRules) continue;
      if (const Node* field = stop.node.field(key))
        visit({value, oldField(stop.old, key), *field, &stop, {&stop.trail, key}}, *below);
    }
    if (!stop.value.is_array() || !rules.items || !stop.node.items) return;
    const OldItems oldItems(stop.value, stop.old, stop.node);
    for (std::size_t index = 0; const Json& item : elementsOf(stop.value))
      visit({item, oldItems.find(item), *stop.node.items, &stop, {&stop.trail, index++}}, *rules.items);
  }

  std::vector<Harm> failures;

 private:
  void check(const CelRule& rule, const Stop& stop, const Stop* ratchetsWith) {
    if (stepsLeft_ == 0 || !stop.node.shape) return;
    const cel::Verdict verdict =
        rule.expression->check(*stop.node.shape, stop.value, stop.old, cel::kMaxSteps);
    const auto fail = [&](std::string_view cause, const std::string& how) {
      failures.push_back({stop.trail.location(), cause, titleOf(rule) + " " + how, rule.expression});
    };
    if (verdict.outcome == cel::Outcome::False) {
      fail(!rule.expression->mentionsOldSelf() && isForgiven(ratchetsWith) ? kCelForgiven : kCelRefused,
           "is not met");
    } else if (verdict.outcome == cel::Outcome::Error) {
      fail(kCelRefused, "fails to run (" + verdict.reason + ")");
    } else if (verdict.outcome == cel::Outcome::Undecided) {
      fail(kCelUndecided, "can't be evaluated (" + verdict.reason + ")");
    }
    stepsLeft_ -= std::min(stepsLeft_, verdict.steps);
    if (stepsLeft_ > 0) return;
    // In the name of no rule, since any rule may be the one that tips the sum.
    failures.push_back({{},
                        kCelUndecided,
                        "the CEL rules can't be evaluated (together they may exceed the server's cost limit)",
                        std::make_shared<const CelExpression>("", false)});
  }

  /// The nearest value that has an earlier form decides. Every write changes the root, in its metadata.
  [[nodiscard]] bool isForgiven(const Stop* stop) const {
    while (stop != nullptr && stop->old == nullptr) stop = stop->parent;
    if (!ratchets_ || stop == nullptr || stop->parent == nullptr) return false;
    const FieldPath location = stop->trail.location();
    return location != FieldPath{"apiVersion"} && location != FieldPath{"kind"} &&
           countsAsUnchanged(stop->value, stop->old, stop->node);
  }

  bool ratchets_;
  std::uint64_t stepsLeft_ = cel::kMaxStepsPerObject;
};

}  // namespace

std::vector<Harm> validateCelRules(const Json& value, const Json* old, const Node& root,
                                   ServerVersion server) {
  CelValidation validation(server.ratchets());
  validation.visit({value, old, root}, root);
  return std::move(validation.failures);
}

std::string explainCelFailure(const Harm& failure) {
  if (failure.cause == kCelForgiven) return failure.message + ", so this part of the objects can't be edited";
  if (failure.cause == kCelRefused) return failure.message + ", so the objects can't be written at all";
  if (failure.cause == kCelRewrite) return failure.message + " when this commit rewrites the objects";
  return failure.message;
}

}  // namespace crdsync::schema
