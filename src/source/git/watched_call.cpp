#include "source/git/watched_call.h"

#include <csignal>
#include <future>
#include <memory>
#include <thread>

namespace crdsync::source {

bool runWatched(std::function<void(Watch&)> work, Duration silence, const std::stop_token& stop) {
  const auto watch = std::make_shared<Watch>();
  std::packaged_task<void()> task([watch, work = std::move(work)] {
    // Signals belong to the program's own threads, and SIGPIPE from a closed socket would end the process.
    sigset_t signals;
    sigfillset(&signals);
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);
    work(*watch);
  });
  std::future<void> outcome = task.get_future();
  std::thread thread(std::move(task));
  const auto endsWithin = [&outcome](Duration time) {
    return outcome.wait_for(time) == std::future_status::ready;
  };
  while (!endsWithin(Duration(20))) {
    if (!stop.stop_requested() && systemClock().now() - watch->lastBeat() < silence) continue;
    watch->abandon();
    // Work that is busy gets a moment to notice, so that it doesn't run on while the process exits.
    endsWithin(Duration(80)) ? thread.join() : thread.detach();
    return false;
  }
  thread.join();
  outcome.get();
  return true;
}

}  // namespace crdsync::source
