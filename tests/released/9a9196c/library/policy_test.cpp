// tilegate/policy.

#include "tilegate/policy/policy.hpp"
#include "library/own_parts.hpp"
#include "site.hpp"
#include "tilegate/policy/address.hpp"
#include "tilegate/policy/api_key.hpp"
#include "tilegate/policy/definition.hpp"
#include "tilegate/policy/diagnostics.hpp"
#include "tilegate/policy/load.hpp"

namespace released {

TEST(Policies, Addresses) {
  constexpr Address four = Address::v4(0xC000020A);
  static_assert(four.is_v4() && Address::v6(four.bytes()) == four && four != Address());
  const Address::Bytes bytes = Address::parse("2001:db8::1")->bytes();
  EXPECT_EACH((four.prefix(24).to_string(), Address::v6(bytes).to_string()), "192.0.2.0",
              "2001:db8::1");
  EXPECT_FALSE(Address::parse("nowhere"));

  constexpr Network network(four, 24);
  static_assert(network.contains(four) && network.contains(Network(four, 28)));
  EXPECT_EACH((network.to_string(), network.is_all_v4(), Network::parse("0.0.0.0/0")->is_all_v4()),
              "192.0.2.0/24", false, true);
}

TEST(Policies, ApiKeys) {
  const ApiKeyDigest digest = digest_api_key("test");
  EXPECT_EACH((digest.size(), digest.front(), digest.back()), 32, 0x9f, 0x08);
  EXPECT_NE(generate_api_key().value(), generate_api_key().value());
}

TEST(Policies, DefinitionKeepsItsOrderAndBuilds) {
  const Origin at{std::make_shared<const std::string>("made.yaml"), 7, 9};
  EXPECT_EACH((*at.file, at.line, at.column), "made.yaml", 7, 9);
  constexpr Hours night{1320, 360};
  static_assert(night.from == 1320 && night.to == 360 && night.contains(0) && !night.contains(720));
  const Allowance allowance{std::nullopt, {Quota{500}}};
  const Network office = *Network::parse("10.0.0.0/8");
  CostSettings cost;
  cost.write = 20;

  const TimeRange range{allowance, night, true, false, at};
  EXPECT_EACH((range.allowance.quotas[0].limit, range.hours->to, range.disabled, range.disallowed,
               range.origin.line),
              500, 360, true, false, 7);
  const Rule rule{{range}, {office}, {"maps"}, "office", at};
  EXPECT_EACH(
      (rule.time_ranges.size(), rule.networks.size(), rule.domains[0], rule.name, rule.origin.line),
      1, 1, "maps", "office", 7);
  const Tier tier{"Gold", always(allowance), "paid", cost, at};
  EXPECT_EACH((tier.name, tier.rules.size(), tier.description, tier.cost->write, tier.origin.line),
              "Gold", 1, "paid", 20, 7);
  const Entitlement gold{"Gold", {}, at};
  EXPECT_EACH((gold.tier, gold.rules.size(), gold.origin.line), "Gold", 0, 7);
  const Consumer acme{"acme", gold, {digest_api_key("test")}, "user", "id-1", false, at};
  EXPECT_EACH((acme.name, acme.entitlement.tier, acme.api_keys.size(), acme.username, acme.id,
               acme.active, acme.origin.line),
              "acme", "Gold", 1, "user", "id-1", false, 7);
  const Group group{"all", "Gold", {"acme"}, at};
  EXPECT_EACH((group.name, group.tier, group.members[0], group.origin.line), "all", "Gold", "acme",
              7);
  const Channel files{"files",
                      "/files/**",
                      Protocol::path_template,
                      "maps.example",
                      {"GET"},
                      RequestKind::metadata,
                      "swiss",
                      false,
                      gold,
                      at};
  EXPECT_EACH((files.name, files.url_path, files.protocol, files.host, files.methods[0], files.kind,
               files.grid, files.free, files.entitlement.tier, files.origin.line),
              "files", "/files/**", Protocol::path_template, "maps.example", "GET",
              RequestKind::metadata, "swiss", false, "Gold", 7);
  const Grid grid{"swiss", {4000, 2000}, at};
  EXPECT_EACH((grid.name, grid.resolutions[1], grid.origin.line), "swiss", 2000, 7);
  const HeaderFamilies families{false, true, false};
  EXPECT_EACH((families.x_ratelimit, families.x_quota, families.ietf, HeaderFamilies{true}.ietf),
              false, true, false, false);

  const AdjustEstimate adjust = [](const MapRequest&, Estimate& estimate) {
    ++estimate.price.quota;
  };
  const DomainSettings set{cost,
                           std::make_shared<ZoomCost>(),
                           adjust,
                           FailMode::local,
                           FailMode::closed,
                           99,
                           50.0,
                           "https://bulk.example",
                           "https://async.example",
                           families,
                           RetryAfterFormat::http_date,
                           std::vector<std::string>{"*"},
                           at};
  EXPECT_TRUE(set.cost && set.cost_model && set.adjust_estimate);
  EXPECT_EACH((set.on_read_failure, set.on_write_failure, set.closed_above_cost,
               set.enforce_percent, set.bulk_url, set.async_url, set.headers->x_quota,
               set.retry_after, set.cors->at(0), set.origin.line),
              FailMode::local, FailMode::closed, 99, 50, "https://bulk.example",
              "https://async.example", true, RetryAfterFormat::http_date, "*", 7);
  const Domain maps{"maps",
                    {files,
                     {"ows", "/ows", Protocol::ows},
                     {"api", "/api/**", Protocol::ogcapi},
                     {"rest", "/rest/**", Protocol::arcgis}},
                    set,
                    at};
  EXPECT_EACH((maps.name, maps.channels.size(), maps.settings.closed_above_cost, maps.origin.line),
              "maps", 4, 99, 7);
  const Anonymous anyone{gold, 24, 48, at};
  EXPECT_EACH((anyone.entitlement.tier, anyone.ipv4_prefix, anyone.ipv6_prefix, anyone.origin.line),
              "Gold", 24, 48, 7);

  DomainSettings defaults;
  defaults.retry_after = RetryAfterFormat::seconds;
  const PolicyDefinition whole{{tier},
                               {acme},
                               {group},
                               {maps},
                               {Channel{"old", "/old"}},
                               {grid},
                               defaults,
                               anyone,
                               Setting{"Gold", at},
                               {"Europe/Berlin"},
                               Unmatched::allow,
                               {office},
                               Identity{"x-token", "token"},
                               "x-domain",
                               "/prices"};
  const std::shared_ptr<const Policy> policy = Policy::build(whole).value();
  const PolicyDefinition& kept = policy->definition();
  EXPECT_EACH(
      (kept.tiers[0].name, kept.consumers[0].name, kept.groups[0].name, kept.domains[0].name,
       kept.channels[0].name, kept.grids[0].name, kept.defaults.retry_after,
       kept.anonymous.ipv4_prefix, kept.default_tier.value, kept.default_tier.origin.line),
      "Gold", "acme", "all", "maps", "old", "swiss", RetryAfterFormat::seconds, 24, "Gold", 7);
  EXPECT_EACH((kept.timezone.value, kept.unmatched, kept.trusted_proxies.size(),
               kept.identity.header, kept.identity.parameter, kept.domain_header, kept.prices_path),
              "Europe/Berlin", Unmatched::allow, 1, "x-token", "token", "x-domain", "/prices");
  EXPECT_EQ(policy->calendar().minute_of_day(kNoon), 14 * 60);

  PolicyDefinition edited = kept;
  EXPECT_EQ(Policy::build(edited).value()->version(), policy->version());
  edited.unmatched = Unmatched::refuse;
  EXPECT_NE(Policy::build(edited).value()->version(), policy->version());
  edited.tiers.clear();
  Diagnostics found;
  EXPECT_TRUE(absl::IsInvalidArgument(Policy::build(edited, &found).status()));
  EXPECT_TRUE(found.has_errors());
}

TEST(Policies, Diagnostics) {
  const Diagnostic one{Severity::warning, {std::make_shared<std::string>("a"), 1, 2}, "why", "how"};
  EXPECT_EACH((one.origin.line, one.cause, one.remedy, one.to_string()), 1, "why", "how",
              "a:1:2: warning: why; how");
  Diagnostics found;
  found.warning({}, "why", "how");
  EXPECT_TRUE(found.status().ok());
  found.error({}, "why", "how");
  EXPECT_EACH((found.all().at(1).severity, found.has_errors(), found.status().ok()),
              Severity::error, true, false);
}

TEST(Policies, LoadAndParse) {
  const Site site;
  EXPECT_EQ(load_policy(site.policy()).value()->version(),
            parse_policy(kPolicy).value()->version());
  Diagnostics found;
  const LoadOptions options{&found, [](PolicyDefinition& read) { read.prices_path = "/p"; },
                            "text"};
  EXPECT_TRUE(options.diagnostics == &found && options.amend && options.text_name == "text");
  EXPECT_EQ(load_policy(site.policy(), options).value()->definition().prices_path, "/p");
  found = Diagnostics();
  EXPECT_FALSE(parse_policy("timezone: Nowhere/Land", options).ok());
  EXPECT_EQ(*found.all().at(0).origin.file, "text");
}

}  // namespace released
