#pragma once

#include <cassert>
#include <cstddef>
#include <new>
#include <type_traits>
#include <utility>

namespace tilegate {

/// A list of at most `kCapacity` plain values. It never allocates, and its unused room costs
/// nothing to construct, which is what keeps a decision off the heap and fast.
template <typename T, std::size_t kCapacity>
class InlineList {
  static_assert(std::is_trivially_copyable_v<T> && std::is_trivially_destructible_v<T>);

 public:
  InlineList() {}  // `= default` would let `InlineList{}` zero the room.

  /// Needs `size() < kCapacity`.
  template <typename... Args>
  T& emplace_back(Args&&... args) {
    assert(size_ < kCapacity);
    return *new (&items_[size_++]) T{std::forward<Args>(args)...};
  }
  /// Default-initialised, since `T{}` may zero a list's unused room.
  T& emplace_back() {
    assert(size_ < kCapacity);
    return *new (&items_[size_++]) T;
  }
  void push_back(const T& value) { emplace_back(value); }
  void clear() { size_ = 0; }

  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T& operator[](std::size_t i) { return items_[i]; }
  const T& operator[](std::size_t i) const { return items_[i]; }
  T* begin() { return items_; }
  T* end() { return items_ + size_; }
  const T* begin() const { return items_; }
  const T* end() const { return items_ + size_; }

 private:
  std::size_t size_ = 0;
  union {
    T items_[kCapacity];
  };
};

}  // namespace tilegate
