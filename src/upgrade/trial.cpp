#include "upgrade/trial.h"

#include <span>

namespace crdsync::upgrade {
namespace {

// All annotations of an object share 256 KiB.
constexpr std::size_t kKeptFindings = 20;

}  // namespace

std::optional<Trial> Trial::before(const Step& step) {
  const auto& next = step.target.manifest->crd;
  if (!step.writes || !step.liveCrd || !next || !next->convertsByWebhook) return std::nullopt;
  Trial trial = parse(step.live->trial).value_or(Trial());
  if (step.liveCrd->find(trial.from) == nullptr) trial = {.from = step.liveCrd->storageVersion()};
  if (trial.from == next->storageVersion()) return std::nullopt;
  return trial;
}

std::optional<Trial> Trial::parse(const std::string& text) {
  const Json stored = Json::parse(text, nullptr, false);
  if (!stored.is_object() || at(stored, "format") != 1) return std::nullopt;
  Trial trial{.from = stringAt(stored, "from"),
              .inputs = stringAt(stored, "inputs"),
              .reads = stringAt(stored, "reads")};
  for (const Json& entry : at(stored, "lost")) {
    const Json& count = at(entry, "count");
    const std::vector<std::string> objects = stringsOf(at(entry, "objects"));
    if (!count.is_number_unsigned() || objects.empty()) return std::nullopt;
    trial.lost.push_back({std::string(nameOf(Rule::LostInConversion)), Severity::Breaking, trial.from,
                          stringAt(entry, "path"), stringAt(entry, "message"), Impact::Harmful,
                          Affected{count.get<std::size_t>(), objects}});
  }
  return trial;
}

std::string Trial::text() const {
  Json stored = {
      {"format", 1}, {"from", from}, {"inputs", inputs}, {"reads", reads}, {"lost", Json::array()}};
  for (const Finding& finding : std::span(lost).first(std::min(lost.size(), kKeptFindings))) {
    const Affected affected = finding.affected.value_or(Affected());
    stored["lost"].push_back({{"path", finding.path},
                              {"message", finding.message},
                              {"count", affected.count},
                              {"objects", affected.objects}});
  }
  return toJsonText(stored);
}

Json onTrial(Json proposed, const Json& live, const std::string& storage) {
  Json versions = at(live, "spec", "versions");
  for (const Json& version : at(proposed, "spec", "versions")) {
    const auto known = std::find_if(versions.begin(), versions.end(), [&](const Json& other) {
      return at(other, "name") == at(version, "name");
    });
    if (known == versions.end()) {
      versions.push_back(version);
    } else if (isTrueAt(version, "storage") && stringAt(version, "name") == storage) {
      *known = version;
    }
  }
  for (Json& version : versions) version["storage"] = stringAt(version, "name") == storage;
  proposed["spec"]["versions"] = std::move(versions);
  return proposed;
}

}  // namespace crdsync::upgrade
