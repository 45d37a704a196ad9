#include "audit/object_findings.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "audit/definition_findings.h"
#include "core/text.h"
#include "safety/authorship.h"
#include "ssa/field_set.h"

namespace crdsync::audit {
namespace {

/// The places that a managedFields entry names, and that `node` would prune.
void findUnknownFields(const Json& fields, const schema::Node& node, bool keepsUnknown, const FieldPath& here,
                       std::set<FieldPath>& found) {
  keepsUnknown = keepsUnknown || node.preservesUnknown;
  for (const auto& [key, below] : membersOf(fields)) {
    if (key.starts_with("k:") && node.items)
      findUnknownFields(below, *node.items, keepsUnknown, here / FieldPath::Any::Item, found);
    if (!key.starts_with("f:")) continue;
    const std::string name = key.substr(2);
    if (node.isResource && schema::isResourceField(name)) continue;
    if (const schema::Node* field = node.property(name)) {
      findUnknownFields(below, *field, false, here / name, found);
    } else if (node.mapValues) {
      findUnknownFields(below, *node.mapValues, false, here / FieldPath::Any::Key, found);
    } else if (!keepsUnknown && !node.isMap) {
      found.insert(here / name);
    }
  }
}

std::string jsonPatchFlags(const char* operation, const Json::json_pointer& path, const Json& value) {
  return "--type json -p " + shellQuote(toJsonText(Json::array(
                                 {{{"op", operation}, {"path", path.to_string()}, {"value", value}}})));
}

/// Declares the field again, so that the values which no write has erased yet can be read.
std::string revealingCommand(const schema::Crd& crd, const schema::Version& version, const FieldPath& field) {
  Json::json_pointer pointer("/schema/openAPIV3Schema");
  const FieldPath parent = field.parent();
  for (const FieldPath::Step& step : parent.steps()) {
    const auto* key = std::get_if<std::string>(&step);
    pointer =
        key != nullptr
            ? pointer / "properties" / *key
            : pointer / (step == FieldPath::Step(FieldPath::Any::Item) ? "items" : "additionalProperties");
  }
  pointer /= "properties";
  const std::string name(field.lastKey());
  const Json open = {{"x-kubernetes-preserve-unknown-fields", true}, {"nullable", true}};
  const bool hasSiblings = version.json().contains(pointer);
  pointer = Json::json_pointer("/spec/versions") / static_cast<std::size_t>(&version - crd.versions.data()) /
            pointer;
  return fmt::format("kubectl patch crd {} {}", crd.name,
                     hasSiblings ? jsonPatchFlags("add", pointer / name, open)
                                 : jsonPatchFlags("add", pointer, {{name, open}}));
}

std::string explainFailure(const schema::Harm& failure) {
  if (failure.celRule) return schema::explainCelFailure(failure);
  return "it " + abbreviate(failure.message, 160) +
         (failure.cause == "type" ? ", so server-side apply fails" : "");
}

}  // namespace

ObjectFindings::ObjectFindings(const schema::Crd& crd, SuccessorOf successorOf)
    : crd_(crd), successorOf_(std::move(successorOf)) {
  schema::Patterns patterns;
  for (const schema::Version& version : crd.versions) versions_.try_emplace(version.name, version, patterns);
}

void ObjectFindings::examine(const safety::Subject& subject) {
  validate(subject);
  for (const Json& entry : elementsOf(at(subject.object, "metadata", "managedFields")))
    examineEntry(subject, entry);
  examineOwners(subject);
}

void ObjectFindings::validate(const safety::Subject& subject) {
  const std::string version = crd_.readableVersion();
  const schema::Admission& admission = versions_.at(version);
  schema::Admission::Result result = admission.admit(subject.object);
  if (std::ranges::none_of(result.failures, schema::stopsCelRules))
    std::ranges::move(admission.checkCelRules(result.object, &subject.object),
                      std::back_inserter(result.failures));
  for (const schema::Harm& failure : result.failures) {
    tally(Rule::ObjectInvalid, version, pathOf(failure, admission.root(), admission.root()).text(),
          explainFailure(failure), "kubectl edit " + addressOf(subject.object))
        .add(subject, failure.location);
  }
}

void ObjectFindings::examineEntry(const safety::Subject& subject, const Json& entry) {
  const std::string name = schema::versionOfObject(entry);
  const schema::Version* version = crd_.find(name);
  if (version == nullptr) {
    tally(Rule::StaleVersionReference, name, "",
          "the objects' managedFields name this version, which the CRD no longer has, so server-side apply "
          "fails",
          "crdsync migrate " + crd_.name)
        .add(subject, ssa::managersThrough(subject.object, stringAt(entry, "apiVersion")));
    return;
  }
  if (version->unknownFields != schema::Unknown::Pruned) return;
  std::set<FieldPath> unknown;
  findUnknownFields(at(entry, "fieldsV1"), versions_.at(name).root(), false, {}, unknown);
  if (!unknown.empty() && safety::wasWrittenUnder(crd_, subject.object)) return;
  for (const FieldPath& field : unknown) {
    tally(Rule::HiddenValues, name, field.text(),
          "the objects' managedFields name this field, which the schema no longer has; an object that has "
          "not been written since the field was removed still stores its value",
          revealingCommand(crd_, *version, field))
        .add(subject, std::set{stringAt(entry, "manager")});
  }
}

void ObjectFindings::examineOwners(const safety::Subject& subject) {
  const Json::array_t& owners = elementsOf(at(subject.object, "metadata", "ownerReferences"));
  for (std::size_t index = 0; index < owners.size(); ++index) {
    const std::string& apiVersion = stringAt(owners[index], "apiVersion");
    const std::string& kind = stringAt(owners[index], "kind");
    const std::string successor = successorOf_(apiVersion, kind);
    if (successor.empty()) continue;
    tally(Rule::StaleVersionReference, "", ".metadata.ownerReferences",
          fmt::format("an owner reference names {} of {}, which is not served, so the garbage collector "
                      "can't find the owner",
                      kind, apiVersion),
          fmt::format("kubectl patch {} {}", addressOf(subject.object),
                      jsonPatchFlags("replace",
                                     Json::json_pointer("/metadata/ownerReferences") / index / "apiVersion",
                                     successor)))
        .add(subject, FieldPath{"metadata", "ownerReferences"});
  }
}

safety::AffectedObjects& ObjectFindings::tally(Rule rule, const std::string& version, const std::string& path,
                                               const std::string& message, const std::string& fix) {
  return tallies_.try_emplace({rule, version, path, message}, Tally{fix}).first->second.objects;
}

std::string ObjectFindings::addressOf(const Json& object) const {
  const ObjectId id = crd_.idOf(object);
  return fmt::format("{} {}{}", crd_.name, shellQuote(id.name),
                     id.ns.empty() ? "" : " -n " + shellQuote(id.ns));
}

std::vector<Finding> ObjectFindings::findings() const {
  std::vector<Finding> findings;
  for (const auto& [what, found] : tallies_) {
    const auto& [rule, version, path, message] = what;
    findings.push_back(auditFinding(rule, version, path, message, found.fix));
    findings.back().affected = found.objects.summary();
  }
  return findings;
}

}  // namespace crdsync::audit
