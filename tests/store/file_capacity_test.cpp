#include <string>
#include <vector>

#include "store/store_file.hpp"
#include "tilegate/store/open_store.hpp"

namespace tilegate::conformance {
namespace {

TEST_F(StoreFileTest, DefaultFileHoldsAHundredThousandConsumersForThreeYears) {
  constexpr std::size_t kConsumers = 100'000;
  // Without its thread, so that it has to do with the room that it was made with.
  const auto store = open_store("file:" + path + "?sync=0s").value();
  const Party party = consumer("", {Bucket{Rate::per_second(1), 100}, {Quota{5}}});
  for (int month = 1; month <= 36; ++month) {
    clock.advance(utc(2027, month, 1) - clock.now().wall);
    Charge each = make_charge(clock.now(), party, 3);
    for (std::size_t i = 0; i < kConsumers; ++i) {
      each.claims[0].owner = Owner::consumer("customer-" + std::to_string(i));
      const Receipt first = store->charge(each);
      ASSERT_TRUE(first.status == ChargeStatus::charged && !first.degraded) << month;
      ASSERT_EQ(store->charge(each).status, ChargeStatus::refused);
    }
  }
  for (int month = 24; month <= 36; ++month) {
    const std::vector<Usage> bills = store->admin()->usage(Month::of(2027, month)).value();
    ASSERT_EQ(bills.size(), kConsumers);
    for (const Usage& bill : bills) ASSERT_EQ(bill.used, 3);
  }
}

}  // namespace
}  // namespace tilegate::conformance
