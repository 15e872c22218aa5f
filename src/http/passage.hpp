#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "http/refusal.hpp"
#include "http/routed_request.hpp"
#include "tilegate/detail/gate_internals.hpp"
#include "tilegate/http/filter.hpp"

namespace tilegate::http {

/// One request's way through the gate, and what the host is then told. Use it for one `admit`.
class Passage {
 public:
  using Callback = std::function<void(Admission)>;

  Passage(const Gate& gate, const Request& request, const FilterOptions& options) noexcept;

  Admission admit() noexcept;
  void admit(Callback done) noexcept;

 private:
  struct Pending;
  class PriceList;

  static Admission concluded(tilegate::Admission&& core, std::string_view origin,
                             const RefusalContext& context) noexcept;

  detail::Inquiry traced_inquiry() const;
  bool asks_for_prices() const;
  RefusalContext refusal_context();
  /// Reads the request, unless it is refused whatever it asks for. Returns that refusal.
  std::optional<Admission> check_caller_and_read();
  Admission admit_service();
  Admission admit_preflight();
  Admission admit_prices();
  void admit_prices(Callback& done);
  Admission out_of_memory() noexcept;

  detail::GateInternals gate_;
  const Request& request_;
  detail::GateInternals::Held held_;
  RoutedRequest routed_;
};

}  // namespace tilegate::http
