// Unknown keys that read like a restriction are errors. Other unknown keys are skipped.

#include <initializer_list>

#include "policy_file/loaded.hpp"
#include "tilegate/http/filter.hpp"
#include "tilegate/store/memory_store.hpp"

namespace tilegate {
namespace {

Loaded consumer_with(const std::string& keys) {
  return Loaded::from_text("security: [{name: a, rate_limiting: {rate: 1, burst: 99},\n  " + keys +
                           "}]");
}

void expect_refused(std::initializer_list<const char*> entries, const char* remedy) {
  for (const char* keys : entries) {
    const Loaded loaded = consumer_with(keys);
    EXPECT_TRUE(says(loaded.errors, {"tilegate does not enforce it"})) << keys;
    EXPECT_TRUE(says(loaded.errors, {remedy})) << keys;
  }
}

void expect_skipped(std::initializer_list<const char*> entries) {
  for (const char* keys : entries) {
    const Loaded loaded = consumer_with(keys);
    EXPECT_TRUE(says(loaded.errors, {})) << keys;
    EXPECT_TRUE(says(loaded.warnings, {"skipped"})) << keys;
  }
}

// clang-format off
TEST(PolicyRestrictions, ThatDisableNameIsActive) {
  expect_refused({
      "disabled: true", "suspended: yes", "active: false", "Enabled: 'False'", "enabled: 0",
      "isDisabled: true", "IS-SUSPENDED: 1", "isblocked: on", "inactive: true",
      "revoked_at: 2026-01-01", "status: suspended", "state: Inactive", "status: on hold",
      "access: none", "not_active: true", "account_enabled: no", "allowed: false",
      "disallowed: true", "banned: for abuse", "diasbled: true", "disbled: true",
      "suspeneded: true", "actvie: false", "enabeld: false", "settings: {enabled: false}",
      "metadata: {billing: {suspended: true}}", "tokens: [{name: k, is_active: false}]"},
      "write `is_active: false` to shut the consumer out");
}

TEST(PolicyRestrictions, ThatExpireNameExpires) {
  expect_refused({
      "expire: 2027-03-01", "expiresAt: 1800000000", "Expiry-Date: soon", "expired: true",
      "expiration: {date: 2027-03-01}", "exipres: 2027-03-01", "valid_until: 2027-03-01",
      "VALIDUNTIL: 2027-03-01", "valid: {to: 2027-03-01}", "not_after: 2027-03-01",
      "notBefore: 2027-03-01", "end_date: 2027-03-01", "trial_ends: 2027-03-01", "ttl: 30d"},
      "write `expires` on a consumer");
}

TEST(PolicyRestrictions, OfAddressesNameCidrList) {
  expect_refused({
      "cidr_list: [10.0.0.0/8]", "cidr_list: ['*', 10.0.0.0/8]", "ip: 192.0.2.1",
      "IPs: [192.0.2.1]", "allowedIPs: [192.0.2.1]", "ipwhitelist: 192.0.2.1",
      "white-list: [office]", "whitelsit: [office]", "allow_from: 192.0.2.1",
      "deny: [192.0.2.1]", "blocked_ips: 0.0.0.0/0", "allowed_ips: none",
      "addresses: ['2001:db8::1']", "adresses: [192.0.2.1]", "source_address: 192.0.2.1",
      "netze: [10.0.0.0/8]", "restrictions: {networks: [office]}"},
      "`cidr_list` in a rule of `rate_limiting`");
}

TEST(PolicyRestrictions, OfReferrersNameOrigins) {
  expect_refused({
      "allowed_referers: [a.example]", "referrers: '*.a.example'", "HTTP-Referer: a.example",
      "refferer: a.example", "origins: ['https://a.example']", "allowedOrigins: a.example",
      "orgins: [a.example]", "allowed_domains: [a.example]", "require_referer: true",
      "tokens: [{name: k, origins: [a.example]}]"},
      "under `origins`");
}

TEST(PolicyRestrictions, OfOtherKindsNameRules) {
  expect_refused({
      "rate_limit: 10/s", "dailyQuota: 0", "LIMIT: 5", "limits: {per_day: 5}"},
      "`limit_unit`");
  expect_refused({
      "domains: [basemap]", "allowed_layers: [roads]", "restricted: true",
      "time_range: [{time_from: '09:00'}]"},
      "`domains` or `time_range`");
}

TEST(PolicyRestrictions, PointToTheNestedKeyAndShowNoValue) {
  EXPECT_TRUE(says(consumer_with("meta: {owner: o, expires: secret}").errors,
                   {"p:2:20: error: a consumer has no key 'meta': 'expires' under it reads like a "
                    "restriction, but tilegate does not enforce it; write"}));
}

TEST(PolicyRestrictions, AreNoneIfTheValueRestrictsNothing) {
  expect_skipped({
      "disabled: false", "suspended: 'No'", "active: true", "enabled: 1", "allowed: yes",
      "status: active", "expire: never", "expiry: ", "expiry: ''", "key: a", "valid_until: never",
      "expired: false", "never_expires: true", "cidr_list: []", "cidr_list: [0.0.0.0/0, '::/0']",
      "allowed_referers: ['*']", "restrictions: {}", "restrictions: {ips: [], enabled: false}",
      "ip_filter_enabled: false", "rate_limit: unlimited"});
}

TEST(PolicyRestrictions, AreNotSeenInNotes) {
  expect_skipped({
      "owner: o", "email_address: o@a.example", "address: 1 High Street", "state: Bavaria",
      "website: https://a.example", "notes: disabled last year", "created_at: 2026-01-01",
      "approved_by: o", "last_active: 2026-01-01", "referred_by: o", "reference: 7",
      "original_name: b", "interactive: false", "unlocked: true", "banner: b",
      "mfa_enabled: false", "newsletter: {enabled: false}", "front_end: leaflet",
      "credit_limit: 500", "version: 1.2.3.4", "source: crm", "shipping: post", "описание: x"});
}

TEST(PolicyRestrictions, AreNotSeenInZatosKeys) {
  for (const char* value : {"true", "false", "60", "[text]"}) {
    for (const char* key : {
      "password", "realm", "header", "domain", "mode", "use_digest", "sign", "encrypt", "issuer",
      "subject", "audience", "jwks_url", "claims", "scopes", "signing_key",
      "signing_certificate_chain", "decryption_key", "peer_certificate", "trust_anchors",
      "cert_path", "key_path", "ca_certs_path", "client_cert_fingerprint",
      "client_cert_subject_dn", "principal", "keytab_path", "target_spn", "needs_delegation",
      "auth_endpoint", "auth_server_url", "client_id_field", "client_secret_field", "grant_type",
      "data_format", "extra_fields", "static_header", "is_static_token", "static_token",
      "static_prefix", "password_type", "reject_empty_nonce_creat", "reject_stale_tokens",
      "reject_expiry_limit", "nonce_freshness_time", "max_nonce_log", "type: jwt, ttl"}) {
      expect_skipped({(std::string(key) + ": " + value).c_str()});
    }
  }
  EXPECT_TRUE(says(Loaded::from_text(R"(
channel_rest:
  - {name: c, url_path: /c, is_active: true, service: s, security: a, groups: [g], timeout: 5,
     is_audit_log_active: false, should_include_in_openapi: false, gateway_service_list: [s],
     response_cache: {is_enabled: false, ttl: 60}, is_deprecated: true,
     deprecation_sunset: 2027-01-01, deprecation_successor: /d}
outgoing_amqp: [{name: q, is_active: false, address: 192.0.2.1, expiration: 60}]
custom_ip_lookup: [{name: l, is_active: false}]
)")
                       .errors,
                   {}));
}

// clang-format on

TEST(PolicyRestrictions, AreRefusedInOtherPlacesWithTheRemedyForEach) {
  const std::vector<std::pair<const char*, const char*>> cases = {
      {"groups: [{name: g, is_active: false}]", "`is_active: false` on each member"},
      {"groups: [{name: g, allowed_ips: 192.0.2.1}]", "`cidr_list`"},
      {"channel_rest: [{name: c, url_path: /, disabled: true}]",
       "`rate_limiting: {disallowed: true}`"},
      {"channel_soap: [{name: c, url_path: /, cidr_list: 10.0.0.0/8}]", "`cidr_list` in a rule"},
      {"domains: [{name: d, enabled: false}]", "each of its channels"},
      {"quota_tier: [{name: T, suspended: true}]", "on a tier with `disallowed: true`"},
      {"anonymous: {enabled: false}", "remove `anonymous`"},
      {"blocked_ips: [192.0.2.1]", "`cidr_list`"},
      {"revoked_keys: [k]", "under `security`"},
      {"def_sec: [{name: a, is_active: false}]", "under `security`"},
      {"consumers: [{name: a, disabled: true}]", "under `security`"}};
  for (const auto& [text, remedy] : cases) {
    EXPECT_TRUE(says(Loaded::from_text(text).errors, {remedy})) << text;
  }
}

TEST(PolicyRestrictions, AreNotSeenInASectionThatHoldsAnAnchor) {
  const std::string anchor = "office_ips: &office [10.0.0.0/8]\n";
  EXPECT_TRUE(says(Loaded::from_text(anchor + "trusted_proxies: *office").errors, {}));
  EXPECT_TRUE(
      says(Loaded::from_text(anchor + "security: [{name: a, ips: *office}]").errors, {"'ips'"}));
}

TEST(PolicyRestrictions, OfZatoTakeEffect) {
  const Loaded loaded = Loaded::from_text(R"(
security: [{name: kept, should_delete: false}, {name: deleted, should_delete: true}]
channel_rest:
  - {name: off, url_path: /off, is_active: False, free: true}
  - {name: deleted, url_path: /deleted, should_delete: true}
  - {name: write, url_path: /on, method: POST, is_active: false}
  - {name: read, url_path: /on, method: GET, is_active: true}
)");
  ASSERT_TRUE(says(loaded.errors, {}));
  const http::Filter filter(std::make_shared<Gate>(
      loaded.policy, std::make_shared<MemoryStore>(MemoryStoreOptions{4096, 4096})));
  const auto status = [&](const char* method, const char* path, const char* consumer) {
    const http::Admission admission = filter.admit({method, path, {}, {}, {}, consumer});
    return admission.answered() ? admission.status() : 200;
  };
  EXPECT_EQ(status("GET", "/on", "kept"), 200);
  EXPECT_EQ(status("GET", "/on", "deleted"), 401);
  EXPECT_EQ(status("POST", "/on", "kept"), 403);
  EXPECT_EQ(status("GET", "/off", "kept"), 403);
  EXPECT_EQ(status("GET", "/deleted", "kept"), 403);
}

}  // namespace
}  // namespace tilegate
