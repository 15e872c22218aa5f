// What Envoy, Traefik and Caddy send to tilegate-rls.

#include <map>
#include <string>

#include "envoy/forward_auth.hpp"
#include "envoy/translation.hpp"
#include "fuzz/header_lines.hpp"
#include "fuzz/sendable.hpp"
#include "fuzz/targets.hpp"
#include "support/hostile_requests.hpp"

namespace tilegate::fuzz {
namespace {

const http::Filter& filter_behind_gateway() {
  static const http::Filter filter = test::open_filter_of_every_protocol();
  return filter;
}

/// A call as for `try_request`. Beast reads the wire format.
bool try_forward_auth(std::string_view input) {
  const http::Filter& filter = filter_behind_gateway();
  rls::GatewayCall call;
  call.method_string(std::string(detail::take_until(input, ' ')));
  call.target(std::string(detail::take_until(input, '\n')));
  for (const auto& [name, value] : take_headers(input)) {
    call.insert(std::string(name), std::string(value));
  }
  call.body() = input;

  const auto policy = filter.gate().policy();
  const rls::ForwardedRequest strangers(call, Address::v4(0xC000020A), policy->definition());
  require(strangers.rejection().has_value(), "only a trusted gateway is believed");
  const rls::ForwardedRequest forwarded(call, Address::v4(0x7F000001), policy->definition());
  if (forwarded.rejection()) {
    require(forwarded.rejection()->result_int() >= 400, "a rejected call is not passed on");
    return false;
  }
  const http::Admission admission = filter.admit(forwarded.request());
  require_sendable(admission);
  const bool is_passed_on =
      forwarded.reply(admission).result_int() < 300 && !call.target().starts_with("/direct");
  require(!is_passed_on || !admission.answered(), "a request that was answered is not passed on");
  return is_passed_on;
}

/// Descriptors of `key:value` lines, with an empty line between two. Protobuf reads the wire
/// format.
bool try_descriptors(std::string_view input) {
  rls::Question question;
  while (!input.empty()) {
    auto& descriptor = *question.add_descriptors();
    for (const auto& [key, value] : take_headers(input)) {
      auto& entry = *descriptor.add_entries();
      entry.set_key(std::string(key));
      entry.set_value(std::string(value));
    }
  }
  const rls::DescribedRequest described(question, "x-api-key");
  if (!described.status().ok()) {
    require_no_key_in(std::string(described.status().message()));
    return false;
  }
  const http::Admission admission = filter_behind_gateway().admit(described.request());
  require_sendable(admission);
  rls::Verdict verdict;
  rls::write_verdict(admission, question.descriptors_size(), verdict);
  const bool is_forwarded = verdict.overall_code() == rls::Verdict::OK;
  require(is_forwarded != admission.answered(), "Envoy forwards what was not answered");
  require(rls::Verdict().ParseFromString(verdict.SerializeAsString()), "a verdict can be read");
  return is_forwarded;
}

}  // namespace

bool try_gateway(std::string_view input) {
  static const std::map<char, Target> kParsers = {{'d', try_descriptors}, {'f', try_forward_auth}};
  return try_by_letter(kParsers, input);
}

}  // namespace tilegate::fuzz
