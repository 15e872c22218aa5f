#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "admin/audit_search.hpp"
#include "admin/error.hpp"
#include "tilegate/decision.hpp"

namespace tilegate::admin {

struct Replay {
  std::optional<Decision> decision;
  std::string_view not_decided_because;  ///< Why there is no decision: the trail lacks something.
  bool priced_again = false;             ///< If not, the record's price was taken as it is.
  /// Whether the outcome, the rule, the price and `Retry-After` are those of the record.
  bool agrees = true;
  std::vector<std::string> explanation;  ///< Why it was refused, with a sentence for each cause.
  std::string tier;                      ///< As `source_text`; empty if no rules were consulted.
  std::vector<std::string> limits;       ///< Of the rule that applied, as `limit_lines`.
};

/// Decides refusals again, with a real gate on the policy and the balances of their time. It loads
/// each version of the policy once. Not thread-safe.
class Replayer {
 public:
  explicit Replayer(std::filesystem::path audit_folder);

  /// Blocks on the disk. Fails if the record is malformed, or if its policy is missing from the
  /// audit folder or has been altered.
  Replay replay(const FoundRefusal& found);

 private:
  struct RecordedPrice;

  std::shared_ptr<const Policy> with_recorded_facts(const Policy& policy, const Json& record);

  std::filesystem::path folder_;
  std::shared_ptr<RecordedPrice> recorded_price_;
  std::map<std::string, std::shared_ptr<const Policy>> policies_;
};

/// The error for a record that lacks a field, or has one of the wrong type.
Error malformed_record(const FoundRefusal& found, const Json::exception& cause);

}  // namespace tilegate::admin
