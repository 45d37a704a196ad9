#include "cel/text/address.h"

#include <arpa/inet.h>
#include <fmt/format.h>

#include <algorithm>

namespace crdsync::cel {

std::optional<Address> Address::parse(std::string_view text) {
  Address address{.isVersion6 = text.find(':') != std::string_view::npos};
  if (text.find('\0') != std::string_view::npos ||
      inet_pton(address.isVersion6 ? AF_INET6 : AF_INET, std::string(text).c_str(), address.bytes.data()) !=
          1) {
    return std::nullopt;
  }
  return address;
}

std::string Address::text() const {
  std::array<char, INET6_ADDRSTRLEN> buffer{};
  std::string result = inet_ntop(isVersion6 ? AF_INET6 : AF_INET, bytes.data(), buffer.data(), buffer.size());
  if (!isVersion6 || result.find('.') == std::string::npos) return result;
  // The C library ends some addresses in dotted decimals, where Go stays with groups.
  result.erase(result.rfind(':') + 1);
  return result + fmt::format("{:x}:{:x}", bytes[12] << 8 | bytes[13], bytes[14] << 8 | bytes[15]);
}

Address Address::masked(unsigned bits) const {
  Address result = *this;
  for (std::uint8_t& byte : result.bytes) {
    const unsigned kept = std::min(bits, 8U);
    byte &= static_cast<std::uint8_t>(0xFF00U >> kept);
    bits -= kept;
  }
  return result;
}

}  // namespace crdsync::cel
