#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "safety/conversion_routes.h"
#include "safety/subject.h"
#include "schema/validate/admission.h"
#include "set/context.h"
#include "set/upgrade_notes.h"

namespace crdsync::safety {

/// Sends the live objects through a conversion webhook, there and back, as a write would under the proposed
/// CRD. It prunes, defaults and validates in between, and compares what returns by equality.
class ConversionCheck {
 public:
  struct MayCall {
    bool webhook;    ///< If not, the check only finds out whether there is anything to try.
    bool apiServer;  ///< To learn whether the API server can call the webhook too.
  };
  /// The first three arguments must outlive it.
  ConversionCheck(const Context& context, const schema::Crd& live, const schema::Crd& proposed,
                  const UpgradeNotes& notes, const std::string& rewriteVia, MayCall mayCall);

  /// Empty if the change leaves the way that objects convert as it is.
  [[nodiscard]] std::vector<std::string> versionsToList() const;
  /// The versions that may store objects whose conversion changes, but are not served.
  [[nodiscard]] const std::set<std::string>& unseenVersions() const { return unseenVersions_; }
  void setUnseenAside() { unseenVersions_.clear(); }

  void examine(const std::string& version, std::span<Subject> subjects);

  /// Why the webhook could not be tried, or "".
  [[nodiscard]] std::string whyUntried() const;
  /// `whyUnlistable` is empty if the objects were listed.
  void addFindings(std::vector<Finding>& findings, const std::string& whyUnlistable) const;

 private:
  struct Route : ConversionRoute {
    std::size_t converted = 0;
    AffectedObjects refused;
  };
  enum class Under { Live, Proposed };
  struct Trip {
    Json returned;  ///< Null if the webhook refused the object.
    std::vector<schema::Harm> failures;
    Json read;  ///< As it shows through `via`.
    /// After each other write that the route stands for. Two faults may cancel, so each is compared alone.
    std::vector<Json> alsoReturned;

    [[nodiscard]] std::vector<Loss> lossesOf(const Json& expected, const schema::Node& root) const;
  };
  struct Harms {
    std::vector<Loss> losses;
    std::vector<schema::Harm> failures;
  };

  void addRoute(ConversionRoute route, schema::Patterns& patterns);
  Trip tripToday(const Route& route, const Json& object);
  void stakeNewDefaults(const Route& route, Subject& subject) const;
  void tryRoute(Route& route, std::span<Subject> subjects);
  std::vector<Trip> travel(Route& route, const std::vector<Json>& objects);
  std::optional<std::vector<Trip>> travelTogether(const Route& route, std::vector<Json> objects,
                                                  Under under = Under::Proposed);
  [[nodiscard]] Harms harmsOf(const Route& route, const Json& object, const Trip& trip);
  void compareReads(const Route& route, std::span<Subject> subjects, const std::vector<Trip>& trips);
  /// As today's webhook shows them through `via`. Null for each that nobody can read that way.
  std::vector<Json> readsToday(const Route& route, std::span<Subject> subjects);
  void askServerToConvert(const Route& route, const Json& object);
  [[nodiscard]] const schema::Admission& schemaOf(const std::string& version) const {
    return schemas_.at(version);
  }

  const Context& context_;
  const schema::Crd& live_;
  const schema::Crd& proposed_;
  kube::ConversionWebhook webhook_;
  kube::ConversionWebhook liveWebhook_;
  bool liveWebhookIsDown_ = false;
  std::vector<Route> routes_;
  std::map<std::string, schema::Admission> schemas_;
  std::map<std::string, schema::Admission> liveSchemas_;
  std::set<std::string> unseenVersions_;
  std::vector<std::string> untried_;
  MayCall mayCall_;
  std::string whyUnreachable_;
  /// By rule, version, path and message.
  std::map<std::tuple<std::string, std::string, std::string, std::string>, AffectedObjects> harmed_;
};

/// Whether the API server can show the object in each of these versions.
bool serverConverts(const Context& context, const schema::Crd& crd, const ObjectId& object,
                    const std::vector<std::string>& versions);
/// Whether a preview may send objects to the proposed webhook. A pull request must not be able to collect
/// them.
bool previewMayCall(const Policy& policy, const Json& live, const Json& proposed);
/// Why crdsync can't call the CRD's webhook, or "" if it can. No object is sent.
std::string whyWebhookIsSilent(const Context& context, const schema::Crd& crd);
constexpr const char* kServerCannotCall = "the API server can't call it";

}  // namespace crdsync::safety
