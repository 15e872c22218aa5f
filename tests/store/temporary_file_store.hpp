#pragma once

#include <fmt/format.h>

#include <cstddef>
#include <memory>

#include "support/temp_dir.hpp"
#include "tilegate/store/open_store.hpp"

namespace tilegate::test {

/// A `file:` store whose folder lasts as long as it does.
inline std::shared_ptr<CounterStore> temporary_file_store(std::size_t capacity,
                                                          std::size_t anonymous_capacity) {
  struct Kept {
    TempDir folder;
    std::shared_ptr<CounterStore> store;
  };
  const auto kept = std::make_shared<Kept>();
  kept->store = open_store(fmt::format("file:{}?capacity={}&anonymous_capacity={}",
                                       kept->folder.path("counters"), capacity, anonymous_capacity))
                    .value();
  return {kept, kept->store.get()};
}

}  // namespace tilegate::test
