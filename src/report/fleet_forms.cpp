#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/text.h"
#include "report/forms.h"
#include "report/markdown.h"
#include "report/phrases.h"

namespace crdsync::report {
namespace {

// Less would not hold one finding.
constexpr std::size_t kSmallestSection = 6'000;

/// Clusters with the same result.
struct Fold {
  Report report;  ///< It names no cluster.
  std::vector<std::string> clusters;
};

/// Those that fare worst come first.
std::vector<Fold> foldsOf(const FleetReport& fleet) {
  std::vector<Fold> folds;
  std::map<std::string, std::size_t> indexes;
  for (Report report : fleet.clusters) {
    std::string cluster = std::exchange(report.cluster, {});
    std::string content = asJson(report);
    for (const ObjectReport& object : report.objects) content += object.before + object.after;
    const auto [entry, isNew] = indexes.try_emplace(std::move(content), folds.size());
    if (isNew) folds.push_back({std::move(report)});
    folds[entry->second].clusters.push_back(std::move(cluster));
  }
  std::ranges::stable_sort(folds, std::greater(), [](const Fold& fold) { return fold.report.verdict(); });
  return folds;
}

std::string summaryOf(const Report& report) {
  return report.objects.empty() && !report.errors.empty() ? report.errors.front() : tally(report);
}

std::string_view markOf(Verdict verdict) {
  if (verdict == Verdict::Error) return "❌";
  if (verdict == Verdict::Held) return "⛔";
  return verdict == Verdict::Warning ? "⚠️" : "✅";
}

}  // namespace

std::string asText(const FleetReport& fleet, bool colored) {
  std::string rows;
  std::string sections;
  for (const Fold& fold : foldsOf(fleet)) {
    const std::string clusters = escapeUnprintable(join(fold.clusters, ", "));
    rows += fmt::format("{:<11}{}: {}\n", toString(fold.report.verdict()), clusters,
                        escapeUnprintable(summaryOf(fold.report)));
    if (fold.report.verdict() != Verdict::Unchanged && !fold.report.objects.empty())
      sections += fmt::format("\n== {}\n{}", clusters, asText(fold.report, colored));
  }
  return rows + sections;
}

std::string asMarkdown(const FleetReport& fleet) {
  std::vector<Fold> folds = foldsOf(fleet);
  std::vector<std::string> rows;
  for (const Fold& fold : folds) {
    std::vector<std::string> names(fold.clusters.size());
    std::ranges::transform(fold.clusters, names.begin(), cellCode);
    rows.push_back(fmt::format("| {} {} | {} | {} |", markOf(fold.report.verdict()),
                               toString(fold.report.verdict()), join(names, ", "),
                               cellCode(summaryOf(fold.report))));
  }
  std::string comment =
      fmt::format("### {} crdsync: {} (the worst of {})\n\n| | Clusters | Result |\n| --- | --- | --- |\n{}",
                  markOf(fleet.verdict()), toString(fleet.verdict()),
                  countOf(fleet.clusters.size(), "cluster"), fitOrSay(rows, kCommentBytes / 4, "row"));
  std::erase_if(folds, [](const Fold& fold) {
    return fold.report.verdict() == Verdict::Unchanged || fold.report.objects.empty();
  });
  const auto room = [&] { return kCommentBytes - kCutNoteBytes - comment.size(); };
  const std::size_t shown = std::min(folds.size(), room() / kSmallestSection);
  for (std::size_t index = 0; index < shown; ++index) {
    folds[index].report.cluster = join(folds[index].clusters, ", ");
    comment += "\n#" + asMarkdown(folds[index].report, room() / (shown - index) - 2);
  }
  return comment + cutNote(folds.size() - shown, "result");
}

}  // namespace crdsync::report
