#include <fmt/format.h>

#include "core/rule.h"
#include "core/text.h"
#include "report/forms.h"
#include "report/phrases.h"
#include "report/unified_diff.h"

namespace crdsync::report {
namespace {

enum class Color { Plain = 0, Bold = 1, Red = 31, Green = 32, Yellow = 33, Cyan = 36 };

class TextWriter {
 public:
  explicit TextWriter(bool colored) : colored_(colored) {}

  /// Everything passes through here, so no manifest can send an escape code.
  void line(std::string text, Color color = Color::Plain) {
    text = escapeUnprintable(std::move(text));
    out_ += colored_ && color != Color::Plain
                ? fmt::format("\x1b[{}m{}\x1b[0m\n", static_cast<int>(color), text)
                : text + "\n";
  }

  std::string take() { return std::move(out_); }

 private:
  bool colored_;
  std::string out_;
};

Color colorOf(const ObjectReport& object) {
  if (object.state == State::Failed) return Color::Red;
  if (object.state != State::Ready) return Color::Yellow;
  return object.action == Action::Unchanged ? Color::Plain : Color::Bold;
}

void writeHeading(TextWriter& out, const ObjectReport& object, const std::string& suffix = {}) {
  out.line(fmt::format("{:<11}{}{}", toString(object.action), subjectOf(object), suffix), colorOf(object));
  if (!object.message.empty()) out.line("  " + object.message);
}

void writeFinding(TextWriter& out, const Finding& finding) {
  const char mark = hasRule(finding, Rule::FieldAdded)     ? '+'
                    : hasRule(finding, Rule::FieldRemoved) ? '-'
                                                           : '~';
  const bool breaking = finding.severity == Severity::Breaking;
  const std::string impact = impactText(finding);
  out.line(fmt::format("  {} {}{}{}", mark, findingText(finding), breaking ? " [breaking]" : "",
                       impact.empty() ? "" : " " + impact),
           finding.holds() ? Color::Red
           : breaking      ? Color::Yellow
                           : Color::Plain);
}

void writeChange(TextWriter& out, const ObjectReport& object) {
  writeHeading(out, object, object.source.empty() ? "" : " (" + object.source + ")");
  if (const std::string fields = fieldSummary(object.findings); !fields.empty()) out.line("  " + fields);
  for (const Finding* finding : byImportance(object.findings)) writeFinding(out, *finding);
  for (const std::string& step : object.steps) out.line("  step: " + step);
  if (!object.unchecked.empty()) out.line("  not checked by the server: " + object.unchecked);
  const std::vector<std::string> hunks = diffOf(object);
  if (!hunks.empty()) {
    out.line(object.before.empty() ? "--- /dev/null" : "--- before", Color::Bold);
    out.line(object.after.empty() ? "+++ /dev/null" : "+++ after", Color::Bold);
  }
  for (const std::string& line : hunks) {
    out.line(line, line[0] == '+'   ? Color::Green
                   : line[0] == '-' ? Color::Red
                   : line[0] == '@' ? Color::Cyan
                                    : Color::Plain);
  }
  out.line("");
}

void writeState(TextWriter& out, const ObjectReport& object, bool withRevision) {
  const std::string revision =
      withRevision ? fmt::format("{:<14}", object.revision.substr(0, kShortCommit)) : "";
  const Color color = object.state == State::Ready ? Color::Plain : colorOf(object);
  out.line(fmt::format("{:<9}{}{}", toString(object.state), revision, subjectOf(object)), color);
  if (!object.message.empty()) out.line("  " + object.message);
  if (!object.blockedSince.empty()) out.line("  " + sinceText(object));
  for (const Finding* finding : byImportance(object.findings)) writeFinding(out, *finding);
}

std::string placeOf(const Report& report) { return report.cluster.empty() ? "" : " on " + report.cluster; }

/// The summary comes first, since the findings may fill many screens.
void writeAudit(TextWriter& out, const Report& report) {
  const std::vector<Topic> topics = topicsOf(report);
  out.line(tally(report) + placeOf(report), Color::Bold);
  for (const Topic& topic : topics)
    out.line(fmt::format("  {:>9}  {} ({})", countOf(topic.crds, "CRD"), topic.consequence, topic.rule),
             Color::Yellow);
  for (const Topic& topic : topics) {
    out.line("");
    out.line(topic.consequence + ":", Color::Bold);
    for (const auto& [crd, finding] : topic.findings) {
      out.line(fmt::format("  {}: {}", crd->name, findingText(*finding)));
      if (finding->affected) out.line("    " + impactText(*finding));
      out.line("    fix: " + finding->fix, Color::Cyan);
    }
  }
  bool isFirst = true;
  for (const ObjectReport& crd : report.objects) {
    if (crd.message.empty() && crd.unchecked.empty()) continue;
    if (std::exchange(isFirst, false)) {
      out.line("");
      out.line("Not examined in full:", Color::Bold);
    }
    out.line(fmt::format("  {}: {}", crd.name, crd.message.empty() ? crd.unchecked : crd.message),
             colorOf(crd));
  }
}

}  // namespace

std::string asText(const Report& report, bool colored) {
  TextWriter out(colored);
  if (report.kind == Report::Kind::Audit) {
    if (report.errors.empty()) writeAudit(out, report);
    return out.take();
  }
  const bool anyRevision = std::ranges::any_of(
      report.objects, [](const ObjectReport& object) { return !object.revision.empty(); });
  for (const ObjectReport& object : report.objects) {
    if (showsStates(report.kind)) {
      writeState(out, object, anyRevision);
    } else if (report.kind == Report::Kind::Done) {
      writeHeading(out, object);
      for (const Finding* finding : byImportance(object.findings)) {
        if (finding->impact == Impact::Advisory && object.state == State::Ready) writeFinding(out, *finding);
      }
    } else if (isWorthShowing(object)) {
      writeChange(out, object);
    }
  }
  if (report.kind == Report::Kind::Status) {
    for (const std::string& error : report.errors) out.line("The set has an error: " + error, Color::Red);
  }
  if (report.objects.empty() && !report.errors.empty()) return out.take();
  const bool warns = !showsStates(report.kind) && report.verdict() == Verdict::Warning;
  out.line(tally(report) + (report.revision.empty() ? "" : " at " + report.revision.substr(0, kShortCommit)) +
           placeOf(report) + (warns ? ", with warnings" : "") +
           (report.attemptedRevision.empty()
                ? ""
                : "; not all of " + report.attemptedRevision.substr(0, kShortCommit) + " is applied"));
  return out.take();
}

}  // namespace crdsync::report
