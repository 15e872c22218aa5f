#pragma once

#include <map>
#include <memory>

#include "analysis/sandbox.hpp"
#include "analysis/traffic/request.hpp"

namespace tilegate::analysis {

/// How a request ended.
struct Served {
  std::shared_ptr<http::Admission> admission;  ///< Null while it waits. It is settled.
  Price asked;                                 ///< Before settling.
  Micros render_time = 0;                      ///< For how long it held a slot.
};

/// A host on a sandbox's clock. Requests wait in the real queue, and hold their slot for their
/// logged time, or else for a time in proportion to their price.
class SimulatedServer {
 public:
  SimulatedServer(Sandbox& sandbox, double seconds_a_unit)
      : sandbox_(sandbox), seconds_a_unit_(seconds_a_unit) {}
  SimulatedServer(const SimulatedServer&) = delete;
  SimulatedServer& operator=(const SimulatedServer&) = delete;
  ~SimulatedServer() { sandbox_.filter().queue()->close(); }

  /// Ends the waits and the renders that are due until then.
  void advance_to(Micros time);
  /// Lets time pass until nothing waits or renders.
  void drain();

  /// `recorded` and `result` must last until the result has its admission.
  void serve(const RecordedRequest& recorded, const http::Request& request, Served& result);

 private:
  /// Deals with the next event, unless that is after `limit`. Returns false if there was none.
  bool step(Micros limit);
  Micros render_time(const RecordedRequest& recorded, Price price) const;

  Sandbox& sandbox_;
  double seconds_a_unit_;
  std::multimap<Micros, std::shared_ptr<http::Admission>> rendering_;  // By when they end.
};

}  // namespace tilegate::analysis
