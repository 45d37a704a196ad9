#pragma once

#include <string_view>

// The string formats that a schema's `format` and a rule's format library both check, as the server does.
namespace crdsync::cel {

bool isDate(std::string_view text);
bool isDateTime(std::string_view text);
bool isUuid(std::string_view text);
bool isPaddedBase64(std::string_view text);

/// These two ignore the length.
bool spellsDnsLabel(std::string_view text);
bool spellsDnsSubdomain(std::string_view text);

}  // namespace crdsync::cel
