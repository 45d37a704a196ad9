#include "report/yaml.h"

#include <yaml-cpp/emitter.h>

#include "core/text.h"
#include "manifest/parsers.h"
#include "manifest/scalars.h"

namespace crdsync::report {
namespace {

// yaml-cpp writes a block with no indicators, which keeps just one final line feed and no leading space.
bool fitsLiteralBlock(const std::string& text) {
  return text.ends_with('\n') && !text.ends_with("\n\n") && text.find_first_of(" \t\n") != 0 &&
         escapeUnprintable(text, "\n") == text;
}

// Left alone, yaml-cpp writes the strings "true", "12" and "on" bare.
bool needsQuotes(const std::string& text) {
  return !manifest::resolvePlainScalar(text).is_string() || text == "<<" || text == "=" ||
         text.starts_with("---") || text.starts_with("...") ||
         text.find(manifest::kNonBreakingSpace) != std::string::npos || escapeUnprintable(text) != text;
}

void emitString(YAML::Emitter& out, const std::string& text, bool isKey) {
  if (!isKey && fitsLiteralBlock(text)) {
    out << YAML::Literal << text.substr(0, text.size() - 1);
  } else if (needsQuotes(text)) {
    out << YAML::DoubleQuoted << text;
  } else {
    out << text;
  }
}

void emit(YAML::Emitter& out, const Json& value) {
  if (value.is_structured() && value.empty()) out << YAML::Flow;
  if (value.is_object()) {
    out << YAML::BeginMap;
    for (const auto& [key, child] : value.items()) {
      emitString(out, key, true);
      emit(out, child);
    }
    out << YAML::EndMap;
  } else if (value.is_array()) {
    out << YAML::BeginSeq;
    for (const Json& item : value) emit(out, item);
    out << YAML::EndSeq;
  } else if (value.is_string()) {
    emitString(out, asString(value), false);
  } else if (value.is_null()) {
    out << YAML::Null;
  } else {
    out << value.dump();
  }
}

}  // namespace

std::string toYaml(const Json& value) {
  YAML::Emitter out;
  out.SetNullFormat(YAML::LowerNull);
  emit(out, value);
  // Whatever yaml-cpp left raw is inside double quotes, where \uXXXX means the same.
  return escapeUnprintable(std::string(out.c_str(), out.size()), "\n") + "\n";
}

}  // namespace crdsync::report
