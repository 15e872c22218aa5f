// Replaces this program's `operator new`, to count allocations and to make them fail.

#include <cstdlib>
#include <new>

#include "http/fixture.hpp"

namespace {

thread_local std::size_t allocations = 0;
thread_local std::size_t allocation_budget = SIZE_MAX;

}  // namespace

// Out of line, or GCC pairs `new` with the `free` inside and warns.
[[gnu::noinline]] void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
  return ++allocations <= allocation_budget ? std::malloc(size > 0 ? size : 1) : nullptr;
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
namespace {

class AllocationTest : public FilterTest {
 protected:
  /// Of the whole way: asking about the body, admitting in both forms, headers and settling.
  std::size_t allocations_for(const Request& request) {
    std::size_t header_count = 0;
    const auto use = [&header_count](Admission admission) {
      admission.for_each_header([&](std::string_view, std::string_view) { ++header_count; });
      admission.settle({500});
    };
    const std::size_t before = allocations;
    const bool needs_body = filter->needs_body(request);
    use(filter->admit(request));
    filter->admit(request, use);
    const std::size_t made = allocations - before;
    EXPECT_FALSE(needs_body);
    EXPECT_GT(header_count, 0U);
    return made;
  }
};

TEST_F(AllocationTest, AServedTileAllocatesNothing) {
  load(kOpenMapPolicy + "trusted_proxies: [192.0.2.0/24]\ncors: [https://app.example]\n" +
       "headers: [x-ratelimit, x-quota, ietf]");
  std::vector<Field> headers = {{"Origin", "https://app.example"},
                                {"X-Forwarded-For", "[2001:db8::1]:80, 192.0.2.7"}};
  for (const char* target : {"/tiles/14/8802/5373.png?key=acme-secret&v=a%20b",
                             "/k/acme-secret/14/8802/5373.png", "/tiles/14/8802/5373%402x.png"}) {
    EXPECT_EQ(allocations_for({"GET", target, headers, {}, peer}), 0U) << target;
  }
  headers.push_back({"X-Api-Key", "acme-secret"});
  EXPECT_EQ(allocations_for({"GET", "/tiles/EPSG:3857:14/1/2.png", headers, {}, peer}), 0U);
  EXPECT_GT(allocations_for({"GET", "/nowhere", headers, {}, peer}), 0U);  // The count works.
}

TEST_F(AllocationTest, CountingMetricsAllocatesNothing) {
  options.gate.observers = {*Metrics::open()};
  load(kOpenMapPolicy);
  EXPECT_EQ(allocations_for({"GET", "/tiles/14/8802/5373.png?key=acme-secret"}), 0U);
}

TEST_F(AllocationTest, WithoutMemoryARequestIsStillAnswered) {
  load(kMapPolicy + "cors: ['*']");
  for (const char* target :
       {"/nowhere", "/tiles/31/0/0.png?key=acme-secret", "/.well-known/tilegate?key=acme-secret",
        "/ows?key=acme-secret&SERVICE=WMS&REQUEST=GetMap"}) {
    allocation_budget = allocations;
    const Admission admission = filter->admit({"GET", target});
    allocation_budget = SIZE_MAX;
    EXPECT_GE(admission.status(), 400) << target;
  }
}

}  // namespace
}  // namespace tilegate::http
