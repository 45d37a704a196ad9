#include "core/encoding.h"

#include <fmt/format.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>
#include <openssl/sha.h>
#define ZLIB_CONST
#include <zlib.h>

#include <memory>

#include "core/errors.h"

namespace crdsync {
namespace {

constexpr int kGzipWindow = 15 + 16;

const unsigned char* bytesOf(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

unsigned char* writableBytesOf(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }

std::string toHex(std::string_view bytes) {
  std::string hex;
  hex.reserve(2 * bytes.size());
  for (const char byte : bytes) hex += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  return hex;
}

}  // namespace

std::string sha256(std::string_view bytes) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SHA256(bytesOf(bytes), bytes.size(), writableBytesOf(digest));
  return digest;
}

std::string sha256Hex(std::string_view bytes) { return toHex(sha256(bytes)); }

std::string hmacSha256Hex(std::string_view key, std::string_view bytes) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  if (HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), bytesOf(bytes), bytes.size(),
           writableBytesOf(digest), nullptr) == nullptr) {
    throw Error("OpenSSL could not compute an HMAC");
  }
  return toHex(digest);
}

bool secretsEqual(std::string_view left, std::string_view right) {
  const std::string leftDigest = sha256Hex(left);
  return CRYPTO_memcmp(leftDigest.data(), sha256Hex(right).data(), leftDigest.size()) == 0;
}

std::string randomHex(std::size_t bytes) {
  std::string random(bytes, '\0');
  if (RAND_bytes(writableBytesOf(random), static_cast<int>(bytes)) != 1) {
    throw Error("OpenSSL has no random numbers");
  }
  return toHex(random);
}

std::string toBase64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4 + 1, '\0');
  const int size = EVP_EncodeBlock(writableBytesOf(text), bytesOf(bytes), static_cast<int>(bytes.size()));
  text.resize(static_cast<std::size_t>(size));
  return text;
}

std::optional<std::string> fromBase64(std::string_view text) {
  // OpenSSL takes a dash for the end of a PEM block, and would ignore the rest.
  if (text.find('-') != std::string_view::npos) return std::nullopt;
  const std::unique_ptr<EVP_ENCODE_CTX, decltype(&EVP_ENCODE_CTX_free)> context(EVP_ENCODE_CTX_new(),
                                                                                EVP_ENCODE_CTX_free);
  std::string bytes(text.size() + 3, '\0');
  int size = 0;
  int tail = 0;
  EVP_DecodeInit(context.get());
  if (EVP_DecodeUpdate(context.get(), writableBytesOf(bytes), &size, bytesOf(text),
                       static_cast<int>(text.size())) < 0 ||
      EVP_DecodeFinal(context.get(), writableBytesOf(bytes) + size, &tail) < 0) {
    return std::nullopt;
  }
  bytes.resize(static_cast<std::size_t>(size) + static_cast<std::size_t>(tail));
  return bytes;
}

std::string gzip(std::string_view bytes) {
  z_stream stream{};
  if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, kGzipWindow, 8, Z_DEFAULT_STRATEGY) != Z_OK) {
    throw std::bad_alloc();
  }
  const std::unique_ptr<z_stream, decltype(&deflateEnd)> cleanUp(&stream, deflateEnd);
  std::string packed(deflateBound(&stream, bytes.size()), '\0');
  stream.next_in = bytesOf(bytes);
  stream.avail_in = static_cast<uInt>(bytes.size());
  stream.next_out = writableBytesOf(packed);
  stream.avail_out = static_cast<uInt>(packed.size());
  deflate(&stream, Z_FINISH);
  packed.resize(stream.total_out);
  return packed;
}

std::string gunzip(std::string_view bytes, std::size_t maxBytes) {
  z_stream stream{};
  if (inflateInit2(&stream, kGzipWindow) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> cleanUp(&stream, inflateEnd);
  stream.next_in = bytesOf(bytes);
  stream.avail_in = static_cast<uInt>(bytes.size());
  std::string unpacked;
  std::string chunk(std::size_t{64} * 1024, '\0');
  for (int result = Z_OK; result != Z_STREAM_END;) {
    stream.next_out = writableBytesOf(chunk);
    stream.avail_out = static_cast<uInt>(chunk.size());
    result = inflate(&stream, Z_NO_FLUSH);
    if (result != Z_OK && result != Z_STREAM_END) throw Error("the gzip data is damaged");
    if (stream.total_out > maxBytes) throw TooMuchData("the gzip data is too large");
    unpacked.append(chunk, 0, chunk.size() - stream.avail_out);
  }
  return unpacked;
}

}  // namespace crdsync
