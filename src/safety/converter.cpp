#include "safety/converter.h"

#include <utility>
#include <vector>

namespace crdsync::safety {

Converter::Converter(const Context& context, const schema::Crd& crd)
    : context_(context),
      crd_(crd),
      webhook_(context.reader.conversionWebhook(at(crd.json(), "spec", "conversion", "webhook"))) {}

std::optional<Json> Converter::convert(std::optional<Json> object, const std::string& version) {
  if (!object) return object;
  if (schema::versionOfObject(*object) != version) {
    std::optional<std::vector<Json>> converted;
    try {
      if (whyUnreachable_.empty())
        converted = webhook_.convert({*object}, crd_.apiVersion(version), context_.stop);
    } catch (const RemoteError& error) {
      whyUnreachable_ = error.what();
    }
    if (!converted) return std::nullopt;
    object = std::move(converted->front());
  }
  schemaOf(version).coerce(*object);
  return object;
}

std::optional<Json> Converter::convertVariant(std::optional<Json> variant, const std::string& version) {
  if (!whyUnreachable_.empty()) return std::nullopt;
  variant = convert(std::move(variant), version);
  try {
    if (!whyUnreachable_.empty()) webhook_.greet(crd_.apiVersion(version), context_.stop);
    whyUnreachable_.clear();
  } catch (const RemoteError& error) {
    whyUnreachable_ = error.what();
  }
  return variant;
}

const schema::Admission& Converter::schemaOf(const std::string& version) {
  return schemas_.try_emplace(version, *crd_.find(version), patterns_).first->second;
}

}  // namespace crdsync::safety
