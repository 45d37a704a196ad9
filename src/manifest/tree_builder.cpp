#include "manifest/tree_builder.h"

#include <fmt/format.h>

#include "core/input_limits.h"
#include "core/text.h"
#include "manifest/parsers.h"

namespace crdsync::manifest {

constexpr std::size_t kBytesPerNode = 64;

bool TreeBuilder::expectsKey() const {
  return !open_.empty() && open_.back().node.value.is_object() && !open_.back().key && !open_.back().merging;
}

void TreeBuilder::open(Json container, std::string anchor) {
  if (expectsKey()) throw LineError(line_, "a key is a list or a map; is this an unrendered template?");
  beginValue();
  checkDepth(open_.size() + 1);
  anchors_.erase(anchor);
  open_.push_back({.node = {std::move(container), kBytesPerNode, 1}, .anchor = std::move(anchor)});
}

void TreeBuilder::close() {
  OpenNode closed = std::move(open_.back());
  open_.pop_back();
  add(std::move(closed.node), closed.anchor);
}

void TreeBuilder::scalar(Json value, const std::string& anchor) {
  beginValue();
  const std::size_t bytes = kBytesPerNode + asString(value).size();
  add({std::move(value), bytes, 0}, anchor);
}

void TreeBuilder::mergeKey() { open_.back().merging = true; }

void TreeBuilder::alias(const std::string& anchor) {
  const auto found = anchors_.find(anchor);
  if (found == anchors_.end()) {
    const bool cyclic =
        std::ranges::any_of(open_, [&](const OpenNode& node) { return node.anchor == anchor; });
    // The name is not quoted: it may be an unquoted password that starts with a star.
    throw LineError(line_, cyclic ? "an alias refers to the value that contains it"
                                  : "an alias (*) has no anchor in this document; if it is text, quote it");
  }
  beginValue();
  checkDepth(open_.size() + found->second.height);
  add(copyOf(found->second), {});
}

void TreeBuilder::beginValue() {
  if (open_.empty()) document_.line = line_;
  if (open_.size() == 2 && open_[0].key == "items" && open_[1].node.value.is_array()) {
    document_.itemLines.push_back(line_);
  }
  if (++values_ > limits::kManifestValues) {
    throw LineError(line_,
                    fmt::format("more than the limit of {} values in one document", limits::kManifestValues));
  }
}

void TreeBuilder::add(Node node, const std::string& anchor) {
  if (!anchor.empty()) anchors_[anchor] = copyOf(node);
  if (open_.empty()) {
    Document finished = std::exchange(document_, {});
    finished.value = std::move(node.value);
    anchors_.clear();
    values_ = 0;
    if (!finished.value.is_null()) sink_(std::move(finished));
    return;
  }
  OpenNode& parent = open_.back();
  parent.node.bytes += node.bytes;
  parent.node.height = std::max(parent.node.height, node.height + 1);
  if (parent.node.value.is_array()) {
    parent.node.value.push_back(std::move(node.value));
  } else if (std::exchange(parent.merging, false)) {
    merge(parent, std::move(node.value));
  } else if (parent.key) {
    parent.node.value.get_ref<Json::object_t&>()[std::move(*parent.key)] = std::move(node.value);
    parent.key.reset();
  } else {
    setKey(parent, std::move(node.value));
  }
}

void TreeBuilder::setKey(OpenNode& parent, Json key) const {
  if (key.is_null() || key.is_structured()) throw LineError(line_, "a key is empty, null, a list or a map");
  std::string text = key.is_string() ? std::move(key.get_ref<std::string&>()) : key.dump();
  if (repeated_ == RepeatedKeys::Refused && parent.node.value.contains(text) &&
      parent.mergedKeys.erase(text) == 0) {
    const bool topLevel = open_.size() == 1;
    throw LineError(line_, fmt::format("duplicate key \"{}\"{}", abbreviate(text, 100),
                                       topLevel ? "; is a --- missing between two objects?" : ""));
  }
  parent.key = std::move(text);
}

// As in kubectl, "<<" also overrides the keys above it, and of several sources the first wins.
void TreeBuilder::merge(OpenNode& parent, Json sources) const {
  if (!sources.is_array()) sources = Json::array({std::move(sources)});
  for (auto source = sources.rbegin(); source != sources.rend(); ++source) {
    if (!source->is_object()) throw LineError(line_, "<< needs a map or a list of maps");
    for (auto& [key, value] : source->get_ref<Json::object_t&>()) {
      if (!parent.node.value.contains(key)) parent.mergedKeys.insert(key);
      parent.node.value[key] = std::move(value);
    }
  }
}

TreeBuilder::Node TreeBuilder::copyOf(const Node& node) {
  copiedBytes_ += node.bytes;
  if (copiedBytes_ > limits::kAliasBytes) {
    throw LineError(line_, fmt::format("aliases expand beyond the limit of {} MiB a file",
                                       limits::kAliasBytes / limits::kMiB));
  }
  return node;
}

void TreeBuilder::checkDepth(std::size_t depth) const {
  if (depth > limits::kNestingDepth) {
    throw LineError(line_, fmt::format("nested deeper than the limit of {} levels", limits::kNestingDepth));
  }
}

}  // namespace crdsync::manifest
