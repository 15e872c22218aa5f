#include "policy/restrictions.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <string>

#include "policy/key_words.hpp"
#include "policy/value.hpp"
#include "tilegate/cost/detail/crs_code.hpp"
#include "tilegate/policy/address.hpp"

namespace tilegate::policy_file {
namespace {

using RestrictionKind = Restriction::Kind;
using detail::is_one_of;

bool means_yes(std::string_view word) { return is_one_of(word, {"true", "yes", "y", "on", "1"}); }
bool means_no(std::string_view word) { return is_one_of(word, {"false", "no", "n", "off", "0"}); }
bool means_nothing(std::string_view word) {
  return is_one_of(word, {"never", "none", "null", "unlimited", "forever", "-1"});
}
bool means_everything(std::string_view word) {
  return is_one_of(word, {"*", "any", "all", "0.0.0.0/0", "::/0"});
}

/// One single value, with the topics of all the keys that lead to it.
class Statement {
 public:
  Statement(Topics topics, std::string_view value) : topics_(topics), value_(folded(value)) {}

  std::optional<RestrictionKind> restriction() const {
    if (value_.empty()) return std::nullopt;
    if (is_about(topic::kLimits) && !is_about(topic::kOther) && starts_with_digit() &&
        !is_address()) {
      return RestrictionKind::limits;
    }
    if (means_yes(value_) || means_no(value_)) return of_switch();
    if (means_everything(value_) && !is_about(topic::kOff)) return std::nullopt;
    // `valid_until: never` restricts nothing, but `allowed_ips: none` does.
    if (means_nothing(value_) && (is_about(topic::kExpiry | topic::kBound | topic::kEnd) ||
                                  !is_about(topic::kOn | topic::kStatus))) {
      return std::nullopt;
    }
    if (const auto kind = named_kind()) return kind;
    return of_list_or_word();
  }

 private:
  bool is_about(Topics topics) const { return (topics_ & topics) != 0; }
  /// With any further topic it switches a feature, as `mfa_enabled` and `ip_filter_enabled` do.
  bool is_main_switch() const {
    return is_about(topic::kOn | topic::kStatus) &&
           !is_about(~(topic::kOn | topic::kAllow | topic::kStatus | topic::kNot));
  }
  bool starts_with_digit() const {
    return absl::ascii_isdigit(static_cast<unsigned char>(value_[0]));
  }
  bool is_address() const {
    return Network::parse(value_.substr(0, value_.find_first_of(", "))).has_value();
  }

  std::optional<RestrictionKind> named_kind() const {
    if (is_about(topic::kExpiry)) return RestrictionKind::expiry;
    if (is_about(topic::kReferrers)) return RestrictionKind::referrers;
    if (is_about(topic::kAddresses)) return RestrictionKind::addresses;
    return std::nullopt;
  }

  std::optional<RestrictionKind> of_switch() const {
    const bool is_set = means_yes(value_) != is_about(topic::kNot);
    if (is_set) {
      if (const auto kind = named_kind()) return kind;
      if (is_about(topic::kOff)) return RestrictionKind::disabling;
      if (is_about(topic::kOnly) && !is_about(topic::kOther)) return RestrictionKind::other;
      return std::nullopt;
    }
    return is_main_switch() ? std::optional(RestrictionKind::disabling) : std::nullopt;
  }

  std::optional<RestrictionKind> of_list_or_word() const {
    const bool selects = is_about(topic::kOn | topic::kOff | topic::kOnly);
    // A bare address under any other key may be a version number.
    if (is_address() &&
        (selects || is_about(topic::kPlace | topic::kBound) || value_.find('/') != value_.npos)) {
      return RestrictionKind::addresses;
    }
    const bool is_bounded = is_about(topic::kBound) && (selects || is_about(topic::kNot));
    if ((is_bounded || is_about(topic::kEnd)) && starts_with_digit()) {
      return RestrictionKind::expiry;
    }
    if (is_about(topic::kRule)) return RestrictionKind::other;
    if (selects && is_about(topic::kSite)) return RestrictionKind::referrers;
    if (selects && is_about(topic::kPlace)) return RestrictionKind::addresses;
    if (is_about(topic::kOff)) return RestrictionKind::disabling;
    if (is_about(topic::kAllow | topic::kOnly)) return RestrictionKind::other;
    if (!is_about(topic::kStatus) && !is_main_switch()) return std::nullopt;
    const bool is_off = means_nothing(value_) ||
                        (topics_of(value_) & (topic::kOff | topic::kExpiry | topic::kNot)) != 0;
    return is_off ? std::optional(RestrictionKind::disabling) : std::nullopt;
  }

  Topics topics_;
  std::string value_;
};

Topics topics_of_key(const TreeNode& key) {
  // Alone, this is a rule's key. Zato's `domain` is that of a Windows account.
  return absl::EqualsIgnoreCase(key.text, "domains") ? topic::kRule : topics_of(key.text);
}

enum class Aliased : std::uint8_t { read, pass_over };

std::optional<Restriction> first_restriction(Topics topics, const TreeNode& key,
                                             const TreeNode& value, Aliased aliased) {
  if (value.is_aliased && aliased == Aliased::pass_over) return std::nullopt;
  if (value.kind == TreeNode::Kind::text) {
    const std::optional<RestrictionKind> kind = Statement(topics, value.text).restriction();
    return kind ? std::optional(Restriction{*kind, &key}) : std::nullopt;
  }
  const bool is_mapping = value.kind == TreeNode::Kind::mapping;
  for (std::size_t i = 0; i < value.children.size(); i += is_mapping ? 2 : 1) {
    const TreeNode& child = *value.children[i];
    const std::optional<Restriction> found =
        is_mapping ? first_restriction(topics | topics_of_key(child), child, *value.children[i + 1],
                                       aliased)
                   : first_restriction(topics, key, child, aliased);
    if (found) return found;
  }
  return std::nullopt;
}

/// Zato's own keys that only sound like restrictions: they are about its caches, alerts, messages
/// and tokens.
bool is_harmless_zato_key(const TreeNode& entry, std::string_view key) {
  return is_one_of(key, {"alerts", "cache_expiry", "claims", "extra_fields", "reject_expiry_limit",
                         "reject_empty_nonce_creat", "reject_stale_tokens", "response_cache",
                         "deprecation_sunset", "should_delete"}) ||
         (key == "ttl" && entry.text_under("type") == "jwt");
}

}  // namespace

std::string_view Restriction::remedy(std::string_view how_to_disable) const {
  constexpr std::array<std::string_view, 5> kRemedies = {
      "write `expires` on a consumer, or on one of its `keys`",
      "list the addresses under `cidr_list` in a rule of `rate_limiting` or of a tier, and refuse "
      "callers with a rule that has `disallowed: true`",
      "list them under `origins` in one of a consumer's `keys`, or in a rule of `rate_limiting`",
      "write `limit` and `limit_unit`, or `rate` and `burst`, under `rate_limiting` or in a tier "
      "that `quota_tier` names",
      "restrict by `cidr_list`, `domains` or `time_range` in a rule of `rate_limiting`, or shut a "
      "consumer out with `is_active: false`"};
  return kind == Kind::disabling ? how_to_disable : kRemedies[static_cast<std::size_t>(kind) - 1];
}

std::optional<Restriction> find_restriction(const TreeNode& entry, const TreeNode& key,
                                            const TreeNode& value) {
  if (is_harmless_zato_key(entry, key.text)) return std::nullopt;
  return first_restriction(topics_of_key(key), key, value, Aliased::read);
}

std::optional<Restriction> find_restriction_in_section(const TreeNode& key, const TreeNode& value) {
  constexpr Topics kRestricting = topic::kOff | topic::kOn | topic::kOnly | topic::kExpiry |
                                  topic::kAddresses | topic::kReferrers;
  const Topics topics = topics_of_key(key);
  const bool is_unrelated = (topics & topic::kOther) != 0 && (topics & kRestricting) == 0;
  // Zato's users name their own kinds of connection.
  if (is_unrelated || absl::StartsWith(key.text, "custom_")) return std::nullopt;
  return first_restriction(topics, key, value, Aliased::pass_over);
}

bool means_never(std::string_view value) {
  const std::string word = folded(value);
  return word.empty() || means_nothing(word) || means_no(word) || means_everything(word);
}

bool is_switched_off(const TreeNode& entry) {
  const std::string active = folded(entry.text_under("is_active"));
  return means_yes(folded(entry.text_under("should_delete"))) ||
         (!active.empty() && !means_yes(active));
}

}  // namespace tilegate::policy_file
