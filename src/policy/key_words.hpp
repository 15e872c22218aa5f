#pragma once

// What the words of an unknown key are about, however they are spelled.

#include <string_view>

namespace tilegate::policy_file {

/// A set of the constants in `topic`.
using Topics = unsigned;

namespace topic {
inline constexpr Topics kOff = 1U << 0;        ///< `disabled`, `blocked`
inline constexpr Topics kOn = 1U << 1;         ///< `enabled`, `valid`
inline constexpr Topics kOnly = 1U << 2;       ///< `only`, `restricted`
inline constexpr Topics kNot = 1U << 3;        ///< `not`, `never`
inline constexpr Topics kStatus = 1U << 4;     ///< `status`, `access`
inline constexpr Topics kExpiry = 1U << 5;     ///< `expires`, `until`
inline constexpr Topics kEnd = 1U << 6;        ///< `end`, which is an expiry if its value is a time
inline constexpr Topics kBound = 1U << 7;      ///< `from`, `after`
inline constexpr Topics kAddresses = 1U << 8;  ///< `ip`, `cidr`
inline constexpr Topics kPlace = 1U << 9;      ///< `address`, which may be a postal one
inline constexpr Topics kReferrers = 1U << 10;  ///< `referer`, `origin`
inline constexpr Topics kSite = 1U << 11;       ///< `website`, which may be only a note
inline constexpr Topics kLimits = 1U << 12;     ///< `quota`
inline constexpr Topics kRule = 1U << 13;       ///< `time_range`, and other keys of a rule
inline constexpr Topics kAllow = 1U << 14;      ///< `allowed`, which may also head a list
inline constexpr Topics kOther = 1U << 15;      ///< A word that has nothing to do with access.
}  // namespace topic

/// Letter case, separators, plurals and one typing slip in each long word make no difference.
/// Words such as `is` and `account` have no topic.
Topics topics_of(std::string_view key);

}  // namespace tilegate::policy_file
