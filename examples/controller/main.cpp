// A controller that brings its own CRDs: it deploys them, creates a Widget, and removes both when it is
// stopped. It finds the cluster as kubectl does.
#include <crdsync/crdsync.h>

#include <csignal>
#include <iostream>

#include "embedded_crds.h"

namespace {

constexpr const char* kSampleWidget = R"(
apiVersion: controller.example.com/v1
kind: Widget
metadata:
  name: sample
spec:
  color: blue
)";

/// Prints the report, and returns the exit code that the crdsync program would give.
int show(const crdsync::Report& report) {
  for (const std::string& error : report.errors) std::cerr << "error: " << error << '\n';
  std::cout << crdsync::formatReport(report, crdsync::Format::Text) << std::flush;
  return report.exitCode();
}

int runController(const sigset_t& stopSignals) {
  crdsync::Client client;
  // A set is the unit that destroy() removes.
  crdsync::Options crds;
  crds.name = "widget-crds";
  crdsync::Options samples;
  samples.name = "widget-samples";

  // Returns once the kind is served. A schema that would harm live Widgets is held instead.
  if (const int code = show(client.apply(embeddedCrds(), crds))) return code;
  const crdsync::MemorySource sample{{{"sample.yaml", kSampleWidget}}};
  if (const int code = show(client.apply(sample, samples))) return code;

  // A real controller watches its Widgets here, and keeps destroy() for its uninstall command.
  std::cout << "Running. Press Ctrl-C to clean up.\n" << std::flush;
  int received = 0;
  sigwait(&stopSignals, &received);

  if (const int code = show(client.destroy(samples))) return code;
  // Held if someone else has made a Widget, which would go with the CRD.
  return show(client.destroy(crds));
}

}  // namespace

int main() {
  // Before any thread starts, so that all inherit the mask and only sigwait() takes these.
  sigset_t stopSignals;
  sigemptyset(&stopSignals);
  sigaddset(&stopSignals, SIGINT);
  sigaddset(&stopSignals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &stopSignals, nullptr);
  try {
    return runController(stopSignals);
  } catch (const crdsync::Error& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 2;
  }
}
