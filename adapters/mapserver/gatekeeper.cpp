#include <filesystem>
#include <system_error>
#include <utility>
#include <vector>

#include "cgi_request.hpp"
#include "map_filters.hpp"
#include "online_resource.hpp"
#include "response.hpp"
#include "tilegate/gdal.hpp"
#include "tilegate/mapserver.hpp"

namespace tilegate::mapserver {
namespace {

std::vector<http::Field> parameters_of(const cgiRequestObj& parsed) {
  std::vector<http::Field> parameters;
  parameters.reserve(static_cast<std::size_t>(parsed.NumParams) + 1);
  for (int i = 0; i < parsed.NumParams; ++i) {
    parameters.push_back({parsed.ParamNames[i], parsed.ParamValues[i]});
  }
  const char* const mode = cgi_mode_of(parsed);
  if (mode != nullptr && parameter(parsed, "mode") == nullptr) parameters.push_back({"mode", mode});
  return parameters;
}

/// What follows the map's name; empty unless it is a request to an API.
std::string api_path_of(const cgiRequestObj& parsed) {
  std::string path;
  for (int i = 1; i < parsed.api_path_length; ++i) path.append("/").append(parsed.api_path[i]);
  return path;
}

/// Whether the last error, from `msCGILoadMap`, is about what the client asked for.
bool is_clients_load_error(const MapChoice& choice) {
  const int code = msGetErrorObj()->code;
  std::error_code is_absent;
  return code == MS_WEBERR || code == MS_TYPEERR ||
         !(choice.configured || std::filesystem::is_regular_file(choice.path, is_absent));
}

}  // namespace

struct Gatekeeper::State {
  State(http::Filter opened, configObj& its_config, Options options, const std::string& policy_path)
      : filter(std::move(opened)),
        config(its_config),
        max_body_size(options.filter.max_body_size),
        has_threads(options.filter.start_threads),
        maps(filter, its_config, std::move(options), policy_path) {}

  /// Asks the filter of the request's mapfile about the request as MapServer reads it. It waits
  /// only if `waiting` is not null.
  http::Admission admit(const cgiRequestObj& parsed, http::Request request,
                        const WaitOptions* waiting) {
    if (has_threads) filter.upkeep();  // Starts them; the maps' filters have none.
    const std::string api_path = api_path_of(parsed);
    request.api_path = api_path;
    std::vector<http::Field> parameters;
    // MapServer parses only a GET or a POST. The query of any other may still hold an API key.
    if (parsed.NumParams >= 0) request.parameters = parameters = parameters_of(parsed);
    request.body = parsed.postrequest != nullptr ? parsed.postrequest : "";

    // The body has been read, and is no form if it is still there, whatever the client called it.
    std::vector<http::Field> headers = {{"Content-Type", "application/octet-stream"},
                                        {"Content-Length", "0"}};
    headers.insert(headers.end(), request.headers.begin(), request.headers.end());
    request.headers = headers;
    const http::Filter& of_map = maps.of(parsed);
    return waiting != nullptr ? of_map.admit_or_wait(request, *waiting) : of_map.admit(request);
  }

  http::Filter filter;
  configObj& config;
  std::size_t max_body_size;
  bool has_threads;
  MapFilters maps;
};

absl::StatusOr<Gatekeeper> Gatekeeper::open(const std::string& policy_path,
                                            std::string_view store_url, configObj& config,
                                            Options options) {
  if (!options.filter.crs_resolver) options.filter.crs_resolver = gdal::make_crs_resolver();
  auto filter = http::Filter::open(policy_path, store_url, options.filter);
  if (!filter.ok()) return filter.status();
  return Gatekeeper(
      std::make_unique<State>(*std::move(filter), config, std::move(options), policy_path));
}

Gatekeeper::Gatekeeper(std::unique_ptr<State> state) : state_(std::move(state)) {}
Gatekeeper::Gatekeeper(Gatekeeper&&) noexcept = default;
Gatekeeper& Gatekeeper::operator=(Gatekeeper&&) noexcept = default;
Gatekeeper::~Gatekeeper() = default;

http::Filter& Gatekeeper::filter() { return state_->filter; }

void Gatekeeper::serve(const char* const* variables, const WaitOptions& options) {
  msResetErrorList();
  CgiRequest cgi(variables, state_->max_body_size);
  WaitOptions waiting = options;
  waiting.defer_slot = !cgi.is_fit_to_parse();  // Nothing is rendered for such a request.
  if (!cgi.is_fit_to_parse()) {
    http::Admission admission = state_->filter.admit_or_wait(cgi.http(), waiting);
    // A channel that reads no body allows any, but MapServer would obey what was not priced.
    return respond(admission, [] {
      write_output("Status: 413\r\nContent-Type: text/plain\r\n\r\nThe request is too large.\n");
      return Served::ok;
    });
  }
  const OwnedMapserv mapserv = make_mapserv();
  cgi.parse(*mapserv);
  const errorObj parse_error = *msGetErrorObj();
  http::Admission admission = admit_or_wait(*mapserv->request, cgi.http(), waiting);
  if (msGetErrorObj()->code != parse_error.code) {
    msSetError(parse_error.code, "%s", parse_error.routine, parse_error.message);
  }
  respond(admission, [&] {
    if (!admission.is_preflight()) return dispatch(*mapserv);
    write_output("Status: 204\r\n\r\n");  // It was free, so it must not reach the data.
    return Served::ok;
  });
}

http::Admission Gatekeeper::admit(const cgiRequestObj& parsed, http::Request request) {
  return state_->admit(parsed, request, nullptr);
}

http::Admission Gatekeeper::admit_or_wait(const cgiRequestObj& parsed, http::Request request,
                                          const WaitOptions& options) {
  return state_->admit(parsed, request, &options);
}

Served Gatekeeper::dispatch(mapservObj& mapserv) const {
  const cgiRequestObj& parsed = *mapserv.request;
  Served served = Served::error;
  if (parsed.NumParams >= 0 || parsed.api_path != nullptr) {
    mapserv.map = msCGILoadMap(&mapserv, &state_->config);
    if (mapserv.map != nullptr) keep_key_in_urls(mapserv, *state_->filter.gate().policy());
    if (mapserv.map == nullptr) {
      if (!is_clients_load_error(choose_map(parsed, state_->config))) served = Served::no_map;
    } else if ((is_api_request(parsed) ? msCGIDispatchAPIRequest(&mapserv)
                                       : msCGIDispatchRequest(&mapserv)) == MS_SUCCESS) {
      return Served::ok;
    }
  }
  msCGIWriteError(&mapserv);
  return served;
}

}  // namespace tilegate::mapserver
