#include "cel/text/formats.h"

#include "cel/text/patterns.h"
#include "cel/time/notation.h"
#include "core/text.h"

namespace crdsync::cel {

bool isDate(std::string_view text) { return parseDate(text).has_value(); }

bool isDateTime(std::string_view text) {
  const std::vector<std::string> parts = split(lowercase(text), 't');
  return parts.size() >= 2 && isDate(parts[0]) &&
         fits<R"(([01]\d|2[0-3]):[0-5]\d:[0-5]\d(.\d+)?(z|[+-]\d\d:\d\d))">(parts[1]);
}

bool isUuid(std::string_view text) { return fits<R"((?i)[\da-f]{8}(-?[\da-f]{4}){3}-?[\da-f]{12})">(text); }

bool isPaddedBase64(std::string_view text) {
  return text.size() % 4 == 0 && fits<"[[:alnum:]+/]+={0,2}">(text);
}

bool spellsDnsLabel(std::string_view text) { return fits<R"([a-z\d]([a-z\d-]*[a-z\d])?)">(text); }

bool spellsDnsSubdomain(std::string_view text) {
  return fits<R"([a-z\d]([a-z\d-]*[a-z\d])?(\.[a-z\d]([a-z\d-]*[a-z\d])?)*)">(text);
}

}  // namespace crdsync::cel
