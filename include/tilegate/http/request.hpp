#pragma once

#include <absl/types/span.h>

#include <optional>
#include <string_view>

#include "tilegate/policy/address.hpp"

namespace tilegate::http {

/// A header or a parameter.
struct Field {
  std::string_view name;
  std::string_view value;
};

/// An HTTP request as the host received it. Its views need only outlive the call that it is passed
/// to. Members may be added at the end.
struct Request {
  std::string_view method = "GET";
  /// Path and query as they were sent, still escaped: `/tiles/3/1/2.png?key=...`.
  std::string_view target = {};
  /// In the order received, with repeats. Letter case of names does not matter.
  absl::Span<const Field> headers = {};
  /// Read only where `Filter::needs_body` says so.
  std::string_view body = {};
  /// The other end of the connection, never what a header claims. None for a Unix socket. Anonymous
  /// callers without one all share their counters.
  std::optional<Address> peer = {};

  // What the host has resolved by itself. Each is trusted, and empty if there is none.

  std::string_view consumer = {};  ///< A consumer's `name` or `username`; beats any API key.
  std::string_view tier = {};      ///< For a `consumer` that the policy does not list.
  std::string_view session = {};   ///< Counts an anonymous caller in place of its address.
  std::string_view domain = {};    ///< Charged in place of the channel's domain.

  /// From a host that parses requests itself: the decoded parameters that it will act on, in
  /// order. They replace those of the query and of a form body.
  std::optional<absl::Span<const Field>> parameters = {};
  /// From such a host too: the decoded path that it will serve as an OGC API, or the empty text if
  /// it will not. On a channel that has a `protocol`, this decides how the request is read.
  std::optional<std::string_view> api_path = {};
};

}  // namespace tilegate::http
