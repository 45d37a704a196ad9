#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <optional>
#include <string>
#include <thread>

#include "kube/writer.h"
#include "set/context.h"
#include "set/outcome.h"

namespace crdsync::sync {

/// A one-shot run's hold on the set's Lease. It is taken only once there is something to write, and released
/// on destruction. Another run is waited for; an agent is made to stand by meanwhile.
class Turn {
 public:
  /// Why work is run.
  enum class Start {
    Continuing,   ///< Nobody else has had the Lease since the last call, or it was never needed.
    Anew,         ///< The turn has just begun, so what was read before is out of date.
    AfterOthers,  ///< Likewise, and someone else has held the Lease.
  };

  Turn(const Context& context, kube::Writer writer);
  ~Turn();
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;

  /// Runs `work`. If that calls require() without the Lease, or the Lease is lost, it is run again once we
  /// hold it. Throws RemoteError for a passing fault, and if the time runs out while another run holds it.
  void run(const std::function<void(const Context&, Start)>& work);
  /// Comes before each write. Safe from any thread.
  void require();

  /// Set if the Lease can't be had, and the run writes without it.
  [[nodiscard]] const std::optional<RemoteError>& refusal() const { return refusal_; }
  /// The set is gone, so its Lease goes too unless agents use it.
  void retire() { retired_ = true; }

 private:
  /// No Error, so that nothing takes it for the failure of one object.
  struct Needed : std::exception {};

  [[nodiscard]] bool holding() const { return renewer_.joinable(); }
  void take();
  void acquire();
  void claim(Json lease, const std::stop_token& stop);
  void keepRenewing(const std::stop_token& stop);
  void release();

  Context context_;
  kube::Writer writer_;
  std::string identity_;
  Start start_ = Start::Continuing;
  std::optional<RemoteError> refusal_;
  int serverErrors_ = 0;
  bool claimed_ = false;
  bool retired_ = false;
  std::atomic<TimePoint> termEnd_{};
  std::stop_source lost_;
  std::jthread renewer_;
};

}  // namespace crdsync::sync
