#include <fmt/format.h>

#include "backup/store.h"
#include "core/backoff.h"
#include "core/encoding.h"
#include "core/keys.h"

namespace crdsync::backup {
namespace {

class SecretStore : public Store {
 public:
  explicit SecretStore(Context context) : context_(std::move(context)) {}

  bool has(const Piece& piece, std::string_view bytes) override {
    return !creates([&] { context_.reader.dryCreate(path(), secretOf(piece, bytes), context_.stop); });
  }

  bool add(kube::Writer& writer, const Piece& piece, std::string_view bytes) override {
    return creates([&] { writer.create(path(), secretOf(piece, bytes), context_.stop); });
  }

  std::map<std::string, std::vector<std::string>> pieces(const std::string& backup) override {
    std::map<std::string, std::vector<std::string>> found;
    const auto onPage = [&](const Json& secrets) {
      for (const Json& secret : secrets) {
        const std::string& owner = stringAt(secret, "metadata", "labels", keys::kBackup);
        const std::string& name = stringAt(secret, "metadata", "name");
        if (const std::string prefix = secretName({owner, ""}); name.starts_with(prefix))
          found[owner].push_back(name.substr(prefix.size()));
      }
    };
    const std::string selector = keys::kBackup + (backup.empty() ? "" : "=" + backup);
    retryTransient(context_.clock, context_.stop, [&] {
      found.clear();
      context_.reader.list(path(), {selector, kube::View::Metadata}, onPage, context_.stop);
    });
    return found;
  }

  std::string read(const Piece& piece) override {
    Json secret;
    retryTransient(context_.clock, context_.stop,
                   [&] { secret = context_.reader.fetch(path(secretName(piece)), context_.stop); });
    return fromBase64(stringAt(secret, "data", kKey)).value_or("");
  }

  void remove(kube::Writer& writer, const Piece& piece) override {
    retryTransient(context_.clock, context_.stop,
                   [&] { writer.remove(path(secretName(piece)), Json::object(), context_.stop); });
  }

  [[nodiscard]] std::string flag() const override { return "-n " + context_.policy.set.ns; }

 private:
  static constexpr const char* kKey = "content";

  static std::string secretName(const Piece& piece) {
    return fmt::format("crdsync-backup.{}.{}", piece.backup, piece.name);
  }

  // Without the set's labels, which would make it a thing to watch and to prune.
  static Json secretOf(const Piece& piece, std::string_view bytes) {
    return {{"apiVersion", "v1"},
            {"kind", "Secret"},
            {"metadata", {{"name", secretName(piece)}, {"labels", {{keys::kBackup, piece.backup}}}}},
            {"type", keys::kBackup},
            {"immutable", true},
            {"data", {{kKey, toBase64(bytes)}}}};
  }

  static bool creates(const std::function<void()>& request) {
    try {
      request();
      return true;
    } catch (const kube::ApiError& error) {
      // A quota that is being counted answers 409 as well.
      if (error.code() != 409 || !error.mentions("already exists")) throw;
      return false;
    }
  }

  [[nodiscard]] std::string path(const std::string& name = {}) const {
    return kube::Resource::core("secrets").path(context_.policy.set.ns, name);
  }

  Context context_;
};

}  // namespace

std::unique_ptr<Store> secretStore(const Context& context) { return std::make_unique<SecretStore>(context); }

}  // namespace crdsync::backup
