#pragma once

// Each target feeds any bytes to the library's own parsers, and throws if a promise breaks. It
// returns whether the parser took the input for valid, by which the tests know that a seed works.

#include <absl/strings/ascii.h>

#include <map>
#include <stdexcept>
#include <string>
#include <string_view>

namespace tilegate::fuzz {

using Target = bool (*)(std::string_view input);

/// A policy file.
bool try_policy(std::string_view input);
/// `METHOD TARGET`, a line for each header, an empty line and the body. It may repeat parts of
/// itself, as support/repetition.hpp describes.
bool try_request(std::string_view input);
/// An address or a network.
bool try_address(std::string_view input);
/// An entry of `origins` or `user_agents` on the first line, and then a header's value.
bool try_client(std::string_view input);
/// A log format, which may be empty, and then lines of a log or of a trace.
bool try_log(std::string_view input);
/// Damage to a store file; store_file.cpp has the encoding.
bool try_store_file(std::string_view input);
/// A letter from the table in state.cpp, and then what another file or Redis holds.
bool try_state(std::string_view input);
/// A letter from the table in admin.cpp, and then an option or a file that an operator gives.
bool try_admin(std::string_view input);
/// A request to the console, written as for `try_request`.
bool try_console(std::string_view input);
/// A letter from the table in gateway.cpp, and then a gateway's call.
bool try_gateway(std::string_view input);
/// A letter from the table in cgi.cpp, and then what the MapServer adapter reads.
bool try_cgi(std::string_view input);

inline const std::map<std::string, Target> kTargets = {
#ifdef TILEGATE_WITH_CONSOLE
    {"console", try_console},
#endif
#ifdef TILEGATE_WITH_GATEWAY
    {"gateway", try_gateway},
#endif
#ifdef TILEGATE_WITH_CGI
    {"cgi", try_cgi},
#endif
    {"policy", try_policy},   {"request", try_request}, {"address", try_address},
    {"client", try_client},   {"log", try_log},         {"store_file", try_store_file},
    {"state", try_state},     {"admin", try_admin}};

inline void require(bool holds, const char* promise) {
  if (!holds) throw std::logic_error(std::string("broken promise: ") + promise);
}

/// For a message about a line that may hold a key, which is longer than any word of a message.
inline void require_no_key_in(std::string_view message) {
  require(!message.empty(), "an error has a message");
  int letters = 0;
  for (const char each : message) {
    letters = absl::ascii_isalnum(static_cast<unsigned char>(each)) ? letters + 1 : 0;
    require(letters < 16, "a message does not quote its line");
  }
}

/// Gives the rest of the input to the target that its first byte names.
inline bool try_by_letter(const std::map<char, Target>& targets, std::string_view input) {
  const auto found = input.empty() ? targets.end() : targets.find(input.front());
  return found != targets.end() && found->second(input.substr(1));
}

}  // namespace tilegate::fuzz
