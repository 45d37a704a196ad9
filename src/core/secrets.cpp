#include "core/secrets.h"

#include <algorithm>
#include <set>
#include <vector>

#include "core/encoding.h"
#include "core/text.h"

namespace crdsync {
namespace {

// Shorter values occur inside ordinary words, where masking them would give them away.
constexpr std::size_t kShortValue = 4;

bool isWholeWord(const std::string& text, std::size_t start, std::size_t length) {
  const auto isLetterAt = [&](std::size_t index) {
    return index < text.size() && std::isalnum(static_cast<unsigned char>(text[index])) != 0;
  };
  return (start == 0 || !isLetterAt(start - 1)) && !isLetterAt(start + length);
}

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
  if (!secret.is_object()) return;
  std::vector<std::string> spellings;
  // Whatever else it has may be values under a misspelt or misplaced key.
  for (auto& [key, value] : secret.get_ref<Json::object_t&>()) {
    if (key == "apiVersion" || key == "kind" || key == "metadata" || key == "type" || key == "immutable")
      continue;
    collectSpellings(value, spellings);
    for (Json& item : value) item = kHidden;
  }
  Json& metadata = secret["metadata"];
  if (!metadata.is_object()) return;
  for (auto& [key, value] : metadata.get_ref<Json::object_t&>()) {
    static const std::set<std::string> harmless = {"finalizers", "labels", "name", "namespace",
                                                   "ownerReferences"};
    if (harmless.contains(key)) continue;
    for (Json& item : value) {
      // Other tools keep a copy of the whole object in an annotation.
      const std::string& text = asString(item);
      const bool quotesAValue = std::ranges::any_of(spellings, [&](const std::string& spelling) {
        return spelling.size() >= kShortValue && text.find(spelling) != std::string::npos;
      });
      if (key != "annotations" || text.starts_with('{') || quotesAValue) item = kHidden;
    }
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
      if (spelling.size() < kShortValue && !isWholeWord(message, found, spelling.size())) continue;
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
