#pragma once

// What happened to the stores that are kept in tests/data/formats, under each folder's policy.yaml.

#include <fmt/format.h>

#include <array>
#include <memory>
#include <string>

#include "tilegate/http/filter.hpp"
#include "tilegate/store/conformance/charges.hpp"

namespace tilegate::formats {

/// Longer than one slot of a table, and with what a Redis key or a file's name might trip over.
inline constexpr const char* kOddName = "Zürich / Amt für {Geo}information: Vermessung und Karten";
inline constexpr const char* kThrottledAddress = "192.0.2.1";

inline Micros last_request_time() { return conformance::utc(2026, 7, 2, 12); }

class Site {
 public:
  Site(const std::string& folder, const std::string& store_url, http::FilterOptions options = {})
      : filter_(open(folder + "/policy.yaml", store_url, std::move(options))) {}

  /// An empty name is the anonymous caller at `kThrottledAddress`.
  http::Admission ask(std::string_view consumer, std::string_view target) const {
    const std::array<http::Field, 1> headers = {
        {{"traceparent", "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"}}};
    return filter_.admit({"GET", target, headers, {}, Address::parse(kThrottledAddress), consumer});
  }

  /// A tile costs 64 at zoom 3, 8 at zoom 12 and 1 at zoom 18. Two of these are refused.
  void live_through_history() const {
    clock_->set(conformance::utc(2026, 6, 30, 12));
    ask("acme", "/roads/3/0/0");
    clock_->set(last_request_time());
    ask("acme", "/roads/12/0/0");
    ask("acme", "/roads/18/0/0");
    ask("acme", "/imagery/3/0/0");
    ask("acme", "/roads/3/0/0").settle({500});
    for (int i = 0; i < 2; ++i) ask(kOddName, "/roads/3/0/0");
    for (int i = 0; i < 2; ++i) ask("", "/roads/12/0/0");
  }

  const http::Filter& filter() const { return filter_; }

 private:
  http::Filter open(const std::string& policy, const std::string& url,
                    http::FilterOptions options) {
    options.gate.clock = clock_;
    return http::Filter::open(policy, url, std::move(options)).value();
  }

  std::shared_ptr<FakeClock> clock_ = std::make_shared<FakeClock>(last_request_time());
  http::Filter filter_;
};

}  // namespace tilegate::formats
