#pragma once

#include <cassert>
#include <cstddef>
#include <cstring>
#include <new>
#include <type_traits>
#include <utility>

namespace tilegate {
namespace detail {

template <typename T, std::size_t kCapacity, bool kIsLarge = (sizeof(T) * kCapacity > 256)>
struct InlineItems {
  InlineItems() {}  // `= default` would let `InlineItems{}` zero the room.

  std::size_t size = 0;
  union {
    T items[kCapacity];
  };
};

/// A large list copies only what it holds.
template <typename T, std::size_t kCapacity>
struct InlineItems<T, kCapacity, true> : InlineItems<T, kCapacity, false> {
  InlineItems() {}
  InlineItems(const InlineItems& other) noexcept : InlineItems<T, kCapacity, false>() {
    *this = other;
  }
  InlineItems& operator=(const InlineItems& other) noexcept {
    if (this == &other) return *this;
    this->size = other.size;
    std::memcpy(static_cast<void*>(this->items), other.items, other.size * sizeof(T));
    return *this;
  }
  ~InlineItems() = default;
};

}  // namespace detail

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
    assert(room_.size < kCapacity);
    return *new (&room_.items[room_.size++]) T{std::forward<Args>(args)...};
  }
  /// Default-initialised, since `T{}` may zero a list's unused room.
  T& emplace_back() {
    assert(room_.size < kCapacity);
    return *new (&room_.items[room_.size++]) T;
  }
  void push_back(const T& value) { emplace_back(value); }
  void clear() { room_.size = 0; }

  std::size_t size() const { return room_.size; }
  bool empty() const { return room_.size == 0; }
  T& operator[](std::size_t i) { return room_.items[i]; }
  const T& operator[](std::size_t i) const { return room_.items[i]; }
  T* begin() { return room_.items; }
  T* end() { return room_.items + room_.size; }
  const T* begin() const { return room_.items; }
  const T* end() const { return room_.items + room_.size; }

 private:
  detail::InlineItems<T, kCapacity> room_;
};

}  // namespace tilegate
