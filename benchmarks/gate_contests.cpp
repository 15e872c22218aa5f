#include "support/resident_bytes.hpp"
#include "tiered_gate.hpp"
#include "tilegate/http/filter.hpp"
#include "tilegate/policy/api_key.hpp"

namespace tilegate::bench {
namespace {

/// A site's key, with a browser's headers. Each site has one visitor.
Contestant filter_on_site_keys(bool restricted, bool with_metrics) {
  return [=] {
    PolicyDefinition definition = tiered_policy(kConsumers, everyday_limits());
    for (Consumer& each : definition.consumers) {
      ApiKey key = {"website", digest_api_key(each.name)};
      key.origins = {"https://shop.acme.example", "*.acme.example"};
      key.per_visitor = Allowance{Bucket{Rate::per_second(kRate), 100'000}};
      restricted ? each.keys.push_back(key) : each.api_keys.push_back(key.digest);
    }
    definition.domains[0].channels = {{"tiles", "/tiles/{z}/{x}/{y}.png"}};
    const auto filter =
        std::make_shared<http::Filter>(gate_of(definition, metrics_if(with_metrics)));
    return over_names(kConsumers, [filter](std::string_view key) {
      const std::array<http::Field, 3> headers = {
          {{"Host", "maps.example"}, {"Origin", "https://www.acme.example"}, {"X-Api-Key", key}}};
      std::uint32_t visitor = 0;
      std::memcpy(&visitor, &key[key.size() - sizeof visitor], sizeof visitor);
      const http::Admission admission =
          filter->admit({"GET", "/tiles/14/8800/5373.png", headers, {}, Address::v4(visitor)});
      admission.for_each_header(ignore_header);
      return !admission.answered();
    });
  };
}

Finding measure_anonymous_memory(const Effort& /*effort*/) {
  constexpr std::uint32_t kCallers = 1'000'000;
  const auto policy = Policy::build(tiered_policy(0)).value();
  const std::int64_t before = test::resident_bytes();
  const Gate gate(policy, std::make_shared<MemoryStore>());
  for (std::uint32_t i = 0; i < kCallers; ++i) gate.admit({{}, Address::v4(i)}, "cadastre", kTile);
  return {Goal::at_most, 100, static_cast<double>(test::resident_bytes() - before) / kCallers};
}

}  // namespace

void add_gate_contests(Measurements& all) {
  const Contestant admitting = gate_with(kConsumers);
  const Contestant refusing =
      gate_with(kConsumers, {Bucket{Rate::per_day(1), 4}, {{kLimit}}}, false);
  all.push_back(measurement_of({"refusal / admission", Goal::at_most, 1, refusing, admitting}));
  all.push_back(
      measurement_of({"HTTP filter, origins and per_visitor / plain key", Goal::at_most, 1.6,
                      filter_on_site_keys(true, true), filter_on_site_keys(false, true)}));
  all.push_back(
      measurement_of({"origins and per_visitor / plain key, no metrics", Goal::at_most, 1.6,
                      filter_on_site_keys(true, false), filter_on_site_keys(false, false)}));
  all.push_back({"bytes for each of 1M anonymous callers", measure_anonymous_memory});
}

}  // namespace tilegate::bench
