#include "source/git/tcp_socket.h"

#include <fmt/format.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <cerrno>

#include "core/errors.h"
#include "source/git/libgit.h"

namespace crdsync::source {

FileDescriptor connectTcp(const std::string& host, const std::string& port) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int code = getaddrinfo(host.c_str(), port.c_str(), &hints, &found); code != 0) {
    throw Error(fmt::format("can't resolve {}: {}", host, gai_strerror(code)));
  }
  const Owned<addrinfo, freeaddrinfo> addresses(found);
  int cause = 0;
  for (const addrinfo* address = found; address != nullptr; address = address->ai_next) {
    FileDescriptor connection(socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
    // This also bounds connect(), so that a dead IPv6 route leaves time for the next address.
    const timeval sendTimeout{.tv_sec = 10};
    const int enabled = 1;
    if (connection.get() >= 0 &&
        setsockopt(connection.get(), SOL_SOCKET, SO_SNDTIMEO, &sendTimeout, sizeof sendTimeout) == 0 &&
        setsockopt(connection.get(), IPPROTO_TCP, TCP_NODELAY, &enabled, sizeof enabled) == 0 &&
        connect(connection.get(), address->ai_addr, address->ai_addrlen) == 0) {
      return connection;
    }
    cause = errno == EINPROGRESS ? ETIMEDOUT : errno;
  }
  throw Error(
      fmt::format("can't connect to {} port {}: {}", host, port, std::generic_category().message(cause)));
}

}  // namespace crdsync::source
