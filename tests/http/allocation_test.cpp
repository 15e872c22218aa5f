#include "http/allocations.hpp"
#include "http/fixture.hpp"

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
    const std::size_t before = allocation_count();
    const bool needs_body = filter->needs_body(request);
    use(filter->admit(request));
    filter->admit(request, use);
    const std::size_t made = allocation_count() - before;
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
    set_out_of_memory(true);
    const Admission admission = filter->admit({"GET", target});
    set_out_of_memory(false);
    EXPECT_GE(admission.status(), 400) << target;
  }
}

}  // namespace
}  // namespace tilegate::http
