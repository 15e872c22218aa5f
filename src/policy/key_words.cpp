#include "policy/key_words.hpp"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tilegate/detail/text.hpp"

namespace tilegate::policy_file {
namespace {

using namespace topic;  // NOLINT(google-build-using-namespace)

constexpr std::size_t kLongestKeyRead = 64;
/// One slip turns a shorter word into too many others.
constexpr std::size_t kShortestWithSlip = 6;

constexpr std::array<std::pair<Topics, std::string_view>, 19> kWordsByTopic = {{
    {kOff,
     "disabled disable inactive deactivated deactivate suspended suspend suspension blocked block "
     "banned ban revoked revoke revocation locked lock lockout frozen freeze paused pause denied "
     "deny disallowed disallow forbidden forbid prohibited rejected reject refused refuse barred "
     "deleted delete removed terminated cancelled canceled closed archived retired stopped "
     "excluded exclude invalid unauthorized unauthorised quarantined onhold off offline"},
    {kOn, "active activated enabled enable valid approved authorized authorised live trusted"},
    {kOn | kAllow, "allowed allow permitted permit"},
    {kOnly, "only restrict restricted restriction limited"},
    {kNot, "not no never non"},
    {kStatus, "status state access"},
    {kExpiry,
     "expire expired expiry expiration expiring exp ttl until till deadline sunset lifetime "
     "validity maxage"},
    {kOff | kEnd, "termination cancellation deactivation"},
    {kEnd, "end ending stop cutoff"},
    {kBound, "from to through thru after before since between"},
    {kAddresses, "ip ipv cidr subnet netmask netblock acl firewall"},
    {kOnly | kPlace, "whitelist whitelisted allowlist allowlisted safelist"},
    {kOff | kPlace, "blacklist blacklisted denylist blocklist"},
    {kPlace, "address addresses addr network net range source remote host"},
    {kReferrers, "referer referrer origin cors"},
    {kSite, "domain site website url hostname"},
    {kLimits, "limit limiting quota throttle burst rps maxrequests"},
    {kRule, "timerange timefrom timeto"},
    // Each is one slip away from a word above.
    {kOther, "referred banner stats locker cloned parsed subset empire"},
}};

/// These say whom or what a key is about. `defsec` is Zato's older name for `security`.
constexpr std::string_view kWordsWithoutTopic =
    "is has was should be can currently temporarily by for at on of in per date time day days "
    "list flag value account user consumer customer client tenant member subscription key apikey "
    "api token credential login auth security defsec http request rate daily monthly hourly "
    "settings options config metadata meta attributes properties extra policy rule control filter";

using Vocabulary = absl::flat_hash_map<std::string_view, Topics>;

const Vocabulary& vocabulary() {
  static const Vocabulary kVocabulary = [] {
    Vocabulary all;
    const auto add = [&](Topics topics, std::string_view words) {
      while (!words.empty()) all.emplace(detail::take_until(words, ' '), topics);
    };
    for (const auto& [topics, words] : kWordsByTopic) add(topics, words);
    add(0, kWordsWithoutTopic);
    return all;
  }();
  return kVocabulary;
}

/// In lower case. A word ends at a capital that follows a small letter, and at any other sign.
std::vector<std::string> words_of(std::string_view key) {
  std::vector<std::string> words;
  unsigned char previous = ' ';
  for (const char sign : key) {
    const auto letter = static_cast<unsigned char>(sign);
    if (absl::ascii_isalpha(letter)) {
      const bool is_hump = absl::ascii_isupper(letter) && absl::ascii_islower(previous);
      if (is_hump || !absl::ascii_isalpha(previous)) words.emplace_back();
      words.back() += absl::ascii_tolower(letter);
    }
    previous = letter;
  }
  return words;
}

std::optional<Topics> topics_of_word(std::string_view word) {
  auto found = vocabulary().find(word);
  if (found == vocabulary().end() && word.back() == 's') {
    found = vocabulary().find(word.substr(0, word.size() - 1));
  }
  return found != vocabulary().end() ? std::optional(found->second) : std::nullopt;
}

/// For known words with nothing between them, such as `ipwhitelist`.
std::optional<Topics> topics_of_compound(std::string_view letters) {
  // The topics of the letters from each position on, if those are all known words.
  std::array<std::optional<Topics>, kLongestKeyRead + 1> rest;
  rest[letters.size()] = 0;
  for (std::size_t start = letters.size(); start-- > 0;) {
    for (std::size_t end = letters.size(); end > start && !rest[start]; --end) {
      const std::optional<Topics> later = rest[end];
      if (!later) continue;
      if (const auto own = topics_of_word(letters.substr(start, end - start))) {
        rest[start] = *own | *later;
      }
    }
  }
  return rest[0];
}

/// Whether one letter after the first is missing, extra, wrong or swapped with the next.
bool is_slip_for(std::string_view written, std::string_view known) {
  if (known.size() < kShortestWithSlip || written[0] != known[0]) return false;
  const auto same = static_cast<std::size_t>(
      std::mismatch(written.begin(), written.end(), known.begin(), known.end()).first -
      written.begin());
  const auto agree_after = [&](std::size_t in_written, std::size_t in_known) {
    return same + in_written <= written.size() && same + in_known <= known.size() &&
           written.substr(same + in_written) == known.substr(same + in_known);
  };
  return agree_after(0, 1) || agree_after(1, 0) || agree_after(1, 1) ||
         (agree_after(2, 2) && written[same] == known[same + 1] &&
          written[same + 1] == known[same]);
}

Topics topics_of_slip(std::string_view word) {
  const std::string_view singular =
      word.size() > 1 && word.back() == 's' ? word.substr(0, word.size() - 1) : word;
  for (auto [topics, known_words] : kWordsByTopic) {
    while (!known_words.empty()) {
      const std::string_view known = detail::take_until(known_words, ' ');
      if (is_slip_for(word, known) || is_slip_for(singular, known)) return topics;
    }
  }
  return kOther;
}

}  // namespace

Topics topics_of(std::string_view key) {
  const std::vector<std::string> words = words_of(key.substr(0, kLongestKeyRead));
  if (words.empty()) return kOther;
  if (const auto whole = topics_of_compound(absl::StrJoin(words, ""))) return *whole;
  Topics topics = 0;
  for (const std::string& word : words) {
    const std::optional<Topics> exact = topics_of_compound(word);
    topics |= exact ? *exact : topics_of_slip(word);
  }
  return topics;
}

}  // namespace tilegate::policy_file
