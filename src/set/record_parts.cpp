#include "set/record_parts.h"

#include <fmt/format.h>

#include "core/encoding.h"
#include "core/keys.h"

namespace crdsync {
namespace {

constexpr const char* kPartKey = "part";

// No set's name has a dot, so this is no other set's record.
std::string partName(const SetId& set, const std::string& slot, std::size_t number) {
  return fmt::format("{}.{}{}", set.objectName(), slot, number);
}

std::string partPath(const SetId& set, const std::string& slot, std::size_t number) {
  return kube::Resource::core("configmaps").path(set.ns, partName(set, slot, number));
}

std::string bytesOfPart(const Json& configMap) {
  return fromBase64(stringAt(configMap, "binaryData", kPartKey)).value_or("");
}

bool isPartOf(const SetId& set, const Json& configMap) {
  return stringAt(configMap, "metadata", "labels", keys::kRecordPart) == set.name;
}

}  // namespace

Record::Parts getRecordParts(const Context& context, const Record::PartsIndex& index) {
  Record::Parts parts(index.count);
  for (std::size_t number = 0; number < index.count; ++number) {
    if (const auto part = context.reader.get(partPath(context.policy.set, index.slot, number), context.stop))
      parts[number] = bytesOfPart(*part);
  }
  return parts;
}

Record::Parts listRecordParts(const Context& context, const SetId& set, const Record::PartsIndex& index) {
  Record::Parts parts(index.count);
  if (parts.empty()) return parts;
  const auto onPage = [&](const Json& items) {
    for (const Json& item : items) {
      for (std::size_t number = 0; number < index.count; ++number) {
        if (stringAt(item, "metadata", "name") == partName(set, index.slot, number))
          parts[number] = bytesOfPart(item);
      }
    }
  };
  context.reader.list(kube::Resource::core("configmaps").path(set.ns),
                      {.labelSelector = fmt::format("{}={}", keys::kRecordPart, set.name)}, onPage,
                      context.stop);
  return parts;
}

void writeRecordParts(const Context& context, kube::Writer& writer, const std::string& slot,
                      const Record::Parts& parts, const std::function<void()>& beforeOverwriting) {
  const SetId& set = context.policy.set;
  for (std::size_t number = 0; number < parts.size(); ++number) {
    const std::string name = partName(set, slot, number);
    Json part = {{"apiVersion", "v1"},
                 {"kind", "ConfigMap"},
                 {"metadata", {{"name", name}, {"labels", {{keys::kRecordPart, set.name}}}}},
                 {"binaryData", {{kPartKey, toBase64(parts[number])}}}};
    const auto old = context.reader.get(partPath(set, slot, number), context.stop, kube::View::Metadata);
    if (!old) {
      writer.create(kube::Resource::core("configmaps").path(set.ns), part, context.stop);
      continue;
    }
    if (!isPartOf(set, *old))
      throw Error("the ConfigMap " + name +
                  " is in the way: the set's record needs that name, and the ConfigMap is not part of it");
    beforeOverwriting();
    part["metadata"]["resourceVersion"] = at(*old, "metadata", "resourceVersion");
    writer.replace(partPath(set, slot, number), part, context.stop);
  }
}

void removeRecordParts(const Context& context, kube::Writer& writer) {
  for (const char* slot : {"a", "b"}) {
    for (std::size_t number = 0;; ++number) {
      const std::string path = partPath(context.policy.set, slot, number);
      const auto part = context.reader.get(path, context.stop, kube::View::Metadata);
      if (!part || !isPartOf(context.policy.set, *part)) break;
      writer.remove(path, {{"uid", at(*part, "metadata", "uid")}}, context.stop);
    }
  }
}

}  // namespace crdsync
