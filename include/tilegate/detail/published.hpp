#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <memory>
#include <mutex>
#include <utility>

#include "tilegate/detail/fork.hpp"

namespace tilegate::detail {

/// A value that many threads read and one now and then replaces.
///
/// One `shared_ptr` would have every core write the same reference count. So each stripe has its
/// own copy of the value, and a thread keeps to one stripe.
template <typename T>
class Published {
 public:
  explicit Published(const T& value) { replace(value); }

  std::shared_ptr<const T> get() const noexcept {
    Stripe& stripe = stripes_[thread_number() % kStripes];
    const std::lock_guard guard(stripe.lock);
    return stripe.copy;
  }

  /// One thread at a time.
  void replace(const T& value) {
    for (Stripe& stripe : stripes_) {
      auto aligned = std::make_shared<const Aligned>(Aligned{value});
      std::shared_ptr<const T> copy(aligned, &aligned->value);
      {
        const std::lock_guard guard(stripe.lock);
        stripe.copy.swap(copy);
      }
      stripe.previous = std::move(copy);
    }
  }

 private:
  static constexpr std::size_t kStripes = 32;

  // Gives the reference count a cache line to itself.
  struct alignas(64) Aligned {
    T value;
  };

  struct alignas(64) Stripe {
    ForkSafeLock lock;
    std::shared_ptr<const T> copy;
    // Kept until the next replacement, so that the writer frees it and no reader has to.
    std::shared_ptr<const T> previous;
  };

  static std::size_t thread_number() noexcept {
    static std::atomic<std::size_t> threads{0};
    thread_local const std::size_t number = threads.fetch_add(1, std::memory_order_relaxed);
    return number;
  }

  mutable std::array<Stripe, kStripes> stripes_;
};

}  // namespace tilegate::detail
