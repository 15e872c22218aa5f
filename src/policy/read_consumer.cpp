#include <absl/strings/ascii.h>
#include <absl/time/civil_time.h>
#include <absl/time/time.h>
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "policy/read.hpp"
#include "policy/restrictions.hpp"
#include "tilegate/detail/percent_decoding.hpp"
#include "tilegate/policy/api_key.hpp"

namespace tilegate::policy_file {
namespace {

/// No message shows the text, which may be the key itself.
std::optional<ApiKeyDigest> read_digest(const Value& value) {
  const std::optional<std::string> text = value.text();
  if (!text) return std::nullopt;
  const absl::string_view hex = absl::StripAsciiWhitespace(*text);
  ApiKeyDigest digest{};
  const auto is_digit = [](unsigned char c) { return absl::ascii_isxdigit(c); };
  if (hex.size() != 2 * digest.size() || !std::all_of(hex.begin(), hex.end(), is_digit)) {
    value.error(fmt::format("`{}` is not a digest of 64 hexadecimal digits", value.name()),
                "if this is the key itself, replace it with what `tilegate key -` makes of it");
    return std::nullopt;
  }
  // Abseil has no call for this that both its old and its new versions accept without a warning.
  for (std::size_t i = 0; i < digest.size(); ++i) {
    digest[i] = static_cast<std::uint8_t>(16 * detail::hex_value(hex[2 * i]) +
                                          detail::hex_value(hex[2 * i + 1]));
  }
  static const ApiKeyDigest kOfEmptyKey = digest_api_key("");
  if (digest == kOfEmptyKey) {
    value.error(fmt::format("`{}` is the digest of an empty key", value.name()),
                "make one with `tilegate key`");
    return std::nullopt;
  }
  return digest;
}

/// The year comes first and has four digits, since other orders are ambiguous.
std::optional<DateTime> parse_date_time(const std::string& written) {
  std::string text = folded(written);
  std::replace(text.begin(), text.end(), '/', '-');
  if (text.find('-') != 4) return std::nullopt;
  if (const std::size_t gap = text.find_first_of("t "); gap != text.npos) text[gap] = ' ';
  for (const std::string_view format : {"%Y-%m-%d", "%Y-%m-%d %H:%M", "%Y-%m-%d %H:%M:%E*S",
                                        "%Y-%m-%d %H:%M %Ez", "%Y-%m-%d %H:%M:%E*S %Ez"}) {
    absl::Time time;
    if (!absl::ParseTime(std::string(format), text, &time, nullptr)) continue;
    return DateTime{absl::ToCivilSecond(time, absl::UTCTimeZone()), format.back() == 'z'};
  }
  return std::nullopt;
}

std::optional<DateTime> read_expiry(const Value& value) {
  const std::optional<std::string> text = value.text();
  if (!text || means_never(*text)) return std::nullopt;
  const std::optional<DateTime> time = parse_date_time(*text);
  if (!time) value.reject("a date or a time", "write it like 2027-03-01 or 2027-03-01T12:00:00Z");
  return time;
}

void read_key(const Value& item, std::vector<ApiKey>& keys) {
  static const Shape kShape = {
      "a key",
      {"name", "sha256", "expires", "is_active", "origins", "cidr_list", "domains", "quota_tier",
       "rate_limiting", "per_visitor"},
      "write `is_active: false` to shut the key out",
      {"description"},
      {misplaced_own_limits(),
       misplaced_tier(),
       {{"key", "api_key", "api_key_sha256"},
        "a policy holds no keys: put what `tilegate key -` makes of it under `sha256`"}}};
  const Fields fields(item, kShape);
  ApiKey key = {fields.required("name")};
  key.origin = item.origin();
  const std::optional<ApiKeyDigest> digest =
      fields.required("sha256").empty() ? std::nullopt : read_digest(fields["sha256"]);
  key.expires = read_expiry(fields["expires"]);
  key.active = fields["is_active"].flag().value_or(true);
  key.origins = read_origins(fields["origins"]);
  key.networks = read_networks(fields["cidr_list"]);
  key.domains = fields["domains"].texts();
  key.entitlement = read_entitlement(fields, read_rules(fields["rate_limiting"]));
  key.per_visitor = read_stacked_allowance(fields["per_visitor"]);
  if (key.name.empty() || !digest) return;
  key.digest = *digest;
  keys.push_back(std::move(key));
}

void read_top_up(const Value& item, std::vector<TopUp>& top_ups) {
  static const Shape kShape = {"a top-up", {"units", "date", "domain", "description"}};
  const Fields fields(item, kShape);
  const std::optional<Units> units =
      fields.required("units").empty() ? std::nullopt : fields["units"].whole(1);
  const std::string written = fields.required("date");
  const std::optional<DateTime> date = parse_date_time(written);
  if (!written.empty() && (!date || written.find(':') != written.npos)) {
    return fields["date"].reject("a date", "write it like 2026-12-28");
  }
  if (!units || !date) return;
  top_ups.push_back({*units, absl::CivilDay(date->civil), fields["domain"].text().value_or(""),
                     fields["description"].text().value_or(""), item.origin()});
}

}  // namespace

const Shape& consumer_shape() {
  static const Keys kPlanKeys = {"keys", "expires", "billing_day", "top_ups"};
  static const Shape kShape = {
      "a consumer",
      Keys{"name", "quota_tier", "rate_limiting", "api_key_sha256", "username", "id", "is_active"} +
          kPlanKeys,
      "write `is_active: false` to shut the consumer out",
      {"type", "description", "should_delete"},
      {misplaced_own_limits(),
       misplaced_tier(),
       misplaced_queueing(),
       {{"api_key", "api_keys"},
        "a policy holds no keys: put what `tilegate key -` makes of it under `api_key_sha256`"}},
      OtherKeys::skip,
      kPlanKeys};
  return kShape;
}

void read_consumer(const Fields& fields, Consumer& consumer) {
  consumer.entitlement = read_entitlement(fields, read_rules(fields["rate_limiting"]));
  consumer.username = fields["username"].text().value_or("");
  consumer.id = fields["id"].text().value_or("");
  consumer.active =
      fields["is_active"].flag().value_or(true) && !is_switched_off(*fields.mapping().node());
  for (const Value& item : fields["api_key_sha256"].items()) {
    if (const auto digest = read_digest(item)) consumer.api_keys.push_back(*digest);
  }
  for (const Value& item : fields["keys"].items()) read_key(item, consumer.keys);
  consumer.expires = read_expiry(fields["expires"]);
  consumer.billing_day = static_cast<int>(fields["billing_day"].whole(1, 31).value_or(1));
  for (const Value& item : fields["top_ups"].items()) read_top_up(item, consumer.top_ups);
}

}  // namespace tilegate::policy_file
