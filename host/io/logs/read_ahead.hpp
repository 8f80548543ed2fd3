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
    for (bool goes_on = true; goes_on;) {
      std::unique_lock lock(mutex, std::defer_lock);
      const auto await_turn = [&] {
        if (!lock) lock.lock();
        return changed.wait(lock, stop, [&] { return !is_ready; });
      };
      try {
        goes_on = make();
        if (!await_turn()) return;
        hand_over();
      } catch (...) {
        if (!await_turn()) return;
        failure = std::current_exception();
        goes_on = false;
      }
      has_more = goes_on;
      is_ready = true;
      changed.notify_all();
    }
  });
  for (std::unique_lock lock(mutex);;) {
    changed.wait(lock, [&] { return is_ready; });
    if (failure) std::rethrow_exception(failure);
    lock.unlock();
    use();
    lock.lock();
    if (!has_more) return;
    is_ready = false;
    changed.notify_all();
  }
}

}  // namespace tracegap::logs
