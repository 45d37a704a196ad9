#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "core/rule.h"
#include "core/text.h"
#include "report/forms.h"
#include "report/markdown.h"
#include "report/phrases.h"
#include "report/unified_diff.h"

namespace crdsync::report {
namespace {

constexpr std::size_t kSmallestDetails = 1'500;
constexpr std::size_t kLongestNewObject = 200;
constexpr std::size_t kListedFields = 12;
constexpr std::size_t kLongestAlert = 3'000;

std::string verdictOf(const Report& report) {
  if (report.kind == Report::Kind::Audit) {
    if (report.verdict() == Verdict::Error) return "❌ crdsync: the audit is incomplete";
    if (report.exitCode() == 1) return "⚠️ crdsync: some CRDs need attention before their next upgrade";
    return report.verdict() == Verdict::Warning ? "⚠️ crdsync: nothing found, but not everything was examined"
                                                : "✅ crdsync: nothing found";
  }
  const bool done = report.kind == Report::Kind::Done || showsStates(report.kind);
  switch (report.verdict()) {
    case Verdict::Unchanged:
      return done ? "✅ crdsync: done" : "✅ crdsync: no changes";
    case Verdict::Warning:
      return done ? "⚠️ crdsync: done, with warnings" : "⚠️ crdsync: nothing is held, but read the warnings";
    case Verdict::Safe:
      if (done) return "✅ crdsync: done";
      return report.kind == Report::Kind::OfflineDiff ? "✅ crdsync: no breaking changes"
                                                      : "✅ crdsync: safe to apply";
    case Verdict::Held:
      if (report.kind == Report::Kind::OfflineDiff) return "⚠️ crdsync: breaking changes";
      return done ? "⛔ crdsync: held" : "⛔ crdsync: this would be held";
    default:
      return done ? "❌ crdsync: failed" : "❌ crdsync: this would fail";
  }
}

std::string shortKind(const ObjectReport& object) {
  return object.kind == "CustomResourceDefinition" ? "CRD " + object.name : subjectOf(object);
}

std::string riskOf(const ObjectReport& object) {
  const auto count = [&](auto&& predicate) { return std::ranges::count_if(object.findings, predicate); };
  const auto breaking = count([](const Finding& finding) { return finding.severity == Severity::Breaking; });
  const auto holding = count([](const Finding& finding) { return finding.holds(); });
  const auto accepted = count([](const Finding& finding) { return finding.accepted; });
  const auto advisory = count([](const Finding& finding) {
    return finding.severity == Severity::Breaking && finding.impact == Impact::Advisory;
  });
  const auto harmless = count([](const Finding& finding) {
    return finding.severity == Severity::Breaking && finding.impact == Impact::None && !finding.accepted;
  });
  std::vector<std::string> parts;
  if (holding > 0) parts.push_back(fmt::format("**{} holding it**", holding));
  if (accepted > 0) parts.push_back(fmt::format("{} accepted", accepted));
  if (harmless > 0) parts.push_back(fmt::format("{} affecting no object", harmless));
  if (advisory > 0) parts.push_back(fmt::format("{} advisory", advisory));
  return parts.empty() && breaking > 0 ? std::to_string(breaking) : join(parts, ", ");
}

/// The rows that only name an object are folded.
std::string tableOf(const std::vector<const ObjectReport*>& objects, Report::Kind kind, std::size_t budget) {
  std::vector<std::string> rows;
  std::vector<std::string> quiet;
  for (const ObjectReport* object : objects) {
    const std::string_view word = showsStates(kind) ? toString(object->state) : toString(object->action);
    std::vector<std::string> changes;
    if (std::string fields = fieldSummary(object->findings); !fields.empty())
      changes.push_back(std::move(fields));
    if (!object->steps.empty()) changes.push_back(countOf(object->steps.size(), "extra step"));
    const std::string risk = riskOf(*object);
    if (changes.empty() && risk.empty() && object->state == State::Ready &&
        object->action != Action::Deleted) {
      quiet.push_back(fmt::format("- {} {}", word, code(shortKind(*object))));
      continue;
    }
    rows.push_back(fmt::format("| {1}{0}{1} | {2} | {3} | {4} |", word,
                               object->state == State::Ready ? "" : "**", cellCode(shortKind(*object)),
                               join(changes, "; "), risk));
  }
  std::string table = rows.empty()
                          ? ""
                          : "\n| | Object | Changes | Breaking changes |\n| --- | --- | --- | --- |\n" +
                                fitOrSay(rows, budget, "row");
  if (quiet.empty()) return table;
  return fmt::format("{}\n<details><summary>{} with nothing to decide</summary>\n\n{}\n</details>\n", table,
                     countOf(quiet.size(), "object"), fitOrSay(quiet, budget / 4, "row"));
}

std::string auditOf(const Report& report, std::size_t budget) {
  std::vector<std::string> lines;
  const std::vector<Topic> topics = topicsOf(report);
  if (!topics.empty()) lines.emplace_back("\n| CRDs | What is wrong | Rule |\n| --- | --- | --- |");
  for (const Topic& topic : topics)
    lines.push_back(fmt::format("| {} | {} | `{}` |", topic.crds, topic.consequence, topic.rule));
  for (const Topic& topic : topics) {
    lines.push_back(fmt::format("\n**{}**\n", topic.consequence));
    for (const auto& [crd, finding] : topic.findings) {
      lines.push_back(fmt::format("- {}: {}{}<br>Fix: {}", code(crd->name), code(findingText(*finding)),
                                  finding->affected ? " — " + code(impactText(*finding), kLongestAlert) : "",
                                  code(finding->fix, kLongestAlert)));
    }
  }
  return fitOrSay(lines, budget, "line");
}

std::string alertsOf(const Report& report, const std::vector<const ObjectReport*>& objects,
                     std::size_t budget) {
  const std::size_t longest = std::min(kLongestAlert, budget / 3);
  std::vector<std::string> alerts;
  alerts.reserve(report.errors.size());
  for (const std::string& error : report.errors) alerts.push_back("- **Error:** " + code(error, longest));
  for (const ObjectReport* object : objects) {
    if (object->state == State::Ready) continue;
    alerts.push_back(fmt::format("- **{}:** {}{}<br>{}", toString(object->state), code(shortKind(*object)),
                                 object->blockedSince.empty() ? "" : ", " + code(sinceText(*object)),
                                 code(object->message, longest)));
  }
  for (const std::string& warning : report.warnings)
    alerts.push_back("- **Warning:** " + code(warning, longest));
  const auto unchecked =
      std::ranges::count_if(objects, [](const ObjectReport* object) { return !object->unchecked.empty(); });
  if (report.kind == Report::Kind::Audit) {
    for (const ObjectReport* crd : objects) {
      if (!crd->unchecked.empty())
        alerts.push_back("- **Not examined:** " + code(crd->name + ": " + crd->unchecked));
    }
  } else if (unchecked > 0) {
    alerts.push_back(fmt::format("- The API server did not check {}; the details say why.",
                                 countOf(static_cast<std::size_t>(unchecked), "object")));
  }
  return alerts.empty() ? "" : "\n" + fitOrSay(alerts, budget, "message");
}

/// An operator's upgrade makes the same change to dozens of fields. Those that affect no object share a line.
std::vector<std::string> findingLines(const std::vector<Finding>& findings) {
  std::vector<std::vector<const Finding*>> groups;
  std::map<std::tuple<Severity, std::string, std::string, std::string>, std::size_t> groupOf;
  for (const Finding* finding : byImportance(findings)) {
    const bool standsAlone =
        finding->path.empty() || finding->holds() || (finding->affected && finding->affected->count > 0);
    const std::tuple key(finding->severity, finding->version, finding->message, impactText(*finding));
    const std::size_t index =
        standsAlone ? groups.size() : groupOf.try_emplace(key, groups.size()).first->second;
    if (index == groups.size()) groups.emplace_back();
    groups[index].push_back(finding);
  }
  std::vector<std::string> lines;
  for (const auto& group : groups) {
    const Finding& first = *group.front();
    std::string line = first.severity == Severity::Breaking ? "- **Breaking:** " : "- ";
    if (group.size() == 1) {
      line += code(findingText(first));
    } else {
      std::vector<std::string> paths;
      paths.reserve(group.size());
      for (const Finding* finding : group) paths.push_back(code(finding->path));
      const std::size_t shown =
          hasRule(first, Rule::FieldAdded) || hasRule(first, Rule::FieldRemoved) ? kListedFields : 1;
      line += code(first.version + ": " + first.message) + " at " + listSome(paths, shown);
    }
    const std::string impact = impactText(first);
    const bool namesObjects = first.affected && first.affected->count > 0;
    lines.push_back(
        impact.empty() ? line : line + " — " + (namesObjects ? code(impact, kCommentBytes / 4) : impact));
  }
  return lines;
}

/// One object's collapsed section, before it is cut to size.
struct Details {
  std::string opening;
  std::vector<std::string> facts;
  std::vector<std::string> diff;

  explicit Details(const ObjectReport& object)
      : opening("\n<details><summary>" + htmlCode(shortKind(object)) + "</summary>\n\n") {
    if (!object.source.empty()) facts.push_back("- File: " + code(object.source));
    if (object.state == State::Ready && !object.message.empty()) facts.push_back("- " + code(object.message));
    for (const std::string& step : object.steps) facts.push_back("- Step: " + code(step));
    if (!object.unchecked.empty()) facts.push_back("- Not checked by the server: " + code(object.unchecked));
    for (const std::string& line : findingLines(object.findings)) facts.push_back(line);
    for (const std::string& line : diffWithVersionsApart(object))
      diff.push_back(abbreviate(line, kLongestLine));
    // The first lines of a long new file say nothing, and the pull request shows all of it.
    if (object.before.empty() && diff.size() > kLongestNewObject) {
      facts.push_back(fmt::format("- New, and too long to show here: {} lines.", diff.size() - 1));
      diff.clear();
    }
  }

  [[nodiscard]] std::string render(std::size_t budget) const {
    constexpr std::string_view kClosing = "\n</details>\n";
    const std::string text =
        opening + fitOrSay(facts, budget - std::min(budget, opening.size() + kCutNoteBytes + kClosing.size()),
                           "finding");
    std::string fence = "```";
    for (const std::string& line : diff) fence = fenceAround(line, fence.size());
    const std::size_t used =
        text.size() + kClosing.size() + 2 * fence.size() + std::string_view("\ndiff\n\n").size();
    const auto [kept, cut] = fit(diff, budget - std::min(budget, used));
    const std::string block = kept.empty() ? "" : fmt::format("\n{0}diff\n{1}{0}\n", fence, kept);
    return text + block + cutNote(cut, "diff line") + std::string(kClosing);
  }
};

/// Short sections are shown whole, and the long ones share what is left.
std::string detailsOf(const std::vector<const ObjectReport*>& objects, std::size_t budget) {
  budget -= std::min(budget, kCutNoteBytes);
  const std::size_t shown = std::min(objects.size(), budget / kSmallestDetails);
  std::vector<Details> details;
  std::vector<std::pair<std::size_t, std::size_t>> bySize;
  bySize.reserve(shown);
  for (std::size_t index = 0; index < shown; ++index) {
    bySize.emplace_back(details.emplace_back(*objects[index]).render(budget).size(), index);
  }
  std::ranges::sort(bySize);
  std::vector<std::string> sections(shown);
  std::size_t left = shown;
  std::size_t omitted = objects.size() - shown;
  for (const auto& [size, index] : bySize) {
    const std::size_t share = budget / left--;
    std::string section = details[index].render(share);
    if (section.size() > share) {
      ++omitted;
      continue;
    }
    budget -= section.size();
    sections[index] = std::move(section);
  }
  return join(sections, "") + cutNote(omitted, "object");
}

}  // namespace

std::string asMarkdown(const Report& report, std::size_t budget) {
  std::vector<const ObjectReport*> objects;
  for (const ObjectReport& object : report.objects) {
    if (showsStates(report.kind) || report.kind == Report::Kind::Audit || isWorthShowing(object))
      objects.push_back(&object);
  }
  // If something is cut, it must not be what needs attention.
  std::ranges::stable_sort(objects, {}, [](const ObjectReport* object) {
    const bool breaking = std::ranges::any_of(
        object->findings, [](const Finding& finding) { return finding.severity == Severity::Breaking; });
    return std::tuple(object->state != State::Failed, object->state != State::Held,
                      object->action != Action::Deleted, !breaking);
  });
  std::string comment =
      fmt::format("### {}\n\n{}{}{}.\n", verdictOf(report), tally(report),
                  report.revision.empty() ? "" : " at " + code(report.revision.substr(0, kShortCommit)),
                  report.cluster.empty() ? "" : " on " + code(report.cluster));
  comment += alertsOf(report, objects, budget / 5);
  const auto rest = [&] { return budget - std::min(budget, comment.size()); };
  if (report.kind == Report::Kind::Audit) return comment + auditOf(report, rest());
  comment += tableOf(objects, report.kind, budget / 5);
  if (showsStates(report.kind))
    std::erase_if(objects, [](const ObjectReport* object) { return object->findings.empty(); });
  return comment + detailsOf(objects, rest());
}

}  // namespace crdsync::report
