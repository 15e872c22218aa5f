#pragma once

#include <string_view>
#include <utility>

namespace tilegate::http {

/// The `title` of a problem report with this status.
inline std::string_view status_phrase(int status) {
  constexpr std::pair<int, std::string_view> kPhrases[] = {
      {400, "Bad Request"},         {401, "Unauthorized"},           {403, "Forbidden"},
      {404, "Not Found"},           {405, "Method Not Allowed"},     {409, "Conflict"},
      {411, "Length Required"},     {412, "Precondition Failed"},    {413, "Content Too Large"},
      {414, "URI Too Long"},        {415, "Unsupported Media Type"}, {422, "Unprocessable Content"},
      {429, "Too Many Requests"},   {499, "Client Closed Request"},  {503, "Service Unavailable"},
      {507, "Insufficient Storage"}};
  for (const auto& [known, phrase] : kPhrases) {
    if (known == status) return phrase;
  }
  return "Error";
}

}  // namespace tilegate::http
