#include "cli/init/site_policy.hpp"

#include <absl/strings/str_join.h>
#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <stdexcept>
#include <string_view>

#include "cli/init/templates.hpp"
#include "cli/terminal.hpp"
#include "tilegate/policy/load.hpp"

namespace tilegate::cli {
namespace {

constexpr std::string_view kShadowMode = R"(
# Shadow mode: a caller who is over a limit is served, and the refusal is only recorded.
# Set this to 100 to enforce the limits.
enforce_percent: 0

)";

constexpr std::string_view kChannelsForAnyPath =
    R"(      # These two take every other path. Put your own channels above them.
      - {name: other.tiles, url_path: "/**/{z}/{x}/{y}{scale}.{format}"}
      - {name: other, url_path: "/**", protocol: ows}   # Add `server: mapserver|geoserver|qgis`.
)";

/// Replaces the text from `first` up to the next `end`, which stays.
void replace_section(std::string& policy, std::string_view first, std::string_view end,
                     std::string_view replacement) {
  const std::size_t from = policy.find(first);
  const std::size_t to = policy.find(end, from);
  if (to == policy.npos) throw std::logic_error(fmt::format("the starter lacks '{}'", first));
  policy.replace(from, to - from, replacement);
}

std::string yaml_name(const std::string& name) try {
  return nlohmann::json(name).dump();
} catch (const nlohmann::json::type_error&) {
  throw Error("a layer's name is not UTF-8, and the capabilities declare no encoding that fits");
}

std::string layers_section(const Catalogue& catalogue) {
  const auto append_name = [](std::string* out, const std::string& name) {
    *out += yaml_name(name);
  };
  std::string text =
      "      # A group costs the sum of its members. A name that is not listed costs as much as\n"
      "      # all layers together, so keep this list up to date.\n"
      "      layers:\n";
  for (const std::string& layer : catalogue.layers) {
    if (catalogue.groups.count(layer) == 0) {
      text += fmt::format("        {}: {{factor: 1}}\n", yaml_name(layer));
    }
  }
  for (const auto& [group, members] : catalogue.groups) {
    if (catalogue.layers.count(group) > 0) {
      text += fmt::format("        # {} names both a layer and a group.\n", yaml_name(group));
    } else {
      text += fmt::format("        {}: {{members: [{}]}}\n", yaml_name(group),
                          absl::StrJoin(members, ", ", append_name));
    }
  }
  return text;
}

}  // namespace

std::string SitePolicy::text() const {
  std::string policy(kStarterPolicy);
  if (trusts_loopback) {
    replace_section(policy, "\ntrusted_proxies:", "]", "\ntrusted_proxies: [127.0.0.1");
  }
  if (is_for_host) {
    policy.replace(policy.find("\n\n") + 1, 1, kShadowMode);
    policy += kChannelsForAnyPath;
  }
  if (!catalogue.layers.empty()) {
    replace_section(policy, "      # layers:", "    cors:", layers_section(catalogue));
  }
  required(parse_policy(policy));
  return policy;
}

}  // namespace tilegate::cli
