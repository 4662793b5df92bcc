// Decides by measurement whether a short plan runs on the thread pool or on the calling thread.
//
// No rule on sizes can: the cost of sharing data between two cores varies severalfold with where
// the OS or the hypervisor puts them, and changes while a process runs. Results never depend on
// threads.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

namespace nnrt {

class ThreadTuner {
 public:
  // `cycles` estimates a run on one thread.
  explicit ThreadTuner(double cycles = 0) : is_short_(cycles < kMaxCycles) {}

  // Returns whether this run should use the pool.
  bool begin_run() {
    if (!is_trial()) return !is_short_ || parallel_ <= serial_;
    if (run_ == 0) parallel_ = serial_ = Clock::duration::max();
    start_ = Clock::now();
    return run_ < kParallelTrials;
  }

  void end_run() {
    Clock::duration& best = run_ < kParallelTrials ? parallel_ : serial_;
    if (is_trial()) best = std::min(best, Clock::now() - start_);
    run_ = (run_ + 1) % kPeriod;
  }

 private:
  using Clock = std::chrono::steady_clock;

  // Longer plans always gain from threads, and their serial trials would be slow.
  static constexpr double kMaxCycles = 2e6;
  // Each period of runs begins with the trials. A sleeping worker may take milliseconds to join in.
  static constexpr int kParallelTrials = 60, kSerialTrials = 4, kPeriod = 1024;

  bool is_trial() const { return is_short_ && run_ < kParallelTrials + kSerialTrials; }

  bool is_short_;
  int run_ = 0;
  Clock::time_point start_;
  Clock::duration parallel_{}, serial_{};  // The fastest trial of each kind.
};

}  // namespace nnrt
