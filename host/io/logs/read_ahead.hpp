#pragma once

#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>

namespace tracegap::logs {

/// Calls `make` on another thread until it returns false, and `use` on this one after each, while
/// the next is made. `hand_over` runs in between, while neither does. What they throw comes here,
/// in order. The thread lasts, since one for each piece often shares a core with this one.
template <class Make, class HandOver, class Use>
void read_ahead(Make make, HandOver hand_over, Use use) {
  std::mutex mutex;
  std::condition_variable_any changed;
  bool is_ready = false;
  bool has_more = true;
  std::exception_ptr failure;
  const std::jthread maker([&](const std::stop_token& stop) {
    try {
      for (bool goes_on = true; goes_on; changed.notify_all()) {
        goes_on = make();
        std::unique_lock lock(mutex);
        if (!changed.wait(lock, stop, [&] { return !is_ready; })) return;
        hand_over();
        has_more = goes_on;
        is_ready = true;
      }
    } catch (...) {
      const std::scoped_lock lock(mutex);
      failure = std::current_exception();
      changed.notify_all();
    }
  });
  for (std::unique_lock lock(mutex);;) {
    changed.wait(lock, [&] { return is_ready || failure; });
    if (!is_ready) std::rethrow_exception(failure);
    lock.unlock();
    use();
    lock.lock();
    if (!has_more) return;
    is_ready = false;
    changed.notify_all();
  }
}

}  // namespace tracegap::logs
