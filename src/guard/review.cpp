#include "guard/review.h"

#include <re2/re2.h>

#include "core/errors.h"
#include "core/keys.h"
#include "core/object.h"
#include "core/text.h"
#include "kube/api_error.h"

namespace crdsync::guard {
namespace {

// The server cuts a warning at 256 characters once all of them together exceed 4,096.
constexpr std::size_t kWarningBytes = 3500;

/// Flux with `force` deletes an object and creates it again if a refusal has one of these phrases.
std::string withoutFluxPhrases(std::string text) {
  static const RE2 predicate(R"((?i)(is\s+)immutable)");
  static const RE2 attribute(R"((?i)immutable(\s+field))");
  RE2::GlobalReplace(&text, predicate, "\\1unchangeable");
  RE2::GlobalReplace(&text, attribute, "unchangeable\\1");
  return text;
}

std::string presentable(const std::string& text) {
  return withoutFluxPhrases(escapeUnprintable(kube::kGuardPrefix + text));
}

}  // namespace

Review Review::parse(const std::string& body) {
  Json whole = parseJson(body);
  if (stringAt(whole, "request", "uid").empty()) throw Error("the request's body is not an AdmissionReview");
  Json& request = whole["request"];
  Review review{.uid = stringAt(request, "uid"),
                .dryRun = isTrueAt(request, "dryRun"),
                .user = stringAt(request, "userInfo", "username")};
  const std::string& operation = stringAt(request, "operation");
  if (stringAt(request, "resource", "resource") != "customresourcedefinitions" ||
      !stringAt(request, "subResource").empty() || (operation != "UPDATE" && operation != "DELETE"))
    return review;
  if (!at(request, "oldObject", "spec").is_object() ||
      (operation == "UPDATE" && !at(request, "object", "spec").is_object()))
    throw Error("the AdmissionReview lacks its CRD");
  review.live = std::move(request["oldObject"]);
  if (operation == "UPDATE") review.proposed = std::move(request["object"]);
  review.options = at(request, "options");
  return review;
}

// The mark stays on the CRD, and so in its exports. It counts only for the one request that it was made for.
bool Review::isJudgedAlready() const {
  if (proposed.is_null()) {
    return stringAt(live, "metadata", "annotations", keys::kJudged) == keys::kJudgedDeletion &&
           at(options, "preconditions", "resourceVersion") == at(live, "metadata", "resourceVersion");
  }
  return stringAt(options, "fieldManager") == keys::kFieldManager &&
         stringAt(proposed, "metadata", "annotations", keys::kJudged) ==
             at(live, "metadata", "generation").dump();
}

std::string responseTo(const std::string& uid, Decision decision, bool warnOnly) {
  Json response = {{"uid", uid}, {"allowed", warnOnly || decision.denial.empty()}};
  if (warnOnly && !decision.denial.empty()) {
    decision.warnings.insert(decision.warnings.begin(), "this would be denied: " + decision.denial);
  } else if (!decision.denial.empty()) {
    // With 409 or 422, too, Flux would delete the CRD.
    response["status"] = {{"code", 403}, {"reason", "Forbidden"}, {"message", presentable(decision.denial)}};
  }
  for (const std::string& warning : decision.warnings)
    response["warnings"].push_back(abbreviate(presentable(warning), kWarningBytes));
  return toJsonText(
      {{"apiVersion", "admission.k8s.io/v1"}, {"kind", "AdmissionReview"}, {"response", response}});
}

}  // namespace crdsync::guard
