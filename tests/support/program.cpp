#include "support/program.h"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>
#include <iostream>
#include <random>

#include "core/errors.h"
#include "core/text.h"
#include "support/environment.h"

namespace crdsync::test {
namespace {

Command listeningOn(Command command, int port) {
  command.arguments.insert(command.arguments.end(), {"--listen", fmt::format("127.0.0.1:{}", port)});
  return command;
}

void failOnSanitizerReport(const std::string& err) {
  const std::size_t report = std::min(err.find("Sanitizer:"), err.find("runtime error:"));
  if (report != std::string::npos) ADD_FAILURE() << err.substr(err.rfind('\n', report) + 1);
}

}  // namespace

Json Result::object(const std::string& name) const {
  const Json report = json();
  for (const Json& entry : at(report, "objects")) {
    if (stringAt(entry, "name") == name) return entry;
  }
  return nullptr;
}

void PrintTo(const Result& result, std::ostream* stream) {
  *stream << "exit code " << result.exitCode << "\n"
          << abbreviate(result.out, 4000) << abbreviate(result.err, 4000);
}

Command programCommand(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), binaryDir() / "crdsync");
  Command command{.arguments = std::move(arguments), .environment = {{"HOME", "/nonexistent"}}};
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string name = split(*entry, '=').front();
    if (name.starts_with("CRDSYNC_") || name.starts_with("KUBE") || lowercase(name).ends_with("_proxy")) {
      command.environment[name] = std::nullopt;
    }
  }
  return command;
}

Result runProgram(const Command& command) {
  Result result{run(command)};
  failOnSanitizerReport(result.err);
  return result;
}

Result timeOutSaying(const std::string& words, const std::function<Result(const std::string& timeout)>& run) {
  Result result;
  for (const char* timeout : {"700ms", "3s", "9s", "27s"}) {
    result = run(timeout);
    if (result.out.find(words) != std::string::npos) return result;
  }
  ADD_FAILURE() << "it never said \"" << words << "\":\n" << result.everything();
  return result;
}

// A child's figure starts from its parent's, so the small `time` program is the parent.
long peakMemory(Command command) {
  command.arguments.insert(command.arguments.begin(), {"time", "--quiet", "--format=%M"});
  return std::stol(split(trim(run(command).err), '\n').back());
}

// Below the kernel's ephemeral range, so that no outgoing connection takes it before it is used.
int freePort() {
  std::random_device random;
  while (true) {
    const auto port = static_cast<std::uint16_t>(10'000 + random() % 22'000);
    const FileDescriptor probe(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    const sockaddr_in address{
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    if (bind(probe.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0) return port;
  }
}

Agent::Agent(Command command, int port)
    : port_(port),
      scheme_(command.arguments.at(1) == "guard" ? "https" : "http"),
      process_(listeningOn(std::move(command), port_)) {
  const bool settled = eventually([&] { return process_.hasExited() || request("/healthz").status == 200; });
  if (!settled || process_.hasExited()) throw Error("the agent did not start:\n" + log());
}

Agent::~Agent() {
  failOnSanitizerReport(log());
  if (testing::Test::HasFailure()) std::cerr << "The agent's log:\n" << abbreviate(log(), 8000);
}

HttpReply Agent::request(const std::string& path, std::vector<std::string> curlFlags) const {
  curlFlags.insert(curlFlags.begin(),
                   {"curl", "--silent", "--insecure", "--noproxy", "*", "--max-time", "10", "--write-out",
                    "%{http_code}", fmt::format("{}://127.0.0.1:{}{}", scheme_, port_, path)});
  const std::string out = run({.arguments = std::move(curlFlags)}).out;
  return {std::stoi(out.substr(out.size() - 3)), out.substr(0, out.size() - 3)};
}

bool Agent::becomesReady() const {
  return eventually([&] { return isReady(); });
}

double Agent::metric(const std::string& series) const {
  for (const std::string& line : split(request("/metrics").body, '\n')) {
    if (line.starts_with(series + " ")) return std::stod(line.substr(series.size()));
  }
  return -1;
}

bool Agent::logs(const std::string& text) const {
  return eventually([&] { return log().find(text) != std::string::npos; });
}

long Agent::memory(const std::string& field) const {
  const std::string status = readFile(fmt::format("/proc/{}/status", id()));
  return std::stol(status.substr(status.find(field + ":") + field.size() + 1));
}

void Agent::signal(int number) const { kill(id(), number); }

int Agent::terminate() {
  signal(SIGTERM);
  return process_.wait(std::chrono::seconds(2)).exitCode;
}

}  // namespace crdsync::test
