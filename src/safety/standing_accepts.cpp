#include "safety/standing_accepts.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/encoding.h"
#include "core/keys.h"
#include "core/text.h"
#include "safety/accepts.h"
#include "ssa/ownership.h"

namespace crdsync::safety {

std::vector<std::string> acceptsAnnotatedOn(const Json& crd) {
  std::vector<std::string> entries;
  for (const std::string& item : split(stringAt(crd, "metadata", "annotations", keys::kAccept), ',')) {
    if (!trim(item).empty()) entries.push_back(trim(item));
  }
  return entries;
}

std::string changeOfObjects(const Targets& source, const std::string& group, const std::string& kind) {
  constexpr std::size_t kDigits = 16;
  const ObjectId first{group, kind};
  const Target* crd = source.crdOf(first);
  std::string digests = crd != nullptr ? crd->manifest->digest : "";
  for (auto entry = source.objects.lower_bound(first);
       entry != source.objects.end() && entry->first.group == group && entry->first.kind == kind; ++entry)
    digests = sha256(digests + entry->second.manifest->digest);
  return "objects:" + sha256Hex(digests).substr(0, kDigits);
}

std::set<std::string> acceptedKeys(const std::vector<Finding>& findings) {
  std::set<std::string> keys;
  for (const Finding& finding : findings) {
    if (finding.accepted) keys.insert(finding.acceptKey());
  }
  return keys;
}

StandingAccepts::StandingAccepts(const Policy& policy, const Json& liveCrd,
                                 const std::vector<std::string>& inManifest, const std::string& change)
    : crdName_(stringAt(liveCrd, "metadata", "name")), change_(change), knowsSettings_(policy.isAgent) {
  const UpgradeNotes notes = UpgradeNotes::of(liveCrd);
  for (const auto& [text, changes] : notes.spent) everSpent_.insert(text);
  const auto add = [&](const std::string& text, std::string_view key, Origin origin) {
    const auto spent = notes.spent.find(text);
    accepts_.push_back(
        {text, withoutRenewal(key), origin,
         origin != Origin::Command && spent != notes.spent.end() && !contains(spent->second, change)});
  };
  for (const std::string& flag : policy.options.accept) {
    if (flag.starts_with(crdName_ + ":"))
      add(flag, flag.substr(crdName_.size() + 1), policy.isAgent ? Origin::Settings : Origin::Command);
  }
  for (const std::string& text : inManifest) add(text, text, Origin::Manifest);
  for (const std::string& text : notes.carried) add(text, text, Origin::LiveCrd);
  // What we applied ourselves is an earlier manifest's word, which the present one replaces.
  const ssa::Ownership ownership = ssa::Ownership::of(at(liveCrd, "metadata", "managedFields"));
  if (at(ownership.ours, "f:metadata", "f:annotations").contains(std::string("f:") + keys::kAccept)) return;
  for (const std::string& text : acceptsAnnotatedOn(liveCrd)) add(text, text, Origin::LiveCrd);
}

bool StandingAccepts::covers(const std::string& key) const {
  return std::ranges::any_of(accepts_, [&](const Accept& one) { return one.key == key && !one.spent; });
}

void StandingAccepts::mark(std::vector<Finding>& findings) const {
  for (Finding& finding : findings)
    finding.accepted = finding.severity == Severity::Breaking && covers(finding.acceptKey());
}

std::string StandingAccepts::unspent(const std::string& text) const {
  std::string renewed = text;
  for (int round = 2; everSpent_.contains(renewed); ++round)
    renewed = fmt::format("{}@{}", withoutRenewal(text), round);
  return renewed;
}

std::string StandingAccepts::advice(const std::vector<Finding>& findings) const {
  std::string advice;
  std::set<std::string> advised;
  for (const Accept& accept : accepts_) {
    const auto needsIt = [&](const Finding& one) { return one.holds() && one.acceptKey() == accept.key; };
    if (!accept.spent || std::ranges::none_of(findings, needsIt) || !advised.insert(accept.key).second)
      continue;
    advice += fmt::format(
        ". An earlier change has spent {} in {}, and an accept covers only one change; to accept this one "
        "too, change it to {}",
        accept.text, accept.origin == Origin::Settings ? "the agent's settings" : keys::kAccept,
        unspent(accept.text));
  }
  return advice;
}

void StandingAccepts::spend(UpgradeNotes& notes, const std::set<std::string>& keys,
                            const std::vector<std::string>& changes) const {
  for (const Accept& accept : accepts_) {
    if (accept.origin != Origin::Command && !accept.spent && keys.contains(accept.key))
      notes.spent[accept.text] = changes;
  }
}

void StandingAccepts::carry(UpgradeNotes& notes) const {
  if (!contains(accepts_, Origin::Manifest, &Accept::origin)) return;
  for (const Accept& accept : accepts_) {
    if (accept.origin == Origin::LiveCrd && !contains(notes.carried, accept.text))
      notes.carried.push_back(accept.text);
  }
}

void StandingAccepts::finish(UpgradeNotes& notes) const {
  notes.carried.clear();
  std::erase_if(notes.spent, [&](const auto& entry) {
    const bool isSetting = entry.first.starts_with(crdName_ + ":");
    return (knowsSettings_ || !isSetting) && !contains(accepts_, entry.first, &Accept::text);
  });
  for (auto& [text, changes] : notes.spent) std::erase(changes, change_);
}

}  // namespace crdsync::safety
