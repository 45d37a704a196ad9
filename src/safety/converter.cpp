#include "safety/converter.h"

#include <utility>

namespace crdsync::safety {

Converter::Converter(const Context& context, const schema::Crd& crd)
    : context_(context),
      crd_(crd),
      webhook_(context.reader.conversionWebhook(at(crd.json(), "spec", "conversion", "webhook"))) {}

std::optional<Json> Converter::callWebhook(std::optional<Json> object, const std::string& version) {
  if (!object || schema::versionOfObject(*object) == version) return object;
  if (!whyUnreachable_.empty()) return std::nullopt;
  try {
    if (auto converted = webhook_.convert({*object}, crd_.apiVersion(version), context_.stop))
      return std::move(converted->front());
  } catch (const RemoteError& error) {
    whyUnreachable_ = error.what();
  }
  return std::nullopt;
}

std::optional<Json> Converter::convert(std::optional<Json> object, const std::string& version) {
  object = callWebhook(std::move(object), version);
  if (object) schemaOf(version).coerce(*object);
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
