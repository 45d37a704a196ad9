#include "cel/runtime/value.h"

#include <array>
#include <utility>

namespace crdsync::cel {
namespace {

constexpr auto kTypeNames = std::to_array<std::pair<Kind, std::string_view>>({
    {Kind::Null, "null_type"},
    {Kind::Bool, "bool"},
    {Kind::Int, "int"},
    {Kind::Uint, "uint"},
    {Kind::Double, "double"},
    {Kind::String, "string"},
    {Kind::Bytes, "bytes"},
    {Kind::Duration, "google.protobuf.Duration"},
    {Kind::Timestamp, "google.protobuf.Timestamp"},
    {Kind::List, "list"},
    {Kind::Map, "map"},
    {Kind::Optional, "optional_type"},
    {Kind::Type, "type"},
    {Kind::Url, "kubernetes.URL"},
    {Kind::Quantity, "kubernetes.Quantity"},
    {Kind::Ip, "net.IP"},
    {Kind::Cidr, "net.CIDR"},
    {Kind::Semver, "kubernetes.Semver"},
    {Kind::Format, "kubernetes.NamedFormat"},
});

}  // namespace

std::string_view nameOf(Kind kind) {
  for (const auto& [candidate, name] : kTypeNames) {
    if (candidate == kind) return name;
  }
  return "error";
}

std::optional<Kind> kindNamed(std::string_view name) {
  for (const auto& [kind, candidate] : kTypeNames) {
    if (candidate == name) return kind;
  }
  return std::nullopt;
}

}  // namespace crdsync::cel
