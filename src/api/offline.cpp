#include "api/time_limit.h"
#include "commands/commands.h"
#include "commands/releases.h"
#include "core/log.h"
#include "core/secrets.h"
#include "core/text.h"
#include "crdsync/crdsync.h"
#include "report/forms.h"
#include "report/yaml.h"
#include "source/releases/expansion.h"
#include "source/revisions.h"

namespace crdsync {

namespace {

using Purpose = source::RevisionReader::Purpose;

Revision readOffline(const Source& source, const Options& options, Purpose purpose,
                     const std::stop_token& stop,
                     std::shared_ptr<source::FetchCaches> fetched = std::make_shared<source::FetchCaches>()) {
  source::Rendering rendering = source::Rendering::from(options);
  if (!options.releaseNamespace.empty()) rendering.ns = options.releaseNamespace;
  return source::RevisionReader(source, options, std::move(rendering), purpose, std::move(fetched))
      .read(stop);
}

}  // namespace

const char* version() { return CRDSYNC_VERSION; }

Report diffSources(const Source& base, const Source& head, const Options& options,
                   const std::stop_token& stop) {
  const Policy policy = Policy::from(options, "default");
  return within(options.timeout, stop, [&](const std::stop_token& limited) {
    const auto fetched = std::make_shared<source::FetchCaches>();
    const Revision after = readOffline(head, options, Purpose::Showing, limited, fetched);
    const Revision before = readOffline(base, options, Purpose::Baseline, limited, fetched);
    return commands::compareRevisions(before, after, policy.options);
  });
}

std::string render(const Source& source, Syntax syntax, const Options& options, const std::stop_token& stop) {
  const Revision revision = within(options.timeout, stop, [&](const std::stop_token& limited) {
    return readOffline(source, options, Purpose::Showing, limited);
  });
  std::vector<std::string> objects;
  std::size_t secrets = 0;
  for (const ManifestPtr& manifest : source::withCrdsOfReleases(revision)) {
    throwIfStopped(stop);
    Json object = manifest->body();
    if (manifest->id.isCore("Secret")) {
      maskSecret(object);
      ++secrets;
    }
    objects.push_back(syntax == Syntax::Yaml ? report::toYaml(object) : toJsonText(object, 2));
  }
  for (const std::string& warning : commands::unexaminedReleases(revision)) log::warn("{}", warning);
  if (secrets > 0) log::info("the values of {} are hidden", countOf(secrets, "Secret"));
  return syntax == Syntax::Yaml ? join(objects, "---\n") : "[\n" + join(objects, ",\n") + "\n]\n";
}

std::string formatBackups(const BackupList& list, Format format) {
  return format == Format::JsonObject ? report::asJson(list) : report::asText(list);
}

std::string formatFleet(const FleetReport& fleet, Format format) {
  if (format == Format::JsonObject) return report::asJson(fleet);
  return format == Format::Markdown ? report::asMarkdown(fleet)
                                    : report::asText(fleet, format == Format::ColoredText);
}

std::string formatReport(const Report& report, Format format) {
  if (format == Format::JsonObject) return report::asJson(report);
  return format == Format::Markdown ? report::asMarkdown(report)
                                    : report::asText(report, format == Format::ColoredText);
}

}  // namespace crdsync
