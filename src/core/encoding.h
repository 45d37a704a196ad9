#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include "core/errors.h"

namespace crdsync {

std::string sha256(std::string_view bytes);
std::string sha256Hex(std::string_view bytes);
std::string hmacSha256Hex(std::string_view key, std::string_view bytes);
/// Takes the same time wherever the two differ.
bool secretsEqual(std::string_view left, std::string_view right);
/// Twice `bytes` hexadecimal digits.
std::string randomHex(std::size_t bytes);

std::string toBase64(std::string_view bytes);
/// Line breaks are ignored. Nothing if `text` is not base64.
std::optional<std::string> fromBase64(std::string_view text);

std::string gzip(std::string_view bytes);
class TooMuchData : public Error {
 public:
  using Error::Error;
};
/// Throws Error if `bytes` is damaged, and TooMuchData if it expands beyond `maxBytes`.
std::string gunzip(std::string_view bytes, std::size_t maxBytes);

}  // namespace crdsync
