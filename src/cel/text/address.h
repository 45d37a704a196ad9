#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace crdsync::cel {

/// An IP address without a zone.
struct Address {
  static std::optional<Address> parse(std::string_view text);

  /// The canonical form.
  [[nodiscard]] std::string text() const;
  [[nodiscard]] unsigned bitCount() const { return isVersion6 ? 128 : 32; }
  /// With all but the first `bits` cleared.
  [[nodiscard]] Address masked(unsigned bits) const;

  bool operator==(const Address&) const = default;

  bool isVersion6 = false;
  std::array<std::uint8_t, 16> bytes{};
};

}  // namespace crdsync::cel
