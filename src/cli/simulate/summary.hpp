#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "cli/simulate/tally.hpp"
#include "cli/traffic/request.hpp"

namespace tilegate::cli {

/// Outcomes by consumer and domain, and by load.
class Summary {
 public:
  void add(const RecordedRequest& request, const Verdict& verdict);

  const Tally& total() const { return total_; }
  Json json(bool with_baseline) const;
  void print() const;

 private:
  bool shows(std::size_t outcome) const;
  std::vector<std::string> cells(std::string consumer, std::string domain,
                                 const Tally& tally) const;

  Tally total_;
  std::map<std::tuple<std::string, std::string, std::string>, Tally> rows_;
};

/// How the simulation's answers compare with the statuses in a log.
struct LogAgreement {
  std::uint64_t same = 0;
  std::uint64_t newly_refused = 0;  ///< Refused, with another status than the log's.
  std::uint64_t newly_served = 0;   ///< Served, where the log has 429.

  void add(int logged_status, const Decision& decision, int status);

  std::uint64_t requests() const { return same + newly_refused + newly_served; }
  Json json() const;
  std::string text() const;
};

}  // namespace tilegate::cli
