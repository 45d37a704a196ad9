#include "core/secrets.h"

#include <algorithm>
#include <vector>

#include "core/encoding.h"
#include "core/text.h"

namespace crdsync {
namespace {

void collectSpellings(const Json& value, std::vector<std::string>& spellings) {
  if (value.is_structured()) {
    for (const Json& child : value) collectSpellings(child, spellings);
    return;
  }
  if (value.is_null()) return;
  const std::string written = value.is_string() ? asString(value) : value.dump();
  for (const std::string& text : {written, fromBase64(written).value_or("")}) {
    const std::string quoted = toJsonText(text);
    spellings.insert(spellings.end(), {text, quoted.substr(1, quoted.size() - 2)});
    for (const std::string& line : split(text, '\n')) spellings.push_back(trim(line));
  }
}

}  // namespace

void maskSecret(Json& secret) {
  for (const char* field : {"data", "stringData"}) {
    if (at(secret, field).is_null()) continue;
    for (Json& value : secret[field]) value = kHidden;
  }
}

std::string withoutSecretValues(std::string message, const Json& secret) {
  // A type error prints the value in Go's syntax, which no search for the value would match.
  for (const std::string_view lead : {", got ", "invalid character "}) {
    if (const std::size_t found = message.find(lead); found != std::string::npos) {
      message.replace(found + lead.size(), std::string::npos, kHidden);
    }
  }
  std::vector<std::string> spellings;
  collectSpellings(at(secret, "data"), spellings);
  collectSpellings(at(secret, "stringData"), spellings);

  // Marked first and replaced at once, so that overlapping values leave no part of either.
  std::vector<bool> secretAt(message.size());
  for (const std::string& spelling : spellings) {
    if (spelling.empty()) continue;
    for (std::size_t found = message.find(spelling); found != std::string::npos;
         found = message.find(spelling, found + 1)) {
      std::fill_n(secretAt.begin() + static_cast<std::ptrdiff_t>(found), spelling.size(), true);
    }
  }
  std::string masked;
  for (std::size_t index = 0; index < message.size(); ++index) {
    if (!secretAt[index]) {
      masked += message[index];
    } else if (index == 0 || !secretAt[index - 1]) {
      masked += kHidden;
    }
  }
  return masked;
}

}  // namespace crdsync
