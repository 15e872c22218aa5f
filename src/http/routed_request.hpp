#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "http/key_places.hpp"
#include "protocols/parameters.hpp"
#include "protocols/protocols.hpp"
#include "protocols/reading.hpp"
#include "tilegate/http/filter.hpp"

namespace tilegate::http {

using protocols::Parameters;
using protocols::Reading;

enum class Purpose : std::uint8_t { service, preflight, prices };

/// One request on its way through one policy: routed when it is made, then scanned, identified
/// and read. The request, the policy and the options must outlive it.
class RoutedRequest final : private detail::RequestReader {
 public:
  /// The longest path in bytes. It bounds the work of matching templates.
  static constexpr std::size_t kMaxPathSize = 4096;

  RoutedRequest(const Request& request, const Policy& policy,
                const FilterOptions& options) noexcept;

  /// Map servers read parameters from the body of no other method.
  static bool may_have_body(const Request& request) {
    return detail::equals_ignoring_case(request.method, "POST");
  }

  bool needs_body() const;

  /// Has the caller's counters fetched while the request is priced.
  void anticipate_charge(const CounterStore& store);

  /// Does what takes one pass over the request: finds the fields of a form, which may hold the key,
  /// and reads a path template. Call it once, before the calls below.
  void scan() noexcept;

  /// For a free request, whose `inquiry` leaves the caller unknown.
  void read_address();

  /// The headers that `origins` and `user_agents` look at. `inquiry` reads them if they matter.
  void read_client();

  /// Only observers need it.
  void read_traceparent();

  /// The question for the gate. If `scan` has not read what the request asks for, the inquiry's
  /// `reader` does. It points into this object.
  detail::Inquiry inquiry();

  /// If the request has not been read, finds only the service and version that shape a refusal.
  void find_service() noexcept;

  /// The same with only the caller's identity and address.
  detail::Inquiry identity();

  /// The entry of the domain's `cors` that admits the request's `Origin`, or nothing.
  std::string_view allowed_origin() const;

  /// The domain's settings, or the top level's where there is no route.
  const detail::ResolvedDomain& settings() const {
    return domain_ != nullptr ? *domain_ : policy_.compiled().no_domain;
  }

  /// The key that the URL carries, whether it is valid or not. Call `scan` first.
  std::string_view key_in_target() const;
  /// How many segments of the path are `identity.path_prefix`: all of that, or none.
  std::size_t prefix_segments() const {
    return prefix_key_.empty() ? 0 : policy_.compiled().key_prefix.size();
  }

  const Caller& caller() const { return caller_; }
  const FilterOptions& options() const { return options_; }
  Purpose purpose() const { return purpose_; }
  bool is_free() const;
  /// By the channel's protocol, unless the host says how it will serve the request.
  bool is_read_as(Protocol protocol) const;
  /// Null if there is no route. For the published prices, the one whose `cors` applies.
  const detail::ResolvedDomain* domain() const { return domain_; }
  /// For the published prices, the only domain to list; null for all.
  const detail::ResolvedDomain* only_domain() const { return only_domain_; }
  const Channel* channel() const { return channel_ != nullptr ? channel_->definition : nullptr; }
  Reading& reading() { return reading_; }
  const Reading& reading() const { return reading_; }

 private:
  Read read() noexcept override;
  detail::Inquiry::Flaw flaw() const;
  void read_target(std::string_view target);
  void read_path(std::string_view path, detail::Segments& segments);
  void remove_key_prefix(std::string_view path);
  void route();
  void route_prices(std::string_view named_domain);
  const detail::ResolvedDomain* domain_without_channel(std::string_view named_domain) const;
  bool guards_against_ows() const;
  bool reads_body() const;
  void scan_channel();
  protocols::ReaderInput reader_input() const;
  // A key's account is two cache misses away. Each of these starts one, which other work hides.
  void anticipate_key();
  void find_account();

  const Request& request_;
  const Policy& policy_;
  const FilterOptions& options_;
  Caller caller_;
  Reading reading_;
  Parameters parameters_;
  detail::Destination destination_;
  detail::RouteMatch match_;
  std::string_view xml_;
  bool awaits_reader_ = false;
  std::optional<detail::CallerLookup> lookup_;  // If it is set, the caller's address has been read.
  HeaderKey header_key_;
  Key header_fingerprint_;  // Set if there is a `header_key_`.
  detail::KeyHolder header_holder_;
  std::string_view prefix_key_;
  Purpose purpose_ = Purpose::service;
  const detail::ResolvedChannel* channel_ = nullptr;
  const detail::ResolvedDomain* domain_ = nullptr;
  const detail::ResolvedDomain* only_domain_ = nullptr;
};

}  // namespace tilegate::http
