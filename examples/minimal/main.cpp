// Prices three tiles, charges them to a consumer, and prints what a server would answer.

#include <iostream>
#include <tilegate/tilegate.hpp>

int main() {  // NOLINT(bugprone-exception-escape): only if memory runs out.
  const tilegate::Bucket bucket = {tilegate::Rate::per_second(10), /*burst=*/100};
  const tilegate::Quota quota = {/*limit=*/50'000, tilegate::PeriodUnit::month};
  tilegate::PolicyDefinition definition;
  definition.tiers = {{"Gold", tilegate::always({bucket, {quota}})}};
  definition.consumers = {{"acme", {/*tier=*/"Gold"}}};
  definition.domains = {{"cadastre"}};

  const auto policy = tilegate::Policy::build(definition);
  if (!policy.ok()) {
    std::cerr << policy.status().message() << '\n';
    return 1;
  }
  const tilegate::Gate gate(*policy, std::make_shared<tilegate::MemoryStore>());

  for (const int zoom : {18, 3, 3}) {
    const auto decision = gate.admit({"acme"}, "cadastre", tilegate::Tile{zoom, 4, 2});
    std::cout << "zoom " << zoom << ": " << tilegate::http::status(decision) << '\n';
    tilegate::http::for_each_header(decision, [](std::string_view name, std::string_view value) {
      std::cout << "  " << name << ": " << value << '\n';
    });
  }
}
