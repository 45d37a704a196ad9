#include "support/git_server.h"

#include <fmt/format.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <map>

#include "core/encoding.h"
#include "core/errors.h"
#include "core/text.h"
#include "support/environment.h"

namespace crdsync::test {
namespace {

void makeGitCertificate(const std::filesystem::path& folder, const std::string& name,
                        const std::string& issuer, const std::string& extension) {
  const std::string signing = issuer.empty() ? "" : fmt::format(" -CA {0}.crt -CAkey {0}.key", issuer);
  const std::string command = fmt::format(
      "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 2 -config /dev/null "
      "-subj /CN={0} -keyout {0}.key -out {0}.crt -addext {1}{2}",
      name, extension, signing);
  mustRun({.arguments = split(command, ' '), .folder = folder});
}

void makeSshKey(const std::filesystem::path& file, const std::string& type) {
  // ssh-keygen's default size for RSA takes seconds.
  mustRun({.arguments = {"ssh-keygen", "-q", "-t", type, "-b", type == "rsa" ? "2048" : "256", "-N", "", "-f",
                         file}});
}

int freePortForSshd() {
  const FileDescriptor probe(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  if (bind(probe.get(), generic, size) != 0 || getsockname(probe.get(), generic, &size) != 0) {
    throwSystemError("can't find a free port");
  }
  return ntohs(address.sin_port);
}

}  // namespace

GitHttpServer::GitHttpServer(std::filesystem::path repository, Scheme scheme)
    : repository_(std::move(repository)), scheme_(scheme) {
  const std::filesystem::path& folder = folder_.path();
  if (scheme == Scheme::Https) {
    makeGitCertificate(folder, "ca", "", "basicConstraints=critical,CA:TRUE");
    makeGitCertificate(folder, "intermediate", "ca", "basicConstraints=critical,CA:TRUE");
    makeGitCertificate(folder, "server", "intermediate", "subjectAltName=IP:127.0.0.1,DNS:git.test");
    set("server.crt", readFile(folder / "server.crt") + readFile(folder / "intermediate.crt"));
  }
  set("requests", "");
  start();
}

std::string GitHttpServer::url() const {
  return fmt::format("{}://127.0.0.1:{}/repo.git", scheme_ == Scheme::Https ? "https" : "http", port_);
}

void GitHttpServer::setToken(const std::string& token) { set("token", token); }

void GitHttpServer::setFault(Fault fault) {
  static const std::map<Fault, std::string> names = {{Fault::None, ""},
                                                     {Fault::Stall, "stall"},
                                                     {Fault::StallInPack, "stall-pack"},
                                                     {Fault::CutInPack, "cut-pack"},
                                                     {Fault::Unavailable, "503"}};
  set("fault", names.at(fault));
}

void GitHttpServer::redirectTo(const std::string& url) { set("redirect", url); }

void GitHttpServer::start() {
  server_.emplace("git_http.py",
                  std::vector<std::string>{repository_, folder_.path(), std::to_string(port_)});
  port_ = server_->port();
}

std::vector<std::string> GitHttpServer::requests() const {
  std::vector<std::string> lines = split(readFile(folder_.path() / "requests"), '\n');
  std::erase(lines, "");
  return lines;
}

// By renaming, so that nobody reads half a file.
void GitHttpServer::set(const std::string& name, const std::string& value) {
  writeFile(folder_.path() / "next", value);
  std::filesystem::rename(folder_.path() / "next", folder_.path() / name);
}

GitSshServer::GitSshServer(std::filesystem::path repository) : repository_(std::move(repository)) {
  std::string configuration = fmt::format(
      "ListenAddress 127.0.0.1\nAuthorizedKeysFile {}/authorized_keys\nAuthenticationMethods publickey\n"
      "ForceCommand git upload-pack {}\nDisableForwarding yes\nPermitUserRC no\nStrictModes no\nPidFile "
      "none\n",
      folder_.path().string(), shellQuote(repository_.string()));
  for (const std::string type : {"ed25519", "ecdsa", "rsa"}) {
    makeSshKey(folder_.path() / ("host_" + type), type);
    configuration += fmt::format("HostKey {}/host_{}\n", folder_.path().string(), type);
  }
  writeFile(folder_.path() / "sshd_config", configuration);
  // As root, sshd needs the empty folder that its service would have made.
  if (geteuid() == 0) std::filesystem::create_directories("/run/sshd");
  // sshd can't choose a port itself, and someone else may take ours first.
  for (int attempt = 0; attempt < 3; ++attempt) {
    if (listenOnFreePort()) return;
  }
  throw Error("sshd did not start:\n" + server_->err());
}

bool GitSshServer::listenOnFreePort() {
  port_ = freePortForSshd();
  server_.emplace(Command{.arguments = {"/usr/sbin/sshd", "-D", "-e", "-p", std::to_string(port_), "-f",
                                        folder_.path() / "sshd_config"}});
  const auto listens = [this] { return server_->err().find("Server listening") != std::string::npos; };
  return eventually([&] { return listens() || server_->hasExited(); }) && listens();
}

std::string GitSshServer::url() const {
  return fmt::format("ssh://{}@127.0.0.1:{}{}", trim(mustRun({.arguments = {"id", "--user", "--name"}})),
                     port_, repository_.string());
}

std::filesystem::path GitSshServer::authorizeKey(const std::string& type) {
  std::filesystem::path key = folder_.path() / ("key_" + randomHex(4));
  makeSshKey(key, type);
  authorizedKeys_ += readFile(key.string() + ".pub");
  writeFile(folder_.path() / "authorized_keys", authorizedKeys_);
  return key;
}

std::filesystem::path GitSshServer::knownHostsFile(const std::string& type) const {
  std::filesystem::path file = folder_.path() / ("known_hosts_" + randomHex(4));
  writeFile(file,
            fmt::format("[127.0.0.1]:{} {}", port_, readFile(folder_.path() / ("host_" + type + ".pub"))));
  return file;
}

}  // namespace crdsync::test
