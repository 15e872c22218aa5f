#pragma once

// A request as CGI passes it, and as MapServer parses it.

#include <cstddef>
#include <string>
#include <vector>

#include "tilegate/mapserver.hpp"

namespace tilegate::mapserver {

/// The first parameter with this name, ignoring case, or null.
const char* parameter(const cgiRequestObj& request, std::string_view name);

/// The request's `mode` or else the configuration's. Null if there is none, or it is OWS or WFS.
const char* cgi_mode_of(const cgiRequestObj& request);

inline bool is_api_request(const cgiRequestObj& request) { return request.api_path_length > 1; }

class CgiRequest {
 public:
  /// Reads a `POST`'s body from MapServer's standard input, unless it is longer than
  /// `max_body_size` bytes. `variables` must outlive this.
  CgiRequest(const char* const* variables, std::size_t max_body_size);
  CgiRequest(const CgiRequest&) = delete;
  CgiRequest& operator=(const CgiRequest&) = delete;

  /// Valid as long as this object.
  const http::Request& http() const { return request_; }

  /// Whether it is within the filter's limits. MapServer takes a time to parse that grows with
  /// the number of parameters times their length.
  bool is_fit_to_parse() const { return fit_; }

  /// Has MapServer parse it. A failure is in MapServer's error list.
  void parse(mapservObj& mapserv);

 private:
  std::string_view variable(std::string_view name) const;
  void read_headers();
  void read_target();
  void read_body(std::size_t max_size);
  void count_parameters();

  std::vector<http::Field> variables_;
  std::vector<std::string> header_names_;
  std::vector<http::Field> headers_;
  std::vector<http::Field> excess_;
  std::string target_;
  std::string body_;
  http::Request request_;
  bool fit_ = true;
};

}  // namespace tilegate::mapserver
