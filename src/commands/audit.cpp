#include <atomic>
#include <optional>
#include <string>
#include <vector>

#include "audit/auditor.h"
#include "commands/commands.h"
#include "commands/one_shot.h"
#include "core/backoff.h"
#include "core/log.h"
#include "core/parallel.h"
#include "set/outcome.h"

namespace crdsync::commands {
namespace {

// Each holds one CRD and one page of its objects.
constexpr std::size_t kCrdsAtOnce = 3;

}  // namespace

Report audit(const Context& context, const std::vector<std::string>& crdNames) {
  const std::vector<std::string> names = crdNames.empty() ? allCrdNames(context) : sortedOnce(crdNames);
  std::optional<audit::Auditor> auditor;
  retryTransient(context.clock, context.stop, [&] { auditor.emplace(context); });
  std::vector<std::optional<ObjectReport>> reports(names.size());
  std::atomic<std::size_t> objects = 0;
  log::Progress progress("auditing CRDs", names.size());
  parallelFor(names.size(), kCrdsAtOnce, [&](std::size_t index) {
    const auto fail = [&](const std::string& why) {
      reports[index] = reportOn(ObjectId::ofCrd(names[index]), "v1", "", Outcome::failed(why, Retry::Later));
    };
    try {
      std::optional<Json> crd;
      retryTransient(context.clock, context.stop, [&] {
        crd = context.reader.get(kube::Resource::crds().path("", names[index]), context.stop);
      });
      if (crd)
        reports[index] = auditor->audit(std::move(*crd), [&](std::size_t count) {
          objects += count;
          progress.advance(0);
        });
      if (!crd && !crdNames.empty()) fail("there is no such CRD");
    } catch (const Cancelled&) {
      fail("not examined: " + timedOut(context));
    } catch (const RemoteError& error) {
      fail(error.what());
    }
    progress.advance();
  });
  Report report{.kind = Report::Kind::Audit, .examined = objects};
  for (std::optional<ObjectReport>& one : reports) {
    if (one) report.objects.push_back(std::move(*one));
  }
  return report;
}

}  // namespace crdsync::commands
