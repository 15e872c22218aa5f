// What the MapServer adapter reads itself. MapServer's own parsers are left out.

#include <absl/strings/match.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <map>
#include <string>
#include <vector>

#include "fuzz/sendable.hpp"
#include "fuzz/targets.hpp"
#include "mapserver/cgi_request.hpp"
#include "mapserver/mapfile.hpp"
#include "mapserver/online_resource.hpp"
#include "mapserver/response.hpp"
#include "support/hostile_requests.hpp"
#include "tilegate/policy/load.hpp"
#include "tilegate/store/memory_store.hpp"

namespace tilegate::fuzz {
namespace {

/// MapServer's standard input and output, for as long as this lives.
class CgiStreams {
 public:
  explicit CgiStreams(std::string_view input) : unread_(input) {
    msIOContext reader = {"fuzz", MS_FALSE, &CgiStreams::read, this};
    msIOContext writer = {"fuzz", MS_TRUE, &CgiStreams::write, this};
    msIO_installHandlers(&reader, &writer, nullptr);
  }
  CgiStreams(const CgiStreams&) = delete;
  CgiStreams& operator=(const CgiStreams&) = delete;
  ~CgiStreams() { msIO_installHandlers(nullptr, nullptr, nullptr); }

  const std::string& output() const { return output_; }

 private:
  static int read(void* streams, void* room, int size) {
    std::string_view& unread = static_cast<CgiStreams*>(streams)->unread_;
    const std::size_t count = unread.copy(static_cast<char*>(room), static_cast<std::size_t>(size));
    unread.remove_prefix(count);
    return static_cast<int>(count);
  }

  static int write(void* streams, void* bytes, int size) {
    static_cast<CgiStreams*>(streams)->output_.append(static_cast<const char*>(bytes),
                                                      static_cast<std::size_t>(size));
    return size;
  }

  std::string_view unread_;
  std::string output_;
};

/// A line of `NAME=value` for each variable, an empty line and the body.
bool try_cgi_request(std::string_view input) {
  constexpr std::size_t kMaxBodySize = 2000;
  std::vector<std::string> lines;
  for (std::string_view line; !(line = detail::take_until(input, '\n')).empty();) {
    lines.emplace_back(line);
  }
  std::vector<const char*> variables(lines.size() + 1);
  std::transform(lines.begin(), lines.end(), variables.begin(),
                 [](const std::string& line) { return line.c_str(); });

  const CgiStreams streams(input);
  const mapserver::CgiRequest request(variables.data(), kMaxBodySize);
  const std::string_view body = request.http().body;
  require(body.size() <= kMaxBodySize + 1 && detail::starts_with(input, body),
          "a body is read as it was sent, and no further than its limit");
  static const http::Filter filter = test::open_filter_of_every_protocol();
  const http::Admission admission = filter.admit(request.http());
  require_sendable(admission);
  return request.is_fit_to_parse() && !admission.answered();
}

/// What MapServer writes for an admitted request, in pieces of the size that the first byte gives.
bool try_cgi_response(std::string_view input) {
  static const http::Filter filter(
      std::make_shared<Gate>(parse_policy("anonymous: {limit: 1e14, limit_unit: month}").value(),
                             std::make_shared<MemoryStore>(MemoryStoreOptions{64, 64})));
  if (input.empty()) return false;
  const std::size_t piece = static_cast<std::uint8_t>(input.front()) + 1U;
  input.remove_prefix(1);

  const CgiStreams streams({});
  http::Admission admission = filter.admit({"GET", "/"});
  mapserver::respond(admission, [&] {
    for (std::size_t at = 0; at < input.size(); at += piece) {
      mapserver::write_output(input.substr(at, piece));
    }
    return mapserver::Served::ok;
  });
  const std::size_t end_of_head = std::min(input.find("\n\r\n"), input.find("\n\n"));
  if (end_of_head == input.npos) {
    require(streams.output() == input, "output without headers is passed on as it is");
    return false;
  }
  require(absl::EndsWith(streams.output(), detail::to_absl(input.substr(end_of_head + 1))),
          "the body is passed on as it is");
  require(detail::starts_with(streams.output(), "X-RateLimit-"), "the balance is told");
  return true;
}

/// The request's target, the value of its `key`, and then the URL that the mapfile announces.
bool try_announced_url(std::string_view input) {
  static const auto policy = parse_policy(R"(identity: {path_prefix: "/k/{key}"})").value();
  // Unlike `setenv`, which would keep each value for good.
  static std::array<char, 8192> variable;
  const std::string assignment = "REQUEST_URI=" + std::string(detail::take_until(input, '\n'));
  variable[assignment.copy(variable.data(), variable.size() - 1)] = '\0';
  putenv(variable.data());  // NOLINT(concurrency-mt-unsafe): there is no other thread.

  const mapserver::OwnedMapserv mapserv = mapserver::make_mapserv();
  cgiRequestObj& request = *mapserv->request;
  request.ParamNames[0] = msStrdup("key");
  request.ParamValues[0] = msStrdup(std::string(detail::take_until(input, '\n')).c_str());
  request.NumParams = 1;
  mapserv->map = msNewMapObj();
  hashTableObj* const metadata = &mapserv->map->web.metadata;
  const std::string given(detail::take_until(input, '\0'));
  msInsertHashTable(metadata, "ows_onlineresource", given.c_str());

  mapserver::keep_key_in_urls(*mapserv, *policy);
  const std::string_view keyed = msLookupHashTable(metadata, "ows_onlineresource");
  for (const char sign : std::string_view("<>\"' \r\n#:@\\")) {
    require(std::count(keyed.begin(), keyed.end(), sign) ==
                std::count(given.begin(), given.end(), sign),
            "a key adds no markup, host or fragment to a URL");
  }
  return keyed != given;
}

bool try_mapfile_includes(std::string_view input) {
  const std::vector<std::string> names = mapserver::names_after_include(std::string(input));
  for (const std::string& name : names) {
    require(input.find(name) != input.npos, "an included name stands in the mapfile");
  }
  return !names.empty();
}

}  // namespace

bool try_cgi(std::string_view input) {
  static const std::map<char, Target> kParsers = {{'i', try_mapfile_includes},
                                                  {'o', try_cgi_response},
                                                  {'r', try_cgi_request},
                                                  {'u', try_announced_url}};
  return try_by_letter(kParsers, input);
}

}  // namespace tilegate::fuzz
