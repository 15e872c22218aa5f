#pragma once

// What a web server can write to its access log about a decision.

#include <array>
#include <string_view>
#include <variant>

#include "tilegate/decision.hpp"

namespace tilegate::host {

/// A text lasts as long as its decision.
using LogValue = std::variant<std::string_view, Units>;

struct LogVariable {
  const char* name;
  LogValue (*read)(const Decision&);
};

inline constexpr std::array<LogVariable, 14> kLogVariables = {{
    {"tilegate_outcome", [](const Decision& d) -> LogValue { return to_string(d.outcome()); }},
    {"tilegate_consumer", [](const Decision& d) -> LogValue { return d.consumer(); }},
    {"tilegate_tier", [](const Decision& d) -> LogValue { return d.tier(); }},
    {"tilegate_rule", [](const Decision& d) -> LogValue { return d.rule(); }},
    {"tilegate_domain", [](const Decision& d) -> LogValue { return d.domain(); }},
    {"tilegate_channel", [](const Decision& d) -> LogValue { return d.channel(); }},
    {"tilegate_cost", [](const Decision& d) -> LogValue { return d.price().bucket; }},
    {"tilegate_billed",
     [](const Decision& d) -> LogValue { return d.allowed() ? d.price().quota : 0; }},
    {"tilegate_degraded",
     [](const Decision& d) -> LogValue { return std::string_view(d.degraded() ? "1" : "0"); }},
    {"tilegate_unenforced",
     [](const Decision& d) -> LogValue {
       return d.unenforced() ? to_string(*d.unenforced()) : std::string_view();
     }},
    {"tilegate_pool", [](const Decision& d) -> LogValue { return d.pool(); }},
    {"tilegate_wait_ms",
     [](const Decision& d) -> LogValue { return millis_rounded_up(d.waited()); }},
    {"tilegate_unenforced_wait_ms",
     [](const Decision& d) -> LogValue { return millis_rounded_up(d.unenforced_wait()); }},
    {"tilegate_policy_version",
     [](const Decision& d) -> LogValue { return std::string_view(d.policy().version()); }},
}};

}  // namespace tilegate::host
