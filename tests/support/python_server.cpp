#include "support/python_server.h"

#include "core/errors.h"
#include "core/text.h"
#include "support/environment.h"

namespace crdsync::test {
namespace {

Command serverScript(const std::string& script, std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), sourceDir() / "tests/servers" / script);
  return {.arguments = std::move(arguments)};
}

}  // namespace

PythonServer::PythonServer(const std::string& script, std::vector<std::string> arguments)
    : process_(serverScript(script, std::move(arguments))) {
  const auto listens = [this] { return process_.out().find('\n') != std::string::npos; };
  if (!eventually([&] { return listens() || process_.hasExited(); }) || !listens()) {
    throw Error(script + " did not start:\n" + process_.err());
  }
  port_ = std::stoi(process_.out());
}

std::vector<std::string> PythonServer::lines() const {
  const std::vector<std::string> all = split(trim(process_.out()), '\n');
  return {all.begin() + 1, all.end()};
}

}  // namespace crdsync::test
