#pragma once

// Each target feeds any bytes to one of the library's own parsers, and throws if a promise breaks.

#include <map>
#include <stdexcept>
#include <string>
#include <string_view>

namespace tilegate::fuzz {

/// A policy file.
void try_policy(std::string_view input);
/// `METHOD TARGET`, a line for each header, an empty line and the body. It may repeat parts of
/// itself, as support/repetition.hpp describes.
void try_request(std::string_view input);
/// An address or a network.
void try_address(std::string_view input);
/// An entry of `origins` or `user_agents` on the first line, and then a header's value.
void try_client(std::string_view input);
/// A log format, which may be empty, and then lines of a log or of a trace.
void try_log(std::string_view input);
/// Damage to a store file; store_file.cpp has the encoding.
void try_store_file(std::string_view input);

inline const std::map<std::string, void (*)(std::string_view)> kTargets = {
    {"policy", try_policy}, {"request", try_request}, {"address", try_address},
    {"client", try_client}, {"log", try_log},         {"store_file", try_store_file}};

inline void require(bool holds, const char* promise) {
  if (!holds) throw std::logic_error(std::string("broken promise: ") + promise);
}

}  // namespace tilegate::fuzz
