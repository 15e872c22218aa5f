#pragma once

// Lists whose links are places in an array, so that they mean the same in every process.

#include <array>
#include <cstddef>
#include <cstdint>

namespace tilegate::pool {

/// A place in a `Table`; 0 stands for none.
using Index = std::uint32_t;

struct Links {
  Index previous;
  Index next;
};

struct List {
  Index first;
  Index last;
};

/// Items with a member `links`. It touches an item's memory only once it has handed that item out.
template <typename Item, std::size_t kCapacity>
class Table {
 public:
  void clear() {
    highest_ = size_ = 0;
    free_ = {};
  }

  Item& operator[](Index index) { return items_[index]; }
  const Item& operator[](Index index) const { return items_[index]; }

  std::uint32_t size() const { return size_; }
  bool is_full() const { return size_ == kCapacity; }
  /// No item in use has a higher index.
  Index highest() const { return highest_; }

  /// Returns an item that is all zero. The table must not be full.
  Index add() {
    const Index index = free_.last != 0 ? free_.last : ++highest_;
    if (free_.last != 0) unlink(free_, index);
    items_[index] = {};
    ++size_;
    return index;
  }

  /// The item must be in no list. It reads as all zero afterwards, but for its links.
  void remove(Index index) {
    items_[index] = {};
    append(free_, index);
    --size_;
  }

  void append(List& list, Index index, Links Item::* links = &Item::links) {
    items_[index].*links = {list.last, 0};
    (list.last != 0 ? (items_[list.last].*links).next : list.first) = index;
    list.last = index;
  }

  void unlink(List& list, Index index, Links Item::* links = &Item::links) {
    const auto [previous, next] = items_[index].*links;
    (previous != 0 ? (items_[previous].*links).next : list.first) = next;
    (next != 0 ? (items_[next].*links).previous : list.last) = previous;
  }

  Index next(Index index) const { return items_[index].links.next; }

 private:
  Index highest_;
  std::uint32_t size_;
  List free_;
  std::array<Item, kCapacity + 1> items_;
};

}  // namespace tilegate::pool
