#pragma once

// What every `CounterStore` must do, as GoogleTest cases. Include this in one file of a test
// program, and name your store there:
//
//   namespace tilegate::conformance {
//   INSTANTIATE_TEST_SUITE_P(Mine, CounterStoreTest, testing::Values(Subject{
//       "Mine", [](const Settings& settings) { return std::make_shared<MyStore>(); }}));
//   }

#include "tilegate/store/conformance/anonymous_cases.hpp"
#include "tilegate/store/conformance/charge_cases.hpp"
#include "tilegate/store/conformance/limit_cases.hpp"
#include "tilegate/store/conformance/reservation_cases.hpp"
#include "tilegate/store/conformance/stacked_cases.hpp"
