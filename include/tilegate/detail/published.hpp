#pragma once

#include <absl/base/thread_annotations.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <memory>
#include <utility>

#include "tilegate/detail/fork.hpp"

namespace tilegate::detail {

inline constexpr std::size_t kStripes = 32;

/// Counts the threads in the order of their first call.
inline std::size_t thread_number() noexcept {
  static std::atomic<std::size_t> threads{0};
  thread_local const std::size_t number = threads.fetch_add(1, std::memory_order_relaxed);
  return number;
}

/// A copy of `value` whose reference count has a cache line to itself.
template <typename T>
std::shared_ptr<const T> share_alone(T value) {
  struct alignas(64) Aligned {
    T value;
  };
  const auto aligned = std::make_shared<const Aligned>(Aligned{std::move(value)});
  return {aligned, &aligned->value};
}

/// A value that many threads read and one now and then replaces.
///
/// With one `shared_ptr`, every core would write the same reference count. So there is a copy for
/// each of `kStripes` stripes, and a thread always uses the same stripe.
template <typename T>
class Published {
 public:
  /// Null until the first `replace`.
  std::shared_ptr<const T> get() const noexcept {
    Stripe& stripe = stripes_[thread_number() % kStripes];
    const ForkSafeLock::Holder held(stripe.lock);
    return stripe.copy;
  }

  /// Gives each stripe `make(its number)`. One thread at a time may call this.
  template <typename Make>
  void replace(Make make) {
    for (std::size_t number = 0; number < kStripes; ++number) {
      Stripe& stripe = stripes_[number];
      std::shared_ptr<const T> copy = share_alone<T>(make(number));
      {
        const ForkSafeLock::Holder held(stripe.lock);
        stripe.copy.swap(copy);
      }
      stripe.previous = std::move(copy);
    }
  }

  /// Frees the value before the present one, unless a reader still has it. Returns whether it did.
  /// It must not run beside `replace`.
  bool free_previous() {
    const auto is_unused = [](const Stripe& stripe) { return stripe.previous.use_count() == 1; };
    if (!std::all_of(stripes_.begin(), stripes_.end(), is_unused)) return false;
    for (Stripe& stripe : stripes_) stripe.previous.reset();
    return true;
  }

 private:
  struct alignas(64) Stripe {
    ForkSafeLock lock;
    std::shared_ptr<const T> copy ABSL_GUARDED_BY(lock);
    // Kept so that the writer frees it and no reader has to.
    std::shared_ptr<const T> previous;
  };

  mutable std::array<Stripe, kStripes> stripes_;
};

}  // namespace tilegate::detail
