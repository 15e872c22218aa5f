#pragma once

#include <functional>
#include <string_view>

#include "http/refusal.hpp"
#include "http/routed_request.hpp"
#include "tilegate/http/filter.hpp"

namespace tilegate::http {

/// A request that the filter is deciding, and the admission that it becomes. Use it for one
/// `admit`.
class PendingRequest {
 public:
  using Callback = std::function<void(Admission)>;

  PendingRequest(const Gate& gate, const Request& request, const FilterOptions& options) noexcept;

  Admission admit() noexcept;
  void admit(Callback done) noexcept;
  WaitHandle admit_or_wait(Queue& queue, const WaitOptions& options, Callback done) noexcept;
  static WaitHandle wait_for_slot(Admission&& admission, const WaitOptions& options,
                                  Callback done) noexcept;

  const Policy& policy() const { return *held_->policy; }

 private:
  class PriceList;

  static Admission admission_of(tilegate::Admission&& core, std::string_view origin,
                                const RefusalContext& context) noexcept;

  static Queue::Callback deliver(Awaited* awaited);

  bool asks_for_prices() const;
  RefusalContext refusal_context();
  Admission admit_service();
  Admission admit_preflight();
  Admission admit_prices();
  void admit_prices(Callback& done);
  Admission out_of_memory() noexcept;

  const detail::GateCore& gate_;
  const Request& request_;
  detail::GateCore::Held held_;
  RoutedRequest routed_;
};

}  // namespace tilegate::http
