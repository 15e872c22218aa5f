#include "http/allocations.hpp"

#include <gtest/gtest.h>

#include <cstdlib>
#include <new>
#include <pugixml.hpp>

namespace {

thread_local std::size_t allocations_made = 0;
thread_local std::size_t bytes_asked_for = 0;
thread_local bool allocations_fail = false;

void* counted_malloc(std::size_t size) {
  ++allocations_made;
  bytes_asked_for += size;
  return allocations_fail ? nullptr : std::malloc(size > 0 ? size : 1);
}

class CountedXml : public testing::Environment {
  void SetUp() override { pugi::set_memory_management_functions(counted_malloc, std::free); }
};

[[maybe_unused]] const auto* const kCountedXml = testing::AddGlobalTestEnvironment(new CountedXml);

}  // namespace

// Out of line, or GCC pairs `new` with the `free` inside and warns.
[[gnu::noinline]] void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
  return counted_malloc(size);
}

[[gnu::noinline]] void* operator new(std::size_t size) {
  if (void* memory = operator new(size, std::nothrow)) return memory;
  throw std::bad_alloc();
}

[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t /*size*/) noexcept {
  std::free(memory);
}

namespace tilegate::http {

std::size_t allocation_count() { return allocations_made; }
std::size_t allocated_bytes() { return bytes_asked_for; }
void set_out_of_memory(bool out) { allocations_fail = out; }

}  // namespace tilegate::http
