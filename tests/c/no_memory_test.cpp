// No exception crosses the interface when memory runs out.

#include <cstdlib>
#include <new>
#include <set>
#include <utility>
#include <vector>

#include "c/c_case.hpp"

namespace {

/// How many more allocations of this thread succeed; negative for all.
thread_local long allocations_left = -1;

}  // namespace

// The library's allocations come here too. Inlined, GCC would take these for mismatched pairs.
[[gnu::noinline]] void* operator new(std::size_t size, const std::nothrow_t&) noexcept {
  if (allocations_left == 0) return nullptr;
  if (allocations_left > 0) --allocations_left;
  return std::malloc(size);
}
[[gnu::noinline]] void* operator new(std::size_t size) {
  if (void* memory = operator new(size, std::nothrow)) return memory;
  throw std::bad_alloc();
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }

namespace tilegate::test {
namespace {

/// Runs `work` with ever more allocations, until it has some to spare.
template <class Work, class Check>
void starve(const Work& work, const Check& check) {
  for (long granted = 0, spare = 0; spare == 0; ++granted) {
    allocations_left = granted;
    work();
    spare = std::exchange(allocations_left, -1);
    check();
  }
}

// Only the first allocation fails here: Abseil's hash tables, which these calls fill, do not
// survive an exception.
TEST_F(CInterface, OperatingWithoutMemoryFailsWithAMessage) {
  options.flags = TILEGATE_OPEN_METRICS;
  reopen();
  char* errors[3] = {};
  allocations_left = 0;
  const bool any_succeeded = tilegate_open(&options, &errors[0]) != nullptr ||
                             tilegate_reload(filter, &errors[1]) ||
                             tilegate_metrics(filter, &errors[2]) != nullptr;
  allocations_left = -1;
  EXPECT_FALSE(any_succeeded);
  for (char* error : errors) EXPECT_EQ(take(error), "out of memory");
  EXPECT_TRUE(tilegate_reload(filter, nullptr));
  EXPECT_EQ(status(), 200);
}

TEST_F(CInterface, AdmittingWithoutMemoryAnswersAndChargesOnlyWhatItAdmits) {
  const std::vector<tilegate_field> headers(100, {text("Accept"), text("*/*")});
  request.headers = headers.data();
  request.header_count = headers.size();
  for (const bool by_callback : {false, true}) {
    reopen();
    std::multiset<int> statuses;
    tilegate_admission* admission = nullptr;
    const auto keep = [](void* place, tilegate_admission* given) {
      *static_cast<tilegate_admission**>(place) = given;
    };
    starve(
        [&] {
          by_callback ? tilegate_admit_async(filter, &request, keep, static_cast<void*>(&admission))
                      : void(admission = tilegate_admit(filter, &request));
          auto facts = sized<tilegate_facts>();
          tilegate_admission_facts(admission, &facts);
        },
        [&] {
          statuses.insert(tilegate_admission_status(admission));
          tilegate_admission_free(admission);
        });
    EXPECT_GT(statuses.count(503), 0U);
    EXPECT_EQ(headers_of(admit())["X-Quota-Used"], std::to_string(64 * (statuses.count(200) + 1)));
  }
}

}  // namespace
}  // namespace tilegate::test
