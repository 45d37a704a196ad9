#include "manifest/objects.h"

#include <fmt/format.h>
#include <set>

#include "core/encoding.h"
#include "core/input_limits.h"
#include "core/keys.h"
#include "core/log.h"
#include "core/text.h"
#include "manifest/documents.h"
#include "manifest/parsers.h"
#include "schema/nulls.h"

namespace crdsync::manifest {
namespace {

bool namesAType(const Json& value) { return value.contains("apiVersion") || value.contains("kind"); }

bool isList(const Json& object) {
  return stringAt(object, "kind").ends_with("List") && object.contains("items") &&
         (at(object, "items").is_array() || at(object, "items").is_null());
}

bool isPathSegment(std::string_view text) {
  return !text.empty() && text != "." && text != ".." && text.find_first_of("/%") == std::string_view::npos;
}

const std::string& requiredText(const Json& value, const std::string& field, std::size_t line) {
  if (!value.is_null() && !value.is_string()) throw LineError(line, field + " must be text; quote it");
  if (asString(value).empty()) throw LineError(line, "the object has no " + field);
  return asString(value);
}

/// The settings of kustomize and kpt, which those leave out too.
bool isLocalConfig(const Json& object) {
  const Json& mark = at(object, "metadata", "annotations", "config.kubernetes.io/local-config");
  return !mark.is_null() && mark != "false" && mark != false;
}

ObjectId identify(const Json& object, std::size_t line) {
  if (stringAt(object, "kind").starts_with("ENC[")) throw LineError(line, kEncrypted);
  const std::string& apiVersion = requiredText(at(object, "apiVersion"), "apiVersion", line);
  const auto [group, version] = GroupVersion::parse(apiVersion);
  if (!isPathSegment(version) || (apiVersion != version && !isPathSegment(group))) {
    throw LineError(line, fmt::format("apiVersion \"{}\" is neither GROUP/VERSION nor VERSION", apiVersion));
  }
  ObjectId id{.group = group,
              .kind = requiredText(at(object, "kind"), "kind", line),
              .name = requiredText(at(object, "metadata", "name"), "metadata.name", line)};
  if (const Json& ns = at(object, "metadata", "namespace");
      ns.is_string() ? !asString(ns).empty() : !ns.is_null()) {
    id.ns = requiredText(ns, "metadata.namespace", line);
  }
  if (!isPathSegment(id.name) || (!id.ns.empty() && !isPathSegment(id.ns))) {
    throw LineError(line, "a name or namespace can't be . or .., or hold / or %");
  }
  for (const char* map : {"labels", "annotations"}) {
    const Json& value = at(object, "metadata", map);
    if (!value.is_null() && !value.is_object())
      throw LineError(line, fmt::format("metadata.{} must be a map", map));
  }
  return id;
}

// A misspelt "never" must not mean "prune it".
bool hasDirective(const Json& object, const char* key, const char* onlyValue, std::size_t line) {
  const Json& annotations = at(object, "metadata", "annotations");
  if (!annotations.contains(key)) return false;
  if (at(annotations, key) != onlyValue) {
    throw LineError(line, fmt::format("the annotation {} can only be \"{}\"", key, onlyValue));
  }
  return true;
}

// The server does the same, but would record stringData as the applied field, and so hide drift in data.
void foldStringData(Json& secret, std::size_t line) {
  for (const char* field : {"data", "stringData"}) {
    const Json& values = at(secret, field);
    if (!values.is_null() && !values.is_object())
      throw LineError(line, fmt::format("{} must be a map", field));
  }
  for (const auto& [key, value] : at(secret, "stringData").items()) {
    if (value.is_null()) continue;
    // The server refuses what is not text, and that object fails alone.
    secret["data"][key] = value.is_string() ? Json(toBase64(asString(value))) : value;
  }
  secret.erase("stringData");
  if (!at(secret, "data").is_object()) return;
  // As the server stores it: without the line breaks that `base64` puts in.
  for (Json& value : secret["data"]) {
    if (value.is_string())
      std::erase_if(value.get_ref<std::string&>(), [](char c) { return c == '\n' || c == '\r'; });
  }
}

Manifest makeManifest(Json object, std::size_t line) {
  Manifest manifest{.id = identify(object, line),
                    .version = GroupVersion::parse(stringAt(object, "apiVersion")).version,
                    .ifAbsent = hasDirective(object, keys::kApply, "if-absent", line),
                    .neverPrune = hasDirective(object, keys::kPrune, "never", line),
                    .shared = hasDirective(object, keys::kShared, "true", line)};
  for (const std::string& item : split(stringAt(object, "metadata", "annotations", keys::kAccept), ',')) {
    if (!trim(item).empty()) manifest.accepted.push_back(trim(item));
  }
  dropBookkeeping(object);
  if (at(object, "metadata", "finalizers").is_array()) {
    std::set<Json> seen;  // An apply refuses one that is repeated.
    std::erase_if(object["metadata"]["finalizers"].get_ref<Json::array_t&>(),
                  [&](const Json& name) { return !seen.insert(name).second; });
  }
  for (const char* map : {"labels", "annotations"})
    manifest.removesKeys |= std::ranges::any_of(membersOf(at(object, "metadata", map)),
                                                [](const auto& entry) { return entry.first.ends_with('-'); });
  manifest.expires = manifest.id.group == "batch" && manifest.id.kind == "Job" &&
                     at(object, "spec", "ttlSecondsAfterFinished").is_number();
  if (manifest.id.isCore("Secret") && stringAt(object, "type") == "kubernetes.io/service-account-token")
    manifest.account = stringAt(object, "metadata", "annotations", "kubernetes.io/service-account.name");
  if (manifest.id.isCore("Secret")) foldStringData(object, line);
  if (manifest.id.isCrd()) {
    schema::dropNullsInMetadata(object["metadata"]);
    manifest.id.ns.clear();  // Charts put one on everything.
    eraseAt(object, "metadata", "namespace");
  }
  manifest.text = toJsonText(object);
  manifest.text.shrink_to_fit();
  manifest.digest = sha256Hex(manifest.text);
  if (manifest.id.isCrd()) {
    if (elementsOf(at(object, "spec", "versions")).size() > limits::kCrdVersions)
      throw LineError(line,
                      fmt::format("the CRD has more than the limit of {} versions", limits::kCrdVersions));
    manifest.crd = schema::Crd::outline(object);
    manifest.release = schema::Release::of(at(object, "metadata"));
    if (at(object, "spec", "versions").is_array()) object["spec"]["versions"] = Json::array({nullptr});
    manifest.crdOutline = toJsonText(object);
  }
  return manifest;
}

/// Items of a typed list, such as ConfigMapList, may leave out their type.
void unpack(Json object, std::size_t line, const std::vector<std::size_t>& itemLines,
            const std::function<void(Json, std::size_t)>& sink) {
  if (!isList(object)) {
    sink(std::move(object), line);
    return;
  }
  const std::string& listKind = stringAt(object, "kind");
  std::size_t index = 0;
  for (Json& item : object["items"]) {
    const std::size_t itemLine = index < itemLines.size() ? itemLines[index++] : line;
    if (!item.is_object()) throw LineError(itemLine, "an item of the list is not an object");
    if (!namesAType(item)) {
      item["apiVersion"] = at(object, "apiVersion");
      item["kind"] = listKind.substr(0, listKind.size() - std::string_view("List").size());
    }
    unpack(std::move(item), itemLine, {}, sink);
  }
}

std::size_t weightOf(const Json& value) {
  std::size_t weight = limits::kBytesPerValue + asString(value).size();
  for (const Json& element : elementsOf(value)) weight += weightOf(element);
  for (const auto& [key, field] : membersOf(value)) weight += key.size() + weightOf(field);
  return weight;
}

}  // namespace

std::string tooManyBytes() {
  return fmt::format("the source's objects exceed the limit of {} MiB as JSON; split them into several sets",
                     limits::kManifestBytes / limits::kMiB);
}

std::vector<ManifestPtr> readManifests(std::string bytes, const std::string& path,
                                       const std::string& displayPath, const KindFilter& isWanted) {
  std::vector<ManifestPtr> manifests;
  const std::string file = asValidUtf8(path);
  std::size_t textBytes = 0;
  const auto add = [&](Json object, std::size_t line) {
    if (isWanted &&
        !isWanted({GroupVersion::parse(stringAt(object, "apiVersion")).group, stringAt(object, "kind")}))
      return;
    if (isLocalConfig(object))
      return log::debug("{}:{}: skipped, since it is marked local-config", displayPath, line);
    if (manifests.size() == limits::kObjects) {
      throw LineError(line, fmt::format("more than the limit of {} objects", limits::kObjects));
    }
    if (weightOf(object) > limits::kObjectBytes)
      throw LineError(line, fmt::format("the object is larger than the limit of {} MiB",
                                        limits::kObjectBytes / limits::kMiB));
    Manifest manifest = makeManifest(std::move(object), line);
    textBytes += manifest.text.size();
    if (textBytes > limits::kManifestBytes) throw LineError(line, tooManyBytes());
    manifest.file = file;
    manifest.location = fmt::format("{}:{}", displayPath, line);
    manifests.push_back(std::make_shared<const Manifest>(std::move(manifest)));
  };
  std::vector<std::size_t> skippedLines;
  readDocuments(std::move(bytes), displayPath, [&](Document document) {
    const Json& value = document.value;
    // Skipping these would look like the removal of whatever the file held before.
    if (value.is_primitive()) throw LineError(document.line, "expected an object, found plain text");
    if (value.is_array() && std::any_of(value.begin(), value.end(), [](const Json& item) {
          return item.contains("apiVersion") && item.contains("kind");
        })) {
      throw LineError(document.line, "objects in a bare list; separate them with ---, or use kind: List");
    }
    if (namesAType(value)) {
      unpack(std::move(document.value), document.line, document.itemLines, add);
    } else {
      skippedLines.push_back(document.line);
    }
  });
  if (!skippedLines.empty()) {
    log::info("{}:{}: skipped {} with neither apiVersion nor kind", displayPath, skippedLines.front(),
              countOf(skippedLines.size(), "document"));
  }
  return manifests;
}

std::vector<ObjectId> readIdentities(std::string bytes, const std::string& displayPath) {
  std::vector<ObjectId> ids;
  const auto add = [&](const Json& object, std::size_t) {
    ids.push_back({GroupVersion::parse(stringAt(object, "apiVersion")).group, stringAt(object, "kind"),
                   stringAt(object, "metadata", "namespace"), stringAt(object, "metadata", "name")});
  };
  try {
    readDocuments(std::move(bytes), displayPath, [&](Document document) {
      if (namesAType(document.value)) unpack(std::move(document.value), document.line, {}, add);
    });
  } catch (const Error& error) {
    log::debug("in an excluded file: {}", error.what());
  }
  return ids;
}

}  // namespace crdsync::manifest
