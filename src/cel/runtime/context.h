#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "cel/limits.h"
#include "cel/runtime/value.h"

namespace crdsync::cel {

/// The budget of one evaluation, and the owner of what it builds. Throws Undecided past a limit.
class Context {
 public:
  explicit Context(std::uint64_t steps = kMaxSteps) : stepsLeft_(steps) {}
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;

  void spend(std::uint64_t steps) {
    if (steps > stepsLeft_) runOutOfSteps();
    stepsLeft_ -= steps;
  }
  void spendOnBytes(std::size_t bytes) { spend((bytes + kBytesPerStep - 1) / kBytesPerStep); }
  [[nodiscard]] std::uint64_t stepsLeft() const { return stepsLeft_; }

  /// Call it before building something whose size the input decides.
  void requireRoom(std::size_t bytes) const;

  /// `heapBytes` is what `object` holds beyond its own size.
  template <class T>
  const T& keep(T object, std::size_t heapBytes = 0) {
    account(sizeof(T) + heapBytes);
    auto owner = std::make_shared<const T>(std::move(object));
    const T& kept = *owner;
    kept_.push_back(std::move(owner));
    return kept;
  }

  Value string(std::string text);
  Value bytes(std::string data) { return Value::bytes(string(std::move(data)).text()); }
  Value optional(const Value& content) { return Value::optional(&keep(content)); }

  /// Frees what was kept during its life. For work whose result is a bool or an error.
  class Scratch {
   public:
    explicit Scratch(Context& context)
        : context_(context), count_(context.kept_.size()), bytes_(context.keptBytes_) {}
    Scratch(const Scratch&) = delete;
    Scratch& operator=(const Scratch&) = delete;
    ~Scratch() {
      context_.kept_.resize(count_);
      context_.keptBytes_ = bytes_;
    }

   private:
    Context& context_;
    std::size_t count_;
    std::size_t bytes_;
  };

  /// One level of recursion into a value, which a rule can nest deeper than its own text.
  class Descent {
   public:
    explicit Descent(Context& context);
    Descent(const Descent&) = delete;
    Descent& operator=(const Descent&) = delete;
    ~Descent() { --context_.depth_; }

   private:
    Context& context_;
  };

 private:
  [[noreturn]] void runOutOfSteps();
  void account(std::size_t bytes);

  std::uint64_t stepsLeft_;
  std::size_t keptBytes_ = 0;
  std::size_t depth_ = 0;
  std::vector<std::shared_ptr<const void>> kept_;
};

}  // namespace crdsync::cel
