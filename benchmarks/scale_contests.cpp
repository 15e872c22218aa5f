// Ten times the consumers or channels should take about ten times as long to load, and about as
// long to decide.

#include <malloc.h>

#include <iterator>

#include "support/resident_bytes.hpp"
#include "tiered_gate.hpp"
#include "tilegate/http/filter.hpp"
#include "tilegate/policy/load.hpp"

namespace tilegate::bench {
namespace {

std::string policy_text(std::size_t consumers, std::size_t channels) {
  std::string text = fmt::format(
      "quota_tier: [{{name: T, rate: {}, burst: {}, limit: {}, limit_unit: month}}]\n"
      "default_tier: T\nsecurity:\n",
      kRate, kBurst, kLimit);
  const auto end = std::back_inserter(text);
  for (std::size_t i = 0; i < consumers; ++i) {
    fmt::format_to(end, "  - {{name: {}, quota_tier: T}}\n", name_of(i));
  }
  text += "domains:\n  - name: cadastre\n    channels:\n";
  for (std::size_t i = 0; i < channels; ++i) {
    fmt::format_to(end, "      - {{name: c{}, url_path: '/tiles/{}/{{z}}/{{x}}/{{y}}.png'}}\n", i,
                   name_of(i));
  }
  return text;
}

Contestant loading(std::size_t consumers, std::size_t channels) {
  return [=]() -> Body {
    return [text = policy_text(consumers, channels)](benchmark::State& state) {
      for ([[maybe_unused]] auto iteration : state) {
        benchmark::DoNotOptimize(parse_policy(text).value());
      }
    };
  };
}

Contestant building(std::size_t consumers) {
  return [=]() -> Body {
    return [definition = tiered_policy(consumers)](benchmark::State& state) {
      for ([[maybe_unused]] auto iteration : state) {
        benchmark::DoNotOptimize(Policy::build(definition).value());
      }
    };
  };
}

Finding measure_memory_growth(const Effort& /*effort*/) {
  const auto bytes_each = [](std::size_t consumers) {
    malloc_trim(0);  // What an earlier measurement has freed would be used again unseen.
    const std::int64_t before = test::resident_bytes();
    const Body gate = gate_with(consumers)();
    return static_cast<double>(test::resident_bytes() - before) / static_cast<double>(consumers);
  };
  const double few = bytes_each(100'000);
  const double many = bytes_each(1'000'000);
  return {Goal::at_most, std::nullopt, 10 * many / few,
          fmt::format("{:.0f} bytes each against {:.0f}", many, few)};
}

Contestant routing_among(std::size_t channels) {
  return [channels] {
    const auto filter = std::make_shared<http::Filter>(std::make_shared<Gate>(
        parse_policy(policy_text(1, channels)).value(), std::make_shared<MemoryStore>()));
    const auto target = std::make_shared<std::string>("/tiles/" + name_of(0) + "/14/8800/5373.png");
    return over_names(channels, [filter, target](std::string_view channel) {
      channel.copy(&(*target)[7], channel.size());
      http::Request request = {"GET", *target};
      request.consumer = "acme";
      return !filter->admit(request).answered();
    });
  };
}

}  // namespace

void add_scale_contests(Measurements& all) {
  const auto add = [&](const char* name, Contestant many, Contestant few) {
    all.push_back(
        measurement_of({name, Goal::at_most, std::nullopt, std::move(many), std::move(few)}));
  };
  add("scale: loading 100k consumers / 10k", loading(100'000, 1), loading(10'000, 1));
  add("scale: deciding among 100k consumers / 10k", gate_with(100'000), gate_with(10'000));
  add("scale: building 1M consumers / 100k", building(1'000'000), building(100'000));
  add("scale: deciding among 1M consumers / 100k", gate_with(1'000'000), gate_with(100'000));
  all.push_back({"scale: memory of 1M consumers / 100k", measure_memory_growth});
  add("scale: loading 1000 channels / 100", loading(1, 1000), loading(1, 100));
  add("scale: deciding among 1000 channels / 100", routing_among(1000), routing_among(100));
}

}  // namespace tilegate::bench
