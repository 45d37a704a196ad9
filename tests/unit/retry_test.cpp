#include <gmock/gmock.h>

#include "kube/reader.h"
#include "support/environment.h"
#include "sync/work_queue.h"
#include "unit/planning.h"

namespace crdsync::test {
namespace {

using namespace std::chrono_literals;

/// Sleeping only moves the time on.
class InstantClock : public Clock {
 public:
  [[nodiscard]] TimePoint now() const override { return TimePoint() + slept; }
  void sleepUntil(TimePoint time, std::stop_token /*stop*/) override { slept = time - TimePoint(); }

  TimePoint::duration slept{};
};

/// Answers with these faults in turn, and then with an empty object.
class FaultyTransport : public kube::Transport {
 public:
  explicit FaultyTransport(std::vector<kube::Response> faults) : faults_(std::move(faults)) {}

  kube::Response send(const kube::Request& /*request*/, const kube::Credentials& /*credentials*/,
                      const std::stop_token& /*stop*/) override {
    return sent_ < faults_.size() ? faults_[sent_++] : kube::Response{200, "{}"};
  }

 private:
  std::vector<kube::Response> faults_;
  std::size_t sent_ = 0;
};

TEST(Retries, WaitOutPassingFaultsAndNoOthers) {
  struct Row {
    std::vector<kube::Response> faults;
    bool succeeds;
    Duration least;
    Duration most;
  };
  for (const Row& row : std::vector<Row>{{{}, true, 0s, 0s},
                                         {{{503}, {500}, {409}}, true, 4750ms, 5700ms},
                                         {{{429, "", 30s}}, true, 30s, 30s},
                                         {{{200, "{cut off"}}, true, 1s, 1200ms},
                                         {{{403}}, false, 0s, 0s},
                                         {{{503}, {422}}, false, 1s, 1200ms}}) {
    InstantClock clock;
    kube::Connection connection(std::make_unique<FaultyTransport>(row.faults), {}, clock);
    kube::Reader reader(connection);
    EXPECT_EQ(errorOf([&] { retryTransient(clock, {}, [&] { reader.fetch("/", {}); }); }) == "no error",
              row.succeeds);
    EXPECT_GE(clock.slept, row.least);
    EXPECT_LE(clock.slept, row.most);
  }
}

/// A queue that holds one ConfigMap.
class OneObjectQueue {
 public:
  explicit OneObjectQueue(sync::Mode mode) : queue(mode, events) { change(configMapWith({{"a", "1"}})); }

  void change(const Json& manifest) {
    step_ = {.target = targetOf(manifest)};
    source_.objects = {{step_.id(), step_.target}};
    queue.dueIn(source_, now);
  }
  /// Ends a pass that ran when it was due, and returns the wait until the next.
  std::optional<TimePoint::duration> finish(const Outcome& outcome) {
    now = std::max(now, queue.nextDue());
    queue.absorb(step_,
                 {.outcome = outcome, .live = LiveState{.labelledSet = policyWith().set, .fingerprint = {7}}},
                 policyWith().set, now);
    return queue.nextDue() == sync::kNever ? std::nullopt : std::optional(queue.nextDue() - now);
  }
  bool isDue() { return !queue.dueIn(source_, now).empty(); }
  [[nodiscard]] const ObjectId& id() const { return step_.id(); }

  TimePoint now;
  sync::Events events;
  sync::WorkQueue queue;

 private:
  Targets source_;
  Step step_;
};

TEST(WorkQueue, BacksOffUpToACapThatFitsTheTrouble) {
  struct Row {
    sync::Mode mode;
    Outcome outcome;
    std::optional<Duration> cap;
  };
  for (const Row& row :
       std::vector<Row>{{sync::Mode::Agent, {}, std::nullopt},
                        {sync::Mode::Agent, Outcome::held("held"), 30s},
                        {sync::Mode::Agent, Outcome::pending(Action::Created, "waits"), 60s},
                        {sync::Mode::Agent, Outcome::failed("403", Retry::Later), 5min},
                        {sync::Mode::Agent, Outcome::failed("422", Retry::Never), std::nullopt},
                        {sync::Mode::OneShot, Outcome::failed("503", Retry::Soon), 5min},
                        {sync::Mode::OneShot, Outcome::failed("403", Retry::Later), std::nullopt},
                        {sync::Mode::OneShot, Outcome::held("held"), std::nullopt}}) {
    SCOPED_TRACE(row.outcome.message);
    OneObjectQueue one(row.mode);
    auto wait = one.finish(row.outcome);
    ASSERT_EQ(wait.has_value(), row.cap.has_value());
    if (!wait) continue;
    EXPECT_LE(*wait, 1200ms);
    for (int pass = 0; pass < 30; ++pass) wait = one.finish(row.outcome);
    EXPECT_LE(*wait, *row.cap);
    EXPECT_GE(*wait, *row.cap * 4 / 5);
  }
}

TEST(WorkQueue, MakesASettledObjectDueOnlyForDriftOrANewManifest) {
  OneObjectQueue one(sync::Mode::Agent);
  one.finish({});
  one.queue.notice(one.id(), Fingerprint{7});
  EXPECT_FALSE(one.isDue());
  one.queue.notice(one.id(), Fingerprint{8});
  EXPECT_TRUE(one.isDue());
  one.finish({});
  one.change(configMapWith({{"a", "2"}}));
  EXPECT_TRUE(one.isDue());
}

}  // namespace
}  // namespace crdsync::test
