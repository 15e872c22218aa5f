#include "http/refusal.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <exception>
#include <string>
#include <vector>

#include "http/exception_report.hpp"
#include "http/json.hpp"
#include "http/status_phrase.hpp"
#include "tilegate/http/headers.hpp"

namespace tilegate::http {
namespace {

/// A cost model's missing fact may be a mere phrase.
std::string as_sentence(std::string_view text) {
  std::string sentence(text);
  if (sentence.empty()) return sentence;
  sentence[0] = absl::ascii_toupper(static_cast<unsigned char>(sentence[0]));
  return sentence.back() == '.' ? sentence : sentence + '.';
}

/// The part of the price that did not fit.
Units refused_cost(const Decision& decision) {
  const Price price = decision.price();
  const bool by_bucket = decision.outcome() == Outcome::rate_limited ||
                         (decision.ceiling() && price.quota <= *decision.ceiling());
  return by_bucket ? price.bucket : price.quota;
}

/// A refusal's members, and the same in words: a map client shows nothing but `detail`.
class Problem {
 public:
  Problem(const Decision& decision, const protocols::Flaw* flaw, std::string_view origin,
          int status)
      : decision_(decision),
        domain_(decision.internals().domain),
        cost_(refused_cost(decision)),
        detail_(flaw != nullptr && !flaw->detail.empty() ? flaw->detail
                                                         : as_sentence(decision.reason())) {
    members_["type"] = "about:blank";
    members_["title"] = status_phrase(status);
    members_["status"] = status;
    members_["error"] = to_string(decision.outcome());
    members_["cost"] = cost_;
    members_["scope"] = to_string(decision.scope());
    if (const auto wait = decision.retry_after()) members_["retry_after"] = *wait;
    if (flaw != nullptr && !flaw->parameter.empty()) members_["parameter"] = flaw->parameter;
    if (status == 429) say_whose_limit();
    if (decision.reason() == detail::kWrongOrigin) add_origin(detail::origin_text(origin));
    add_remedy();
    members_["detail"] = detail_;
  }

  std::string json() const { return json_text(members_); }

  std::string report(const RefusalContext& context) const {
    const Json valid = Json::parse(json());  // Now all of it is UTF-8.
    const std::string parameter = valid.value("parameter", "");
    return exception_report(
        {context.service, context.version.view(),
         parameter.empty() ? to_string(decision_.outcome()) : "InvalidParameterValue", parameter,
         valid.value("detail", "")});
  }

 private:
  void say(std::string_view sentence) { detail_.append(" ").append(sentence); }

  void say_whose_limit() {
    constexpr std::array<std::string_view, kScopeNames.size()> kSentences = {
        "",
        "All callers share this limit.",
        "This is the limit of the API key.",
        "This is the limit for each visitor of the site.",
        "All callers without a key in your network share this limit.",
        "All callers without a key share this limit."};
    if (decision_.scope() != Scope::consumer) {
      say(kSentences[static_cast<std::size_t>(decision_.scope())]);
    }
  }

  void add_origin(const std::string& origin) {
    members_["origin"] = origin.empty() ? Json() : Json(origin);
    say(origin.empty() ? "The request had neither an `Origin` nor a `Referer` header."
                       : fmt::format("The request came from {}.", origin));
  }

  void add_remedy() {
    switch (decision_.outcome()) {
      case Outcome::rate_limited:
        say(fmt::format("This request costs {}.", cost_));
        [[fallthrough]];
      case Outcome::overloaded:
      case Outcome::store_unavailable:
        return say(fmt::format("Retry in {} s.", decision_.retry_after().value_or(1)));
      case Outcome::quota_exhausted:
        return add_quota();
      case Outcome::too_expensive:
        return add_ceiling();
      case Outcome::unauthenticated:
        return add_key_places();
      default:
        return;
    }
  }

  void add_quota() {
    const Balances balances = decision_.balances();
    if (const Balance* quota = detail::choose_shown(balances, decision_.scope()).quota) {
      const std::string reset(detail::iso_date(quota->resets_at).view());
      const std::string guidance =
          fmt::format("A retry cannot succeed before the quota resets at {}.", reset);
      members_["limit"] = quota->limit;
      members_["resets_at"] = reset;
      members_["guidance"] = guidance;
      // A fallback's count is not the caller's balance.
      if (!decision_.degraded()) {
        members_["used"] = quota->used;
        say(fmt::format("This request costs {}, with {} of {} used.", cost_, quota->used,
                        quota->limit));
      }
      say(guidance);
    }
    if (domain_.bulk_url.empty()) return;
    members_["bulk_url"] = domain_.bulk_url;
    say(fmt::format("For bulk downloads, see {}", domain_.bulk_url));
  }

  void add_ceiling() {
    if (const std::optional<Units> ceiling = decision_.ceiling()) {
      members_["ceiling"] = *ceiling;
      say(fmt::format("It costs {}, and the ceiling is {}: ask for less at a time.", cost_,
                      *ceiling));
    }
    if (domain_.async_url.empty()) return;
    members_["async_url"] = domain_.async_url;
    say(fmt::format("For large jobs, see {}", domain_.async_url));
  }

  void add_key_places() {
    const detail::CompiledPolicy& policy = decision_.policy().compiled();
    if (policy.accounts_by_api_key.empty() || !decision_.consumer().empty()) return;
    const Identity& identity = policy.definition.identity;
    std::vector<std::string> places;
    const auto add = [&](const std::string& name, std::string_view kind) {
      if (!name.empty()) places.push_back(fmt::format("the `{}` {}", name, kind));
    };
    add(identity.header, "header");
    for (const std::string& name : identity.more_headers) add(name, "header");
    add(identity.parameter, "parameter");
    for (const std::string& name : identity.more_parameters) add(name, "parameter");
    add(identity.path_prefix.value, "prefix of the path");
    if (!places.empty()) say(fmt::format("Keys go in {}.", fmt::join(places, " or ")));
  }

  const Decision& decision_;
  const detail::ResolvedDomain& domain_;
  Units cost_;
  std::string detail_;
  Json members_;
};

}  // namespace

detail::Answer refusal(const Decision& decision, const RefusalContext& context) noexcept {
  const bool is_flawed = decision.outcome() == Outcome::bad_request && context.flaw;
  detail::Answer answer{is_flawed ? context.flaw->status : status(decision)};
  try {
    const Problem problem(decision, is_flawed ? &*context.flaw : nullptr, context.origin,
                          answer.status);
    answer.headers.emplace_back(
        "Content-Type", context.speaks_ows ? kReportContentType : "application/problem+json");
    answer.body = context.speaks_ows ? problem.report(context) : problem.json();
  } catch (const std::exception&) {
    answer.headers.clear();
  }
  return answer;
}

}  // namespace tilegate::http
