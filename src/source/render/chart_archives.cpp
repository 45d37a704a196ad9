#include "source/render/chart_archives.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <string_view>
#include <utility>

#include "core/encoding.h"
#include "core/text.h"
#include "manifest/documents.h"

namespace crdsync::source {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kOci = "oci://";

fs::path usersRepositoriesFile() {
  if (std::string file = environmentVariable("HELM_REPOSITORY_CONFIG"); !file.empty()) return file;
  if (const fs::path home = environmentVariable("HELM_CONFIG_HOME"); !home.empty())
    return home / "repositories.yaml";
  const fs::path config = environmentVariable("XDG_CONFIG_HOME");
  return (config.empty() ? fs::path(environmentVariable("HOME")) / ".config" : config) /
         "helm/repositories.yaml";
}

std::string withoutLastSlash(std::string url) {
  if (url.ends_with('/')) url.pop_back();
  return url;
}

/// What `helm repo add` has stored for it, credentials included.
Json repositoryEntry(const std::string& repository) {
  const std::string alias = repository.starts_with('@')        ? repository.substr(1)
                            : repository.starts_with("alias:") ? repository.substr(6)
                                                               : "";
  const fs::path file = usersRepositoriesFile();
  std::error_code reportedByRead;
  if (status(file, reportedByRead).type() != fs::file_type::not_found) {
    const Json known = manifest::readDocument(readFile(file), file);
    for (const Json& entry : elementsOf(at(known, "repositories"))) {
      if (alias.empty() ? withoutLastSlash(stringAt(entry, "url")) == withoutLastSlash(repository)
                        : stringAt(entry, "name") == alias)
        return entry;
    }
  }
  if (!alias.empty())
    throw RemoteError(fmt::format("Helm knows no repository \"{}\"; give its URL instead", alias),
                      Retry::Later);
  return {{"url", repository}};
}

[[noreturn]] void throwFetchFailure(const ChartAddress& address, const std::string& complaint) {
  static const RE2 passing(
      R"(connection refused|connection reset|no such host|unreachable|[Tt]imeout|timed out|\bEOF\b|no space left|(: |code )(429|5\d\d)\b)");
  static const RE2 refused(R"((: |code )40[13]\b|[Uu]nauthorized|credential)");
  const std::string message = fmt::format("can't fetch the chart {}: {}", address.text(), complaint);
  if (RE2::PartialMatch(complaint, passing)) throw RemoteError(message, Retry::Soon);
  if (!RE2::PartialMatch(complaint, refused)) throw RemoteError(message, Retry::Later);
  throw LoginRefused(message + (address.repository.starts_with(kOci)
                                    ? "; log in with `helm registry login`"
                                    : "; store its password with `helm repo add`"));
}

}  // namespace

ChartAddress ChartAddress::parse(const std::string& ref, const std::string& version) {
  ChartAddress address{.version = version};
  if (!RE2::FullMatch(ref, "((?:oci|https?)://.+)/([^/]+)", &address.repository, &address.name))
    throw Error(
        "--chart takes oci://HOST/PATH, or a chart repository's URL with /NAME added. A folder goes with -f");
  return address;
}

bool ChartAddress::isPinned() const { return RE2::FullMatch(version, R"(v?\d+\.\d+\.\d+([-+][-+.\w]+)?)"); }

std::string ChartAddress::text() const {
  return trim(withoutLastSlash(withoutCredentials(repository)) + "/" + name + " " + version);
}

std::string ChartArchives::introduce(const ChartAddress& address, std::vector<std::string>& secrets,
                                     const std::stop_token& stop) {
  Json entry = address.repository.starts_with(kOci) ? Json{{"url", address.repository}}
                                                    : repositoryEntry(address.repository);
  const std::string url = stringAt(entry, "url");
  if (url.starts_with(kOci)) return withoutLastSlash(url) + "/" + address.name;
  if (!RE2::PartialMatch(url, "^https?://"))
    throw Error(address.text() + ": a chart comes only from https://, http:// or oci://");
  secrets.push_back(stringAt(entry, "password"));
  // An index may point to archives on any other host.
  entry.update({{"name", "source"}, {"pass_credentials_all", false}});
  writeFile(helm_.repositoriesFile(), toJsonText({{"repositories", Json::array({entry})}}));
  const ProcessResult update = helm_.run({"repo", "update"}, stop);
  // Some releases of Helm exit with 0 all the same.
  if (update.exitCode != 0 || update.out.find("...Unable") != std::string::npos)
    throwFetchFailure(address, complaintOf(update, secrets));
  return "source/" + address.name;
}

ChartArchive ChartArchives::fetch(const ChartAddress& address, const std::stop_token& stop) {
  if (!RE2::FullMatch(address.name, R"(\w[-.\w]*)"))
    throw Error(address.text() + ": that is not the name of a chart");
  const std::string key = sha256Hex(toJsonText({address.repository, address.name, address.version}));
  used_.insert(unused_.extract(key));
  if (address.isPinned() && used_.contains(key)) return used_.at(key);

  std::vector<std::string> secrets;
  const std::string chart = introduce(address, secrets, stop);
  const TemporaryFolder download(helm_.folder());
  const ProcessResult pull =
      helm_.run({"pull", chart, "--version=" + address.version, "--destination", download.path()}, stop);
  if (pull.exitCode != 0 || is_empty(download.path())) throwFetchFailure(address, complaintOf(pull, secrets));
  ChartArchive archive{helm_.folder() / (key + ".tgz")};
  rename(fs::directory_iterator(download.path())->path(), archive.file);
  const ProcessResult shown = helm_.run({"show", "chart", archive.file}, stop);
  if (shown.exitCode != 0) throwFetchFailure(address, complaintOf(shown, secrets));
  archive.version = stringAt(manifest::readDocument(shown.out, address.text()), "version");
  return used_[key] = archive;
}

void ChartArchives::forgetUnused() {
  for (const auto& [key, archive] : std::exchange(unused_, std::exchange(used_, {}))) remove(archive.file);
}

}  // namespace crdsync::source
