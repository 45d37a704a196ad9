#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace crdsync::cel {

/// Seconds east of UTC at a moment, in a zone such as "Europe/Paris" or "-02:30". Nothing if there is no such
/// zone. Throws Undecided if the system's time zone database is needed and can't be read.
std::optional<std::int64_t> zoneOffset(std::string_view zone, std::int64_t seconds);

}  // namespace crdsync::cel
