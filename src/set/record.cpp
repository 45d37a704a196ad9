#include "set/record.h"

#include <fmt/format.h>

#include "core/encoding.h"
#include "core/errors.h"
#include "core/input_limits.h"
#include "core/keys.h"
#include "core/text.h"

namespace crdsync {
namespace {

constexpr const char* kFormat = "1";
constexpr const char* kObjectsKey = "objects.jsonl.gz";
constexpr const char* kServedKey = "served.json.gz";
constexpr std::size_t kRememberedSources = 5;
constexpr std::size_t kReadableProblems = 50;
constexpr std::size_t kProblemBytes = 2000;

/// The text as it will be read back: short, and valid UTF-8.
std::string storable(std::string_view text) {
  return abbreviate(asValidUtf8(abbreviate(text, kProblemBytes)), kProblemBytes);
}

std::string unpack(const Json& configMap, const char* key) {
  return gunzip(fromBase64(stringAt(configMap, "binaryData", key)).value_or(""), limits::kReplyBytes);
}

/// One JSON array a line, so that neither side needs the whole list as a tree.
std::string encodeObjects(const Record& record) {
  std::string lines;
  for (const auto& [id, entry] : record.objects) {
    std::string flags = entry.listed ? "" : "left ";
    if (entry.neverPrune) flags += "never";
    lines +=
        toJsonText(Json::array({id.group, entry.version, id.kind, id.ns, id.name, entry.file, trim(flags)})) +
        "\n";
  }
  return lines;
}

void decodeObjects(const std::string& lines, Record& record) {
  constexpr std::size_t kColumns = 7;
  for (const std::string& line : split(lines, '\n')) {
    if (line.empty()) continue;
    const std::vector<std::string> row = stringsOf(parseJson(line));
    if (row.size() != kColumns) throw Error("an entry is malformed");
    const std::vector<std::string> flags = split(row[6], ' ');
    record.objects[{row[0], row[2], row[3], row[4]}] = {row[1], row[5], !contains(flags, "left"),
                                                        contains(flags, "never")};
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
  }
  return problems;
}

void decodeProblems(const Json& problems, Record& record) {
  for (const Json& item : problems) {
    const ObjectId id{stringAt(item, "group"), stringAt(item, "kind"), stringAt(item, "namespace"),
                      stringAt(item, "name")};
    record.problems[id] = {stringAt(item, "version"), stringAt(item, "file"),
                           stateNamed(stringAt(item, "state")), stringAt(item, "message")};
  }
}

}  // namespace

State stateNamed(std::string_view name) {
  for (const State state : {State::Ready, State::Held, State::Failed}) {
    if (toString(state) == name) return state;
  }
  return State::Pending;
}

void Record::markServed(Served latest) {
  std::erase_if(served, [&](const Served& other) { return other.source == latest.source; });
  served.push_back(std::move(latest));
  if (served.size() > kRememberedSources) served.erase(served.begin());
}

void Record::setError(std::string_view text) { error = storable(text); }

void Record::addProblem(const ObjectId& id, Problem problem) {
  if (problems.size() == kReadableProblems) return;
  problem.message = storable(problem.message);
  problems[id] = std::move(problem);
}

Json Record::toConfigMap(const SetId& set) const {
  Json servedJson = Json::array();
  for (const Served& entry : served) servedJson.push_back({{"source", entry.source}, {"crds", entry.crds}});
  return {{"apiVersion", "v1"},
          {"kind", "ConfigMap"},
          {"metadata",
           {{"name", set.objectName()}, {"namespace", set.ns}, {"labels", {{keys::kRecord, set.name}}}}},
          {"data",
           {{"format", kFormat},
            {"source", source},
            {"attemptedRevision", attemptedRevision},
            {"enforcedRevision", enforcedRevision},
            {"appliedRevision", appliedRevision},
            {"error", error},
            {"problems", toJsonText(encodeProblems(*this), 1)},
            {"settledSize", std::to_string(settledSize)},
            {"settledSource", settledSource}}},
          {"binaryData",
           {{kObjectsKey, toBase64(gzip(encodeObjects(*this)))},
            {kServedKey, toBase64(gzip(toJsonText(servedJson)))}}}};
}

Record Record::fromConfigMap(const Json& configMap) {
  const Json& data = at(configMap, "data");
  const std::string& format = stringAt(data, "format");
  if (format.empty()) throw Error("that ConfigMap is not a record of crdsync");
  if (format != kFormat) throw Error(fmt::format("it is in format {}, which needs a later crdsync", format));
  Record record{.source = stringAt(data, "source"),
                .attemptedRevision = stringAt(data, "attemptedRevision"),
                .enforcedRevision = stringAt(data, "enforcedRevision"),
                .appliedRevision = stringAt(data, "appliedRevision"),
                .error = stringAt(data, "error"),
                .settledSource = stringAt(data, "settledSource")};
  try {
    decodeObjects(unpack(configMap, kObjectsKey), record);
    decodeProblems(parseJson(stringAt(data, "problems")), record);
    for (const Json& entry : parseJson(unpack(configMap, kServedKey))) {
      Served& source = record.served.emplace_back(Served{.source = stringAt(entry, "source")});
      for (const auto& [name, versions] : at(entry, "crds").items()) source.crds[name] = stringsOf(versions);
    }
    const Json size = parseJson(stringAt(data, "settledSize"));
    if (!size.is_number_unsigned()) throw Error("settledSize is no number");
    record.settledSize = size.get<std::size_t>();
  } catch (const Error& error) {
    throw Error(fmt::format("it is damaged ({}); delete it to start a new one", error.what()));
  }
  return record;
}

}  // namespace crdsync
