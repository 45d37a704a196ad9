#pragma once

#include <string>
#include <variant>
#include <vector>

namespace crdsync {

/// Manifests that the caller already holds, as YAML or JSON.
struct MemoryFile {
  std::string name;  ///< Stands for the file in messages and in the crdsync.io/source annotation.
  std::string content;
};

struct MemorySource {
  std::vector<MemoryFile> files;
};

struct FileSource {
  std::vector<std::string> paths;    ///< Files, folders (read recursively), or "-" for standard input.
  std::vector<std::string> exclude;  ///< Globs of files to leave out.
};

/// All optional. Files are read again on each fetch, so they may rotate.
struct GitCredentials {
  std::string username;
  std::string tokenFile;
  std::string caFile;
  std::string sshKeyFile;
  std::string knownHostsFile;
};

struct GitSource {
  std::string url;   ///< https://, ssh://, user@host:path, or a local path.
  std::string ref;   ///< A branch, tag or commit. Empty means the remote's HEAD.
  std::string path;  ///< A folder or file in the repository. Empty means all of it.
  std::vector<std::string> exclude;
  GitCredentials credentials;
  std::string cacheDir;  ///< Where fetched objects are kept meanwhile. Empty means the temporary folder.
};

/// A packaged Helm chart, of which only the CRDs are taken. A chart in a folder is a FileSource or a
/// GitSource.
struct ChartSource {
  std::string ref;       ///< oci://HOST/PATH, or a chart repository's URL with /NAME added.
  std::string version;   ///< A version or a range. Empty means the latest.
  std::string cacheDir;  ///< Where archives are kept meanwhile. Empty means the temporary folder.
};

using Source = std::variant<MemorySource, FileSource, GitSource, ChartSource>;

}  // namespace crdsync
