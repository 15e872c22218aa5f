#include "plain_limiter.hpp"
#include "tilegate/tilegate.hpp"
#include "workload.hpp"

namespace tilegate::bench {
namespace {

constexpr std::size_t kConsumers = 10'000;

PolicyDefinition tiered_policy(std::size_t consumers, const Allowance& allowance) {
  PolicyDefinition definition;
  for (const char* tier : {"Bronze", "Silver", "Gold"}) {
    definition.tiers.push_back({tier, always(allowance)});
  }
  for (std::size_t i = 0; i < consumers; ++i) {
    definition.consumers.push_back({name_of(i), {definition.tiers[i % 3].name}});
  }
  definition.domains = {{"cadastre"}, {"imagery"}};
  return definition;
}

Contestant gate_on(const Allowance& allowance, bool admits) {
  return [=] {
    const auto gate =
        std::make_shared<Gate>(Policy::build(tiered_policy(kConsumers, allowance)).value(),
                               std::make_shared<MemoryStore>());
    const auto admit = [gate](std::string_view name) {
      return gate->admit({name}, "cadastre", Tile{14, 8800, 5373}).allowed();
    };
    return over_names(kConsumers, admit, admits);
  };
}

}  // namespace

void add_gate_contests(Measurements& all) {
  const Contestant admitting = gate_on(roomy_allowance(), true);
  const Contestant refusing = gate_on({Bucket{Rate::per_day(1), 4}, {{kLimit}}}, false);
  const Contestant plain = plain_limiter(kConsumers);
  all.push_back(
      measurement_of({"Gate::admit, 10k consumers / plain", Goal::at_least, 4, admitting, plain}));
  all.push_back(measurement_of(
      {"Gate::admit, 2 threads / plain", Goal::at_least, 8, admitting, plain, 2, true}));
  all.push_back(measurement_of({"refusal / admission", Goal::at_most, 1, refusing, admitting}));
}

}  // namespace tilegate::bench
