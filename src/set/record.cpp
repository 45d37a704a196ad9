#include "set/record.h"

#include <fmt/format.h>

#include <charconv>
#include <utility>

#include "core/encoding.h"
#include "core/errors.h"
#include "core/finding_json.h"
#include "core/input_limits.h"
#include "core/keys.h"
#include "core/text.h"
#include "set/desired.h"

namespace crdsync {
namespace {

constexpr const char* kWholeFormat = "1";
constexpr const char* kPartedFormat = "2";
constexpr const char* kObjectsKey = "objects.jsonl.gz";
constexpr const char* kServedKey = "served.json.gz";
constexpr std::string_view kRanFlag = "ran=";
constexpr std::string_view kFromFlag = "from=";
constexpr std::size_t kRememberedSources = 5;
constexpr std::size_t kReadableProblems = 50;
constexpr std::size_t kProblemBytes = 2000;
constexpr std::size_t kFindingsBytes = 6000;  // Of one problem.
constexpr std::size_t kRememberedRevisions = 100;
// The server allows the values of a ConfigMap 1 MiB in all.
constexpr std::size_t kConfigMapBytes = limits::kMiB;
constexpr std::size_t kMostParts = limits::kRecordBytes / kConfigMapBytes;

/// The text as it will be read back: short, and valid UTF-8.
std::string storable(std::string_view text) {
  return abridge(asValidUtf8(abridge(text, kProblemBytes)), kProblemBytes);
}

using CrdStage = Record::CrdProgress::Stage;

constexpr std::string_view kManyBlocked = ":*";
constexpr char kUnderWay = '~';
constexpr std::size_t kMarkDigits = 8;

std::string commitOf(const std::string& recentRevision) {
  return recentRevision.substr(0, recentRevision.find(':'));
}

std::string shortHashOf(const std::string& text) { return sha256Hex(text).substr(0, kMarkDigits); }

std::string markOf(const ObjectId& crd) { return ":" + shortHashOf(crd.name); }

std::string underWayMarkOf(const Record::CrdProgress& progress) {
  return kUnderWay + digestOfChange(*progress.manifest).substr(0, kMarkDigits);
}

/// What was under way at an earlier commit has come as far as the same change has now. If the source no
/// longer asks for that change, it never arrives.
void settleMarks(std::string& recentRevision, const Record::CrdsProgress& crds) {
  if (recentRevision.find(kUnderWay) == std::string::npos) return;
  std::map<std::string, CrdStage> stages;
  for (const auto& [crd, progress] : crds) {
    if (progress.manifest && recentRevision.find(markOf(crd) + kUnderWay) != std::string::npos)
      stages[markOf(crd) + underWayMarkOf(progress)] = progress.stage;
  }
  const std::vector<std::string> parts = split(recentRevision, ':');
  recentRevision = parts.front();
  for (std::size_t index = 1; index < parts.size(); ++index) {
    const std::string mark = ":" + parts[index];
    const CrdStage stage = stages.contains(mark) ? stages.at(mark) : CrdStage::Blocked;
    if (stage == CrdStage::UnderWay) recentRevision += mark;
    if (stage == CrdStage::Blocked) recentRevision += mark.substr(0, mark.find(kUnderWay));
  }
}

/// 0 if it is no number.
std::size_t countIn(std::string_view text) {
  std::size_t count = 0;
  std::from_chars(text.begin(), text.end(), count);
  return count;
}

std::string bytesAt(const Json& configMap, const char* key) {
  return fromBase64(stringAt(configMap, "binaryData", key)).value_or("");
}

std::string objectLinesOf(const Json& configMap, const Record::Parts& parts) {
  if (stringAt(configMap, "data", "format") != kPartedFormat)
    return gunzip(bytesAt(configMap, kObjectsKey), limits::kRecordBytes);
  const std::string packed = join(parts, "");
  if (sha256Hex(packed) != Record::partsNamedBy(configMap).digest)
    throw Error("one of its ConfigMaps is missing or changed");
  return gunzip(packed, limits::kRecordBytes);
}

/// One JSON array a line, so that neither side needs the whole list as a tree.
std::string encodeObjects(const Record& record) {
  std::string lines;
  for (const auto& [id, entry] : record.objects) {
    std::string flags = entry.listed ? "" : "left ";
    if (entry.neverPrune) flags += "never ";
    if (!entry.otherSource.empty()) flags.append(kFromFlag).append(entry.otherSource).append(" ");
    if (!entry.ranAs.empty()) flags.append(kRanFlag).append(entry.ranAs);
    lines +=
        toJsonText(Json::array({id.group, entry.version, id.kind, id.ns, id.name, entry.file, trim(flags)})) +
        "\n";
  }
  return lines;
}

void decodeObjects(const std::string& lines, Record& record) {
  constexpr std::size_t kColumns = 7;
  for (std::size_t start = lines.find_first_not_of('\n'); start != std::string::npos;) {
    const std::string_view line = std::string_view(lines).substr(start, lines.find('\n', start) - start);
    start = lines.find_first_not_of('\n', start + line.size());
    if (line.size() > kConfigMapBytes) throw Error("an entry is too long");
    if (record.objects.size() == limits::kRecordEntries) throw Error("it has too many entries");
    const std::vector<std::string> row = stringsOf(parseJson(line));
    if (row.size() != kColumns) throw Error("an entry is malformed");
    const std::vector<std::string> flags = split(row[6], ' ');
    const auto valueOf = [&](std::string_view prefix) {
      const auto flag =
          std::ranges::find_if(flags, [&](const std::string& one) { return one.starts_with(prefix); });
      return flag == flags.end() ? "" : flag->substr(prefix.size());
    };
    record.objects[{row[0], row[2], row[3], row[4]}] = {row[1],
                                                        row[5],
                                                        !contains(flags, "left"),
                                                        contains(flags, "never"),
                                                        valueOf(kRanFlag),
                                                        valueOf(kFromFlag)};
  }
}

Json encodeProblems(const Record& record) {
  Json problems = Json::array();
  for (const auto& [id, problem] : record.problems) {
    problems.push_back({{"group", id.group},
                        {"version", problem.version},
                        {"kind", id.kind},
                        {"namespace", id.ns},
                        {"name", id.name},
                        {"file", problem.file},
                        {"state", toString(problem.state)},
                        {"message", problem.message}});
    if (!problem.since.empty()) problems.back()["since"] = problem.since;
    if (problem.awaitsWebhook) problems.back()["awaitsWebhook"] = true;
    if (!problem.findings.empty()) problems.back()["findings"] = problem.findings;
  }
  return problems;
}

void decodeProblems(const Json& problems, Record& record) {
  for (const Json& item : problems) {
    const ObjectId id{stringAt(item, "group"), stringAt(item, "kind"), stringAt(item, "namespace"),
                      stringAt(item, "name")};
    record.problems[id] = {
        stringAt(item, "version"), stringAt(item, "file"),  stateNamed(stringAt(item, "state")),
        stringAt(item, "message"), stringAt(item, "since"), isTrueAt(item, "awaitsWebhook"),
        at(item, "findings")};
  }
}

}  // namespace

State stateNamed(std::string_view name) {
  for (const State state : {State::Ready, State::Held, State::Failed}) {
    if (toString(state) == name) return state;
  }
  return State::Pending;
}

void Record::setSource(const std::string& description) {
  if (source == description) return;
  const std::string earlier = shortHashOf(std::exchange(source, description));
  for (auto& [id, entry] : objects) {
    if (id.isCrd() && entry.otherSource.empty()) entry.otherSource = earlier;
  }
}

bool Record::cameFrom(const Entry& crd, const std::string& description) const {
  return crd.otherSource.empty() ? source == description : crd.otherSource == shortHashOf(description);
}

void Record::markServed(Served latest) {
  std::erase_if(served, [&](const Served& other) { return other.source == latest.source; });
  served.push_back(std::move(latest));
  if (served.size() > kRememberedSources) served.erase(served.begin());
}

void Record::setError(std::string_view text) { error = storable(text); }

void Record::addProblem(const ObjectId& id, Problem problem, const std::vector<Finding>& findings) {
  if (problems.size() == kReadableProblems) return;
  problem.message = storable(problem.message);
  std::size_t bytes = 0;
  for (const Finding& finding : findings) {
    if (!finding.holds()) continue;
    const std::string text = toJsonText(findingAsJson(finding), 1);
    bytes += text.size();
    if (bytes > kFindingsBytes) break;
    problem.findings.push_back(parseJson(text));
  }
  problems[id] = std::move(problem);
}

void Record::markPassed(const std::string& commit, const CrdsProgress& crds) {
  if (commit.empty()) return;
  if (!recentRevisions.empty() && commitOf(recentRevisions.back()) == commit) recentRevisions.pop_back();
  for (std::string& earlier : recentRevisions) settleMarks(earlier, crds);
  std::vector<std::string> marks;
  for (const auto& [crd, progress] : crds) {
    if (progress.stage == CrdStage::Blocked) marks.push_back(markOf(crd));
    if (progress.stage == CrdStage::UnderWay) marks.push_back(markOf(crd) + underWayMarkOf(progress));
  }
  recentRevisions.push_back(commit +
                            (marks.size() > kReadableProblems ? std::string(kManyBlocked) : join(marks, "")));
  if (recentRevisions.size() > kRememberedRevisions) recentRevisions.erase(recentRevisions.begin());
}

Record::Progress Record::progressOf(const ObjectId& crd, std::string_view commit) const {
  // A commit may be abbreviated, but the chart version 1.2.3 is not 1.2.30.
  const bool isVersion = commit.find('.') != std::string_view::npos;
  const auto isWanted = [&](const std::string& entry) {
    return isVersion ? commitOf(entry) == commit : commitOf(entry).starts_with(commit);
  };
  const auto wanted = std::find_if(recentRevisions.rbegin(), recentRevisions.rend(), isWanted);
  if (wanted == recentRevisions.rend()) return Progress::NotYet;
  if (wanted->find(markOf(crd)) == std::string::npos && !wanted->ends_with(kManyBlocked))
    return objects.contains(crd) && objects.at(crd).listed ? Progress::Applied : Progress::NotYet;
  const bool underWay = wanted->find(markOf(crd) + kUnderWay) != std::string::npos;
  if (wanted != recentRevisions.rbegin() && !underWay) return Progress::PassedOver;
  return problems.contains(crd) ? Progress::Blocked : Progress::NotYet;
}

Record::Stored Record::store(const SetId& set, const PartsIndex& current) const {
  Json servedJson = Json::array();
  for (const Served& entry : served) servedJson.push_back({{"source", entry.source}, {"crds", entry.crds}});
  const std::string packedServed = gzip(toJsonText(servedJson));
  Stored stored;
  stored.configMap = {
      {"apiVersion", "v1"},
      {"kind", "ConfigMap"},
      {"metadata",
       {{"name", set.objectName()}, {"namespace", set.ns}, {"labels", {{keys::kRecord, set.name}}}}},
      {"data",
       {{"format", kWholeFormat},
        {"source", source},
        {"attemptedRevision", attemptedRevision},
        {"enforcedRevision", enforcedRevision},
        {"appliedRevision", appliedRevision},
        {"recentRevisions", join(recentRevisions, " ")},
        {"error", error},
        {"problems", toJsonText(encodeProblems(*this), 1)},
        {"settledSize", std::to_string(settledSize)},
        {"settledSource", settledSource}}},
      {"binaryData", {{kServedKey, toBase64(packedServed)}}}};
  Json& data = stored.configMap["data"];
  const std::string packed = gzip(encodeObjects(*this));
  std::size_t size = packed.size() + packedServed.size();
  for (const Json& value : data) size += asString(value).size();
  if (size <= kConfigMapBytes) {
    stored.configMap["binaryData"][kObjectsKey] = toBase64(packed);
    return stored;
  }

  PartsIndex index = current;
  if (const std::string digest = sha256Hex(packed); digest != current.digest) {
    for (std::size_t start = 0; start < packed.size(); start += kConfigMapBytes)
      stored.parts.push_back(packed.substr(start, kConfigMapBytes));
    index = {current.slot == "a" ? "b" : "a", stored.parts.size(), digest};
  }
  data.update({{"format", kPartedFormat},
               {"partsSlot", index.slot},
               {"partsCount", std::to_string(index.count)},
               {"partsDigest", index.digest}});
  return stored;
}

Record::PartsIndex Record::partsNamedBy(const Json& configMap) {
  const Json& data = at(configMap, "data");
  if (stringAt(data, "format") != kPartedFormat) return {};
  return {stringAt(data, "partsSlot"), std::min(countIn(stringAt(data, "partsCount")), kMostParts),
          stringAt(data, "partsDigest")};
}

Record Record::fromConfigMap(const Json& configMap, const Parts& parts) {
  const Json& data = at(configMap, "data");
  const std::string& format = stringAt(data, "format");
  if (format.empty() && !at(configMap, "metadata", "labels").contains(keys::kRecord))
    throw Error("that ConfigMap is not a record of crdsync");
  if (format.empty()) throw DamagedRecord("it is damaged (it names no format)");
  if (format != kWholeFormat && format != kPartedFormat)
    throw Error(fmt::format("it is in format {}, which needs a later crdsync release", format));
  Record record{.source = stringAt(data, "source"),
                .attemptedRevision = stringAt(data, "attemptedRevision"),
                .enforcedRevision = stringAt(data, "enforcedRevision"),
                .appliedRevision = stringAt(data, "appliedRevision"),
                .recentRevisions = split(stringAt(data, "recentRevisions"), ' '),
                .error = stringAt(data, "error"),
                .settledSource = stringAt(data, "settledSource")};
  try {
    decodeObjects(objectLinesOf(configMap, parts), record);
    decodeProblems(parseJson(stringAt(data, "problems")), record);
    for (const Json& entry : parseJson(gunzip(bytesAt(configMap, kServedKey), limits::kReplyBytes))) {
      Served& source = record.served.emplace_back(Served{.source = stringAt(entry, "source")});
      for (const auto& [name, versions] : at(entry, "crds").items()) source.crds[name] = stringsOf(versions);
    }
    const Json size = parseJson(stringAt(data, "settledSize"));
    if (!size.is_number_unsigned()) throw Error("settledSize is not a number");
    record.settledSize = size.get<std::size_t>();
  } catch (const Error& error) {
    throw DamagedRecord(fmt::format("it is damaged ({})", error.what()));
  }
  return record;
}

void Record::salvage(const Json& configMap, const Parts& parts) {
  Record found;
  try {
    decodeObjects(objectLinesOf(configMap, parts), found);
  } catch (const Error&) {
    return;
  }
  objects = std::move(found.objects);
  settledSource = stringAt(configMap, "data", "settledSource");
  settledSize = countIn(stringAt(configMap, "data", "settledSize"));
}

}  // namespace crdsync
