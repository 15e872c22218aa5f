#include "http/fixture.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <stdexcept>

#include "tilegate/policy/api_key.hpp"

namespace tilegate::http {

Reply::Reply(const Admission& admission)
    : answered(admission.answered()),
      is_preflight(admission.is_preflight()),
      status(admission.status()),
      body(admission.body()),
      consumer(admission.decision().consumer()),
      domain(admission.decision().domain()),
      channel(admission.decision().channel()),
      cost(admission.decision().price().quota) {
  admission.for_each_header([this](std::string_view name, std::string_view value) {
    std::string& joined = headers[std::string(name)];
    joined.append(joined.empty() ? "" : ", ").append(value);
  });
}

std::optional<std::string> Reply::header(const std::string& name) const {
  const auto found = headers.find(name);
  return found != headers.end() ? std::optional(found->second) : std::nullopt;
}

namespace {

std::string with_digests(std::string_view yaml) {
  std::string text(yaml);
  for (std::size_t at = text.find("KEY("); at != text.npos; at = text.find("KEY(")) {
    const std::size_t end = text.find(')', at);
    const ApiKeyDigest digest = digest_api_key(text.substr(at + 4, end - at - 4));
    text.replace(at, end + 1 - at, fmt::format("'{:02x}'", fmt::join(digest, "")));
  }
  return text;
}

}  // namespace

std::string errors_in(std::string_view yaml) {
  return std::string(parse_policy(with_digests(yaml)).status().message());
}

void FilterTest::load(std::string_view yaml) {
  const auto policy = parse_policy(with_digests(yaml), options.load);
  if (!policy.ok()) throw std::invalid_argument(policy.status().ToString());
  options.gate.clock = clock;
  filter.emplace(std::make_shared<Gate>(*policy, store, options.gate), options);
}

}  // namespace tilegate::http
