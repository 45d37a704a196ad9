#include "sync/lease.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <csignal>
#include <filesystem>

#include "core/encoding.h"
#include "core/files.h"

namespace crdsync::sync {
namespace {

// No pod's name has a colon.
constexpr std::string_view kRunPrefix = "run:";

kube::Resource leases() { return {{"coordination.k8s.io", "v1"}, "leases", true}; }

/// The same for all processes that know each other by the same ids.
const std::string& processIdSpace() {
  static const std::string space = [] {
    constexpr std::size_t kDigits = 12;
    try {
      return sha256Hex(readFile("/proc/sys/kernel/random/boot_id") + readFile("/proc/sys/kernel/hostname") +
                       std::filesystem::read_symlink("/proc/self/ns/pid").string())
          .substr(0, kDigits);
    } catch (const std::exception&) {
      return randomHex(kDigits / 2);
    }
  }();
  return space;
}

}  // namespace

std::string leasePath(const SetId& set) { return leases().path(set.ns, set.objectName()); }

void renewLease(Json& lease, const std::string& identity) {
  const std::string now = formatTimestamp(std::chrono::system_clock::now(), true);
  Json& spec = lease["spec"];
  if (stringAt(spec, "holderIdentity") != identity) spec["acquireTime"] = now;
  spec["holderIdentity"] = identity;
  spec["renewTime"] = now;
  spec["leaseDurationSeconds"] = kLeaseDuration.count();
}

Json storeLease(kube::Writer& writer, const SetId& set, Json lease, const std::stop_token& stop) {
  if (!stringAt(lease, "metadata", "resourceVersion").empty())
    return writer.replace(leasePath(set), lease, stop);
  lease["apiVersion"] = leases().api.text();
  lease["kind"] = "Lease";
  lease["metadata"]["name"] = set.objectName();
  return writer.create(leases().path(set.ns), lease, stop);
}

std::string newRunIdentity() {
  return fmt::format("{}{}:{}:{}", kRunPrefix, processIdSpace(), getpid(), randomHex(4));
}

bool isRun(const std::string& holder) { return holder.starts_with(kRunPrefix); }

bool isEndedRun(const std::string& holder) {
  const std::string neighbour = fmt::format("{}{}:", kRunPrefix, processIdSpace());
  if (!holder.starts_with(neighbour)) return false;
  pid_t process = 0;
  std::from_chars(holder.data() + neighbour.size(), holder.data() + holder.size(), process);
  return process > 0 && kill(process, 0) != 0 && errno == ESRCH;
}

}  // namespace crdsync::sync
