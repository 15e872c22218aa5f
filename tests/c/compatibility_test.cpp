// Programs that were built against any release must run with any later one.

#include <gmock/gmock.h>

#include <cstddef>
#include <vector>

#include "c/c_case.hpp"

namespace tilegate::test {
namespace {

/// A struct as a later header might have it.
template <class Struct>
struct Grown {
  explicit Grown(const Struct& value) : known(value) { known.size = sizeof *this; }
  Struct known;
  std::uint64_t added = 0;
};

/// Offsets of members that follow each other, each as wide as this many pointers.
void expect_words(const std::vector<std::pair<std::size_t, std::size_t>>& members) {
  std::size_t expected = 0;
  for (const auto& [offset, words] : members) {
    EXPECT_EQ(offset, expected);
    expected += words * sizeof(void*);
  }
}

// Lines may be added to these two tests, and none may change.
TEST(CLayout, MembersStayWhereTheyWereReleased) {
  constexpr std::size_t kWide = sizeof(std::int64_t) / sizeof(void*);
  expect_words({{offsetof(tilegate_text, data), 1},
                {offsetof(tilegate_text, size), 1},
                {sizeof(tilegate_text), 0}});
  expect_words({{offsetof(tilegate_field, name), 2},
                {offsetof(tilegate_field, value), 2},
                {sizeof(tilegate_field), 0}});
  using O = tilegate_options;
  expect_words({{offsetof(O, size), 1},
                {offsetof(O, policy_path), 1},
                {offsetof(O, store_url), 1},
                {offsetof(O, metrics_file), 1},
                {offsetof(O, audit_folder), 1},
                {offsetof(O, on_log), 1},
                {offsetof(O, log_context), 1},
                {offsetof(O, max_target_size), 1},
                {offsetof(O, max_body_size), 1},
                {offsetof(O, metrics_capacity), 1},
                {offsetof(O, audit_max_waiting), 1}});
  EXPECT_EQ(offsetof(O, flags), (11 * sizeof(void*) + alignof(O) - 1) / alignof(O) * alignof(O));
  using R = tilegate_request;
  expect_words({{offsetof(R, size), 1},
                {offsetof(R, method), 2},
                {offsetof(R, target), 2},
                {offsetof(R, headers), 1},
                {offsetof(R, header_count), 1},
                {offsetof(R, body), 2},
                {offsetof(R, peer), 1},
                {offsetof(R, peer_text), 2},
                {offsetof(R, consumer), 2},
                {offsetof(R, tier), 2},
                {offsetof(R, session), 2},
                {offsetof(R, domain), 2},
                {offsetof(R, parameters), 1},
                {offsetof(R, parameter_count), 1}});
  using F = tilegate_facts;
  expect_words({{offsetof(F, size), 1},
                {offsetof(F, outcome), 1},
                {offsetof(F, unenforced), 1},
                {offsetof(F, reason), 1},
                {offsetof(F, consumer), 1},
                {offsetof(F, consumer_id), 1},
                {offsetof(F, tier), 1},
                {offsetof(F, rule), 1},
                {offsetof(F, domain), 1},
                {offsetof(F, channel), 1},
                {offsetof(F, kind), 1},
                {offsetof(F, policy_version), 1},
                {offsetof(F, cost), kWide},
                {offsetof(F, bucket_cost), kWide},
                {offsetof(F, retry_after), kWide},
                {offsetof(F, flags), kWide}});
  using S = tilegate_result;
  EXPECT_EQ(offsetof(S, status), sizeof(void*));
  EXPECT_EQ(offsetof(S, flags), sizeof(void*) + 4);
  EXPECT_EQ(offsetof(S, real_cost), alignof(S) + 8);
}

TEST(CLayout, ConstantsKeepTheirValues) {
  using Values = std::vector<unsigned>;
  EXPECT_EQ((Values{TILEGATE_OPEN_METRICS, TILEGATE_OPEN_WATCH_POLICY,
                    TILEGATE_OPEN_FALL_BACK_TO_LAST_POLICY, TILEGATE_OPEN_NO_THREADS}),
            (Values{1, 2, 4, 8}));
  EXPECT_EQ((Values{TILEGATE_RESULT_FAILED, TILEGATE_RESULT_NO_WORK, TILEGATE_RESULT_CACHE_HIT,
                    TILEGATE_RESULT_REAL_COST}),
            (Values{1, 2, 4, 8}));
  EXPECT_EQ((Values{TILEGATE_LOG_ERROR, TILEGATE_LOG_WARNING, TILEGATE_LOG_INFO}),
            (Values{1, 2, 3}));
  EXPECT_EQ(TILEGATE_FACTS_DEGRADED, 1U);
}

TEST_F(CInterface, NewerOptionsOpenUnlessTheyAskForMore) {
  Grown grown(options);
  filter = tilegate_open(&grown.known, nullptr);
  EXPECT_NE(filter, nullptr);
  grown.added = 1;
  char* error = nullptr;
  EXPECT_EQ(tilegate_open(&grown.known, &error), nullptr);
  EXPECT_THAT(take(error), testing::HasSubstr(std::string(tilegate_version()) + " does not know"));
  options.flags = std::uint64_t{1} << 63;
  EXPECT_THAT(reopen(), testing::HasSubstr("does not know"));
  for (const std::size_t size : {std::size_t{0}, offsetof(tilegate_options, flags), SIZE_MAX}) {
    options.size = size;
    EXPECT_THAT(reopen(), testing::HasSubstr("sizeof"));
  }
}

TEST_F(CInterface, ANewerRequestIsAdmittedUnlessItAsksForMore) {
  Grown grown(request);
  EXPECT_EQ(tilegate_admission_status(admit(&grown.known).get()), 200);
  grown.added = 1;
  EXPECT_EQ(tilegate_admission_status(admit(&grown.known).get()), 500);
}

TEST_F(CInterface, AResultThatIsNotUnderstoodLeavesTheAdmissionOpen) {
  const OwnedAdmission admission = admit();
  Grown grown(sized<tilegate_result>());
  grown.added = 1;
  EXPECT_FALSE(tilegate_admission_settle(admission.get(), &grown.known));
  grown.added = 0;
  grown.known.flags = 1U << 31;
  EXPECT_FALSE(tilegate_admission_settle(admission.get(), &grown.known));
  grown.known.flags = TILEGATE_RESULT_FAILED;
  EXPECT_TRUE(tilegate_admission_settle(admission.get(), &grown.known));
  EXPECT_EQ(facts_of(admission).cost, 0);
}

TEST_F(CInterface, NewerFactsAreZeroAndTooShortOnesAreNotWritten) {
  const OwnedAdmission admission = admit();
  Grown grown(sized<tilegate_facts>());
  grown.added = 1;
  EXPECT_TRUE(tilegate_admission_facts(admission.get(), &grown.known));
  EXPECT_EQ(grown.known.size, sizeof grown);
  EXPECT_EQ(grown.known.cost, 64);
  EXPECT_EQ(grown.added, 0U);

  tilegate_facts unset{};
  EXPECT_FALSE(tilegate_admission_facts(admission.get(), &unset));
  EXPECT_EQ(unset.outcome, nullptr);
}

}  // namespace
}  // namespace tilegate::test
