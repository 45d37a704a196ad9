#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "manifest/documents.h"

namespace crdsync::manifest {

/// Builds the documents of one file from a parser's events, and enforces the input limits meanwhile.
/// Throws LineError.
class TreeBuilder {
 public:
  TreeBuilder(const DocumentSink& sink, RepeatedKeys repeated) : sink_(sink), repeated_(repeated) {}

  /// The line of the events that follow.
  void setLine(std::size_t line) { line_ = line; }
  [[nodiscard]] bool expectsKey() const;

  /// `container` is an empty object or array.
  void open(Json container, std::string anchor = {});
  void close();
  /// A key or a value.
  void scalar(Json value, const std::string& anchor = {});
  /// YAML's "<<" in place of a key.
  void mergeKey();
  void alias(const std::string& anchor);

 private:
  struct Node {
    Json value;
    std::size_t bytes = 0;  ///< Roughly, in memory.
    std::size_t height = 0;
  };
  struct OpenNode {
    Node node;
    std::string anchor;
    std::optional<std::string> key;
    bool merging = false;
    std::set<std::string> mergedKeys;  ///< These may be set again.
  };

  void beginValue();
  void add(Node node, const std::string& anchor);
  void setKey(OpenNode& parent, Json key) const;
  void merge(OpenNode& parent, Json sources) const;
  Node copyOf(const Node& node);
  void checkDepth(std::size_t depth) const;

  const DocumentSink& sink_;
  RepeatedKeys repeated_;
  std::size_t line_ = 1;
  std::size_t values_ = 0;
  std::size_t copiedBytes_ = 0;
  Document document_;
  std::vector<OpenNode> open_;
  std::map<std::string, Node> anchors_;
};

}  // namespace crdsync::manifest
