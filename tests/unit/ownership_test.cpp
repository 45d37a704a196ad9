#include <gmock/gmock.h>

#include "ssa/installers.h"
#include "ssa/ownership.h"
#include "unit/planning.h"

namespace crdsync::test {
namespace {

TEST(Takeover, TakesWhatAnInstallerSetAndNothingElse) {
  struct Row {
    const char* manager;
    const char* operation;
    const char* kind;
    bool firstApply;
    Json taken;
  };
  const Json both = {{"data", {{"ours", 1}, {"extra", 1}}}};
  const Json onlyOurs = {{"data", {{"ours", 1}}}};
  for (const Row& row : std::vector<Row>{{"helm", "Update", "ConfigMap", true, both},
                                         {"helm", "Update", "Secret", true, onlyOurs},
                                         {"helm", "Update", "ConfigMap", false, nullptr},
                                         {"kustomize-controller", "Apply", "ConfigMap", true, both},
                                         {"kustomize-controller", "Apply", "ConfigMap", false, onlyOurs},
                                         {"helm-controller", "Update", "ConfigMap", true, both},
                                         {"argocd-controller", "Update", "ConfigMap", true, both},
                                         {"argocd-controller", "Apply", "Secret", true, onlyOurs},
                                         {"kubectl", "Apply", "ConfigMap", true, both},
                                         {"kubectl-create", "Update", "ConfigMap", true, onlyOurs},
                                         {"kubectl-create", "Update", "CustomResourceDefinition", true, both},
                                         {"kubectl-edit", "Update", "ConfigMap", true, nullptr},
                                         {"before-first-apply", "Update", "ConfigMap", false, onlyOurs},
                                         {"a-controller", "Apply", "ConfigMap", true, nullptr}}) {
    SCOPED_TRACE(std::string(row.manager) + " " + row.kind);
    Json live = both;
    live["metadata"]["managedFields"] = Json::array({entryOf(row.manager, row.operation, both)});
    Json desired = onlyOurs;
    desired["kind"] = row.kind;
    const auto takeover = ssa::takeOver(live, desired, row.firstApply);
    EXPECT_EQ(takeover ? ssa::Ownership::of(takeover->managedFields).ours : Json(),
              row.taken.is_null() ? Json() : fieldsOf(row.taken));
  }
}

TEST(Takeover, KeepsMarksAgainstDeletionUnlessTheManifestSaysOtherwise) {
  struct Row {
    const char* key;
    const char* live;
    Json written;
    Json applied;
  };
  const char* argo = "argocd.argoproj.io/sync-options";
  for (const Row& row :
       std::vector<Row>{{"helm.sh/resource-policy", "keep", nullptr, "keep"},
                        {"helm.sh/resource-policy", "other", nullptr, nullptr},
                        {"kustomize.toolkit.fluxcd.io/prune", "Disabled", nullptr, "Disabled"},
                        {"kustomize.toolkit.fluxcd.io/prune", "disabled", "enabled", "enabled"},
                        {"kapp.k14s.io/delete-strategy", "orphan", nullptr, "orphan"},
                        {argo, "Replace=true, Delete=false", nullptr, "Delete=false"},
                        {argo, "Prune=false", "Validate=false", "Validate=false,Prune=false"},
                        {argo, "Prune=false", "Prune=confirm", "Prune=confirm"}}) {
    Json object = {{"metadata", {{"annotations", {{row.key, row.written}}}}}};
    ssa::keepDeletionMarks(object, {{"metadata", {{"annotations", {{row.key, row.live}}}}}});
    EXPECT_EQ(at(object, "metadata", "annotations", row.key), row.applied) << row.key << ": " << row.live;
  }
}

TEST(ManagedFields, ShowALabelAsOursUnlessSomeoneElseAloneOwnsIt) {
  const Json labelled = {{"metadata", {{"labels", {{"set", "a"}}}}}};
  const auto isOurs = [&](const Json& entries) {
    Json metadata = at(labelled, "metadata");
    metadata["managedFields"] = entries;
    return ssa::appliedLabel(metadata, "set");
  };
  const Json copier = entryOf("kubectl-create", "Update", labelled);
  EXPECT_TRUE(isOurs(nullptr));
  EXPECT_TRUE(isOurs(Json::array({entryOf("before-first-apply", "Update", labelled)})));
  EXPECT_TRUE(isOurs(Json::array({copier, entryOf("crdsync", "Apply", labelled)})));
  EXPECT_FALSE(isOurs(Json::array({copier})));
  EXPECT_FALSE(ssa::appliedLabel(Json::object(), "set"));
}

TEST(ManagedFields, ThatComeToNameOneVersionAreUnited) {
  const Json entries = {entryOf("a", "Update", {{"x", 1}}, "g/v1"),
                        entryOf("a", "Update", {{"y", 1}}, "g/v2"),
                        entryOf("b", "Update", {{"z", 1}}, "g/v3")};
  EXPECT_EQ(ssa::renameApiVersion(
                entries, [](const Json& entry) { return entry["apiVersion"] == "g/v1"; }, "g/v2"),
            Json({entryOf("a", "Update", {{"x", 1}, {"y", 1}}, "g/v2"), entries[2]}));
}

TEST(ManagedFields, NameAsRivalsOnlyOthersWhoOwnWhatWeSet) {
  const Json entries = {entryOf("rival", "Update", {{"x", 1}}), entryOf("bystander", "Update", {{"y", 1}}),
                        entryOf("crdsync-status", "Update", {{"x", 1}})};
  EXPECT_THAT(ssa::rivalManagers(entries, {{"x", 2}}), testing::ElementsAre("rival"));
}

}  // namespace
}  // namespace crdsync::test
