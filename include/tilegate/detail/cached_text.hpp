#pragma once

#include <atomic>
#include <memory>
#include <string>

namespace tilegate::detail {

/// Text that is made when it is first needed. Thread-safe and safe across `fork`, for it has no
/// lock. A copy starts empty.
class CachedText {
 public:
  CachedText() = default;
  CachedText(const CachedText& /*other*/) {}
  CachedText& operator=(const CachedText&) = delete;
  ~CachedText() { delete text_.load(); }

  /// Threads that race may each call `make`; one result stays.
  template <typename Make>
  const std::string& get(Make make) const {
    const std::string* known = text_.load();
    if (known != nullptr) return *known;
    auto made = std::make_unique<const std::string>(make());
    return text_.compare_exchange_strong(known, made.get()) ? *made.release() : *known;
  }

 private:
  mutable std::atomic<const std::string*> text_{nullptr};
};

}  // namespace tilegate::detail
