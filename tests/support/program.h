#pragma once

#include <gmock/gmock.h>

#include <functional>
#include <map>
#include <ostream>
#include <string>
#include <vector>

#include "core/json.h"
#include "core/process.h"

namespace crdsync::test {

/// A finished run of the program.
struct Result : ProcessResult {
  [[nodiscard]] Json json() const { return Json::parse(out); }
  /// The entry of `-o json` for the object with this name, or null.
  [[nodiscard]] Json object(const std::string& name) const;
  [[nodiscard]] std::string action(const std::string& name) const { return stringAt(object(name), "action"); }
  [[nodiscard]] std::string message(const std::string& name) const {
    return stringAt(object(name), "message");
  }
  [[nodiscard]] std::string everything() const { return out + err; }
};

void PrintTo(const Result& result, std::ostream* stream);

/// Shows the output if it doesn't match.
inline auto exitsWith(int code) { return testing::Field("exitCode", &Result::exitCode, code); }

/// build/crdsync with these arguments, cut off from the user's own kubeconfig and settings.
Command programCommand(std::vector<std::string> arguments);
Result runProgram(const Command& command);

/// For a command that ends only by its --timeout: runs it with ever longer ones until its output holds
/// `words`, so that a test is quick on a fast machine and right on a slow one.
Result timeOutSaying(const std::string& words, const std::function<Result(const std::string& timeout)>& run);

/// The most memory that the command had resident, in KiB.
long peakMemory(Command command);

/// Figures of memory and time mean nothing under a sanitizer.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
constexpr bool kSanitized = true;
#else
constexpr bool kSanitized = false;
#endif

struct HttpReply {
  int status = 0;  ///< 0 if there was none.
  std::string body;
};

/// A port of loopback that nothing listens on.
int freePort();

/// `crdsync run` or `crdsync guard`, listening on loopback. It is killed on destruction.
class Agent {
 public:
  /// Returns once it answers /healthz.
  explicit Agent(Command command, int port = freePort());
  ~Agent();
  Agent(const Agent&) = delete;
  Agent& operator=(const Agent&) = delete;

  [[nodiscard]] HttpReply request(const std::string& path, std::vector<std::string> curlFlags = {}) const;
  [[nodiscard]] bool isReady() const { return request("/readyz").status == 200; }
  [[nodiscard]] bool becomesReady() const;
  /// The value of a series such as `crdsync_objects{state="Ready"}`, or -1.
  [[nodiscard]] double metric(const std::string& series) const;
  [[nodiscard]] bool leads() const { return metric("crdsync_leader") == 1; }

  [[nodiscard]] std::string log() const { return process_.err(); }
  [[nodiscard]] bool logs(const std::string& text) const;
  /// A figure of /proc/PID/status, such as "VmRSS", in KiB.
  [[nodiscard]] long memory(const std::string& field) const;
  [[nodiscard]] pid_t id() const { return process_.id(); }
  [[nodiscard]] int port() const { return port_; }

  void signal(int number) const;
  /// Sends SIGTERM, and returns the exit code. Throws if it takes over 2 s.
  int terminate();

 private:
  int port_;
  std::string scheme_;
  Process process_;
};

}  // namespace crdsync::test
