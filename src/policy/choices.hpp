#pragma once

// How a policy file spells each enumerator, in the enumerators' order.

#include <array>
#include <string_view>

#include "tilegate/policy/definition.hpp"

namespace tilegate::policy_file {

inline constexpr std::array<std::string_view, 3> kFailModeNames = {"open", "local", "closed"};
inline constexpr std::array<std::string_view, 2> kOnExceedNames = {"refuse", "allow"};
inline constexpr std::array<std::string_view, 4> kProtocolNames = {"none", "ows", "ogcapi",
                                                                   "arcgis"};
inline constexpr std::array<std::string_view, 2> kQuotaScopeNames = {"domain", "account"};
inline constexpr std::array<std::string_view, 2> kRetryAfterNames = {"seconds", "http_date"};
inline constexpr std::array<std::string_view, 2> kUnmatchedNames = {"refuse", "allow"};

/// The same for the members of `HeaderFamilies`.
inline constexpr std::array<std::string_view, 3> kHeaderFamilyNames = {"x-ratelimit", "x-quota",
                                                                       "ietf"};
inline constexpr std::array kHeaderFamilies = {&HeaderFamilies::x_ratelimit,
                                               &HeaderFamilies::x_quota, &HeaderFamilies::ietf};

}  // namespace tilegate::policy_file
