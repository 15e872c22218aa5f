#pragma once

// For services that link libmapserver 8. Needs `tilegate::mapserver`; see docs/guides/mapserver.md.
//
//   http::Admission admission = gatekeeper.admit_or_wait(*mapserv->request, request);
//   mapserver::respond(admission, [&] { return gatekeeper.dispatch(*mapserv); });

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "tilegate/http/filter.hpp"
#include "tilegate/mapserver/detail/host_headers.hpp"

namespace tilegate::mapserver {

/// Members may be added at the end.
struct Options {
  /// Its `crs_resolver` is GDAL's unless it is set.
  http::FilterOptions filter = {};
  /// Where processes share what they have read from mapfiles, so that under CGI a refusal need
  /// not load one. It is created if it is absent, and must be writable by this user alone.
  std::string cache_folder = {};
  /// Receives problems that an operator should fix, on the thread that called the gatekeeper.
  std::function<void(std::string_view)> on_warning = {};
};

/// How MapServer's part of a request ended.
enum class Served {
  ok,
  error,   ///< MapServer's error list tells whose fault it was.
  no_map,  ///< A mapfile that the server offers could not be loaded.
};

/// The HTTP filter, with prices that follow the mapfile of each request. Move-only, and for one
/// thread at a time, like MapServer's own CGI calls. `msSetup` must have been called.
class Gatekeeper {
 public:
  /// Blocks and fails as `http::Filter::open` does. It loads no mapfile. `config`, from
  /// `msLoadConfig`, must outlive the gatekeeper.
  static absl::StatusOr<Gatekeeper> open(const std::string& policy_path, std::string_view store_url,
                                         configObj& config, Options options = {});

  Gatekeeper(Gatekeeper&&) noexcept;
  Gatekeeper& operator=(Gatekeeper&&) noexcept;
  ~Gatekeeper();

  /// Does all that `mapserv` does for one request, if the policy allows it, through MapServer's
  /// standard input and output. `variables` is the request's CGI environment in the form of
  /// `environ`; MapServer reads it with `getenv` as well. Blocks as `admit_or_wait` and `dispatch`
  /// do. It ignores `defer_slot`.
  void serve(const char* const* variables, const WaitOptions& options = {});

  /// Prices and charges what `loadParams` and `msCGIIsAPIRequest` have put in `parsed`. `request`
  /// gives the method, target, headers, peer and any resolved identity. Blocks on a remote store,
  /// and on a mapfile that is new, has changed, or was last read a minute ago. Clears MapServer's
  /// error list if it reads one. The admission can be settled for as long as the gatekeeper lives,
  /// whatever is admitted or reloaded meanwhile. It never waits for a bucket or takes a slot.
  [[nodiscard]] http::Admission admit(const cgiRequestObj& parsed, http::Request request);

  /// `admit`, but a request waits for its buckets and for a slot as the policy says. Blocks for
  /// that long. The slot is held until `respond` has rendered, or the admission finishes.
  [[nodiscard]] http::Admission admit_or_wait(const cgiRequestObj& parsed, http::Request request,
                                              const WaitOptions& options = {});

  /// Loads the request's map into `mapserv`, and writes MapServer's response or error page. An API
  /// key in the request's URL is put into the URLs that the response announces.
  Served dispatch(mapservObj& mapserv) const;

  /// For `reload`, `metrics` and `upkeep`. Its own prices know no mapfile.
  http::Filter& filter();

 private:
  struct State;
  explicit Gatekeeper(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

/// Writes a CGI response to MapServer's standard output. If the filter has answered the request,
/// that is the response. Otherwise it is what `render` writes there, with the admission's headers
/// added, and the admission is then settled. Blocks while the client reads.
///
/// For a request that has a pool, output is held back for up to 16 MiB or 10 seconds at a time, and
/// the slot is released before the rest is sent. So a slow client seldom keeps a slot.
void respond(http::Admission& admission, absl::FunctionRef<Served()> render);

}  // namespace tilegate::mapserver
