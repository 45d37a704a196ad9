#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "set/record.h"
#include "sync/events.h"

namespace crdsync::sync {

/// Notices what was done to the set behind its back, and may have cost data. Each leaves an error in the log
/// and a Warning Event, since the object itself is soon Ready again.
class Incidents {
 public:
  static constexpr const char* kHoldBypassed = "HoldBypassed";
  static constexpr const char* kCrdDeleted = "CrdDeleted";
  static constexpr const char* kRecordRebuilt = "RecordRebuilt";
  static constexpr std::array kReasons = {kHoldBypassed, kCrdDeleted, kRecordRebuilt};

  explicit Incidents(Events& events) : events_(events) {}

  /// Forgets the CRDs that have left the source. Of those that this process has yet to see, it takes from
  /// the record how they stood.
  void follow(const Targets& source, const Record* record, const std::string& commit);
  void observe(const Step& step, const StepResult& result);
  void noteRebuiltRecord(const SetId& set, const std::string& why);

  /// The reasons of those since the last call.
  std::vector<std::string> take() { return std::exchange(untaken_, {}); }

 private:
  struct Hold {
    std::string manifestDigest;
    std::int64_t generation = 0;    ///< 0 if unknown.
    std::vector<Finding> findings;  ///< Those that held it, if known.
  };
  struct Known {
    bool exists = false;
    std::string uid;  ///< Empty if unknown.
    std::optional<Hold> hold;
  };

  static bool isBypassed(const Hold& hold, const Step& step);
  void raise(const ObjectId& id, const std::optional<LiveState>& live, const char* reason,
             const std::string& message);

  Events& events_;
  std::map<ObjectId, Known> crds_;
  std::vector<std::string> untaken_;
};

}  // namespace crdsync::sync
