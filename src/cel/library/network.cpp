#include "cel/library/functions.h"
#include "cel/text/address.h"
#include "cel/text/patterns.h"

namespace crdsync::cel {
namespace {

/// Both an IP address and a CIDR range. An address has all its bits.
struct Network final : Opaque {
  Network(const Address& start, unsigned prefixBits) : address(start), bits(prefixBits) {}

  [[nodiscard]] bool equals(const Opaque& other) const override {
    const auto& that = static_cast<const Network&>(other);
    return address == that.address && bits == that.bits;
  }
  [[nodiscard]] bool covers(const Network& other) const {
    return bits <= other.bits && address.masked(bits) == other.address.masked(bits);
  }

  Address address;
  unsigned bits;
};

Network rangeAt(std::string_view start, unsigned bits) { return {*Address::parse(start), bits}; }

/// Kubernetes refuses an IPv4 address that is mapped into IPv6.
std::optional<Network> parseIp(std::string_view text) {
  static const Network mapped = rangeAt("::ffff:0:0", 96);
  const std::optional<Address> address = Address::parse(text);
  if (!address) return std::nullopt;
  const Network ip(*address, address->bitCount());
  return mapped.covers(ip) ? std::nullopt : std::optional(ip);
}

std::optional<Network> parseCidr(std::string_view text) {
  std::string start;
  unsigned bits = 0;
  if (!fits<R"((.*)/(0|[1-9]\d{0,2}))">(text, &start, &bits)) return std::nullopt;
  const std::optional<Network> ip = parseIp(start);
  return ip && bits <= ip->bits ? std::optional(Network(ip->address, bits)) : std::nullopt;
}

Value notAnAddress() { return Value::error("a string is not an IP address or range"); }

template <Kind Result, auto Parse>
Value textToNetwork(Arguments in, Context& context) {
  const std::optional<Network> network = Parse(in[0].text());
  return network ? Value::opaque(Result, context.keep(*network)) : notAnAddress();
}

template <auto Parse>
Value isNetwork(Arguments in, Context& /*context*/) {
  return Value::boolean(Parse(in[0].text()).has_value());
}

Value isCanonicalIp(Arguments in, Context& /*context*/) {
  const std::optional<Network> ip = parseIp(in[0].text());
  return ip ? Value::boolean(ip->address.text() == in[0].text()) : notAnAddress();
}

Value networkText(Arguments in, Context& context) {
  const auto& network = in[0].as<Network>();
  return context.string(network.address.text() +
                        (in[0].is(Kind::Cidr) ? "/" + std::to_string(network.bits) : ""));
}

template <PatternLiteral Version4, unsigned Bits4, PatternLiteral Version6, unsigned Bits6>
bool isWithin(const Network& ip) {
  static const Network version4 = rangeAt(Version4.text, Bits4);
  static const Network version6 = rangeAt(Version6.text, Bits6);
  return version4.covers(ip) || version6.covers(ip);
}

bool isUnspecified(const Network& ip) { return isWithin<"0.0.0.0", 32, "::", 128>(ip); }
bool isLoopback(const Network& ip) { return isWithin<"127.0.0.0", 8, "::1", 128>(ip); }
bool isMulticast(const Network& ip) { return isWithin<"224.0.0.0", 4, "ff00::", 8>(ip); }
bool isLinkLocalUnicast(const Network& ip) { return isWithin<"169.254.0.0", 16, "fe80::", 10>(ip); }

bool isLinkLocalMulticast(const Network& ip) {
  const bool hasLinkScope = !ip.address.isVersion6 || (ip.address.bytes[1] & 0x0F) == 2;
  return hasLinkScope && isWithin<"224.0.0.0", 24, "ff00::", 8>(ip);
}

bool isGlobalUnicast(const Network& ip) {
  static const Network broadcast = rangeAt("255.255.255.255", 32);
  return !broadcast.covers(ip) && !isUnspecified(ip) && !isLoopback(ip) && !isMulticast(ip) &&
         !isLinkLocalUnicast(ip);
}

template <auto Test>
Value testIp(Arguments in, Context& /*context*/) {
  return Value::boolean(Test(in[0].as<Network>()));
}

Value familyOf(Arguments in, Context& /*context*/) {
  return Value::integer(in[0].as<Network>().address.isVersion6 ? 6 : 4);
}

template <auto Parse>
Value rangeCovers(Arguments in, Context& /*context*/) {
  const std::optional<Network> inner = in[1].is(Kind::String) ? Parse(in[1].text()) : in[1].as<Network>();
  return inner ? Value::boolean(in[0].as<Network>().covers(*inner)) : notAnAddress();
}

Value addressOfRange(Arguments in, Context& context) {
  const Address& address = in[0].as<Network>().address;
  return Value::opaque(Kind::Ip, context.keep(Network(address, address.bitCount())));
}

Value maskedRange(Arguments in, Context& context) {
  const auto& range = in[0].as<Network>();
  return Value::opaque(Kind::Cidr, context.keep(Network(range.address.masked(range.bits), range.bits)));
}

Value prefixLengthOf(Arguments in, Context& /*context*/) { return Value::integer(in[0].as<Network>().bits); }

}  // namespace

Library networkLibrary() {
  using enum Kind;
  using enum Style;
  return {
      {Function, "ip", {String}, textToNetwork<Ip, parseIp>},
      {Function, "isIP", {String}, isNetwork<parseIp>},
      {Function, "ip.isCanonical", {String}, isCanonicalIp},
      {Function, "string", {Ip}, networkText},
      {Method, "family", {Ip}, familyOf},
      {Method, "isUnspecified", {Ip}, testIp<isUnspecified>},
      {Method, "isLoopback", {Ip}, testIp<isLoopback>},
      {Method, "isLinkLocalMulticast", {Ip}, testIp<isLinkLocalMulticast>},
      {Method, "isLinkLocalUnicast", {Ip}, testIp<isLinkLocalUnicast>},
      {Method, "isGlobalUnicast", {Ip}, testIp<isGlobalUnicast>},
      {Function, "cidr", {String}, textToNetwork<Cidr, parseCidr>},
      {Function, "isCIDR", {String}, isNetwork<parseCidr>},
      {Function, "string", {Cidr}, networkText},
      {Method, "containsIP", {Cidr, Ip}, rangeCovers<parseIp>},
      {Method, "containsIP", {Cidr, String}, rangeCovers<parseIp>},
      {Method, "containsCIDR", {Cidr, Cidr}, rangeCovers<parseCidr>},
      {Method, "containsCIDR", {Cidr, String}, rangeCovers<parseCidr>},
      {Method, "ip", {Cidr}, addressOfRange},
      {Method, "masked", {Cidr}, maskedRange},
      {Method, "prefixLength", {Cidr}, prefixLengthOf},
  };
}

}  // namespace crdsync::cel
