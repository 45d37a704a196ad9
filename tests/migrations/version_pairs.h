#pragma once

#include <sstream>

#include "support/change_test.h"
#include "support/webhook_server.h"

namespace crdsync::test {

/// A webhook converts between three versions, and treats one ordered pair of them in its own way.
class VersionPairs : public ChangeTest {
 protected:
  /// In "1* 2 3-", v1 is the storage version and v3 is not served.
  [[nodiscard]] Json crdOf(const std::string& versions, const std::string& converter) const {
    std::vector<Json> all;
    std::istringstream words(versions);
    for (std::string word; words >> word;) {
      const std::string name = "v" + word.substr(0, 1);
      all.push_back(versionOf(name, contains(word, '*'), properties.at(name)));
      all.back()["served"] = !contains(word, '-');
    }
    return webhook.converting(crdWith(all), converter);
  }
  void start(const Json& crd) {
    install({crd});
    create(blue);
  }
  /// Goes from one CRD to the next as another tool would. The object is stored under the first.
  void startAfter(const std::vector<std::string>& history, const std::string& converter) {
    start(crdOf(history.front(), converter));
    for (const std::string& versions : history)
      patch(widgetCrd(), {{"spec", crdOf(versions, converter)["spec"]}});
  }
  void expectHeldUntouched(const Json& crd, const std::string& path = ".spec.color") {
    const Json generation = live(crd)["metadata"]["generation"];
    EXPECT_THAT(holding(applying({crd})), testing::Contains("lost-in-conversion " + path))
        << crd["spec"]["conversion"]["webhook"]["clientConfig"]["url"];
    EXPECT_EQ(live(crd)["metadata"]["generation"], generation);
  }
  void expectApplied(const Json& crd) {
    EXPECT_THAT(applying({crd}), exitsWith(0));
    EXPECT_EQ(live(crd)["spec"]["versions"], crd["spec"]["versions"]);
    EXPECT_EQ(stored()["spec"], blue["spec"]);
  }

  WebhookServer webhook{plane};
  Json properties = {{"v1", defaultProperties()}, {"v2", defaultProperties()}, {"v3", defaultProperties()}};
};

}  // namespace crdsync::test
