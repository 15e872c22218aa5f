#pragma once

// A recorded refusal, decided again by a real gate on the policy and the balances of its time.

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "cli/audit_search.hpp"
#include "tilegate/decision.hpp"

namespace tilegate::cli {

struct Retrial {
  /// None for a refusal that rests on a URL or a credential, which the trail does not keep.
  std::optional<Decision> decision;
  bool priced_again = false;  ///< If not, the record's price was taken as it is.
  /// Whether the outcome, the rule, the price and `Retry-After` are those of the record.
  bool agrees = true;
};

class Retrier {
 public:
  explicit Retrier(std::filesystem::path audit_folder);

  /// Fails if the record's policy is not in the folder, or has been altered. Throws
  /// `Json::exception` if the record is malformed.
  Retrial retry(const FoundRefusal& found);

 private:
  class RecordedPrice;

  std::shared_ptr<const Policy> policy_of(const std::string& version);
  std::shared_ptr<const Policy> with_what_was_not_kept(const Policy& policy, const Json& record);

  std::filesystem::path folder_;
  std::shared_ptr<RecordedPrice> recorded_price_;
  std::map<std::string, std::shared_ptr<const Policy>> policies_;
};

}  // namespace tilegate::cli
