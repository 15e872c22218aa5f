#include "admin/adjust.hpp"

#include <pwd.h>
#include <unistd.h>

#include <cstdlib>

#include "admin/live_store.hpp"
#include "cli/commands.hpp"
#include "cli/open_policy.hpp"
#include "cli/option_values.hpp"
#include "cli/table.hpp"

namespace tilegate::cli {
namespace {

// NOLINTBEGIN(concurrency-mt-unsafe): no other thread reads users or changes the environment.
std::string operator_name() {
  if (const char* before_sudo = std::getenv("SUDO_USER")) return before_sudo;
  const passwd* user = getpwuid(geteuid());
  return user != nullptr ? user->pw_name : std::to_string(geteuid());
}
// NOLINTEND(concurrency-mt-unsafe)

void print_adjustment(const Json& record) {
  Table table(1);
  table.add({"counter", "used before", "used now"});
  for (const Json& counter : record["counters"]) {
    const std::string kind = counter["kind"];
    const std::string name =
        kind == "meter" ? "bill of " + record["period"].get<std::string>()
                        : counter.value("rule", "") + ' ' + counter.value("limit_unit", kind);
    table.add({name + (counter.contains("across_domains") ? ", all domains" : ""),
               counter["before"].dump(),
               counter.contains("after") ? counter["after"].dump() : "?"});
  }
  table.print();
}

}  // namespace

Exit run(const AdjustCommand& command) {
  if (command.credit == 0 && command.debit == 0 && !command.reset) {
    throw BadUsage("give --credit, --debit or --reset");
  }
  admin::AdjustOptions options = command.options;
  options.action = command.credit > 0 ? admin::Action::credit : admin::Action::debit;
  if (command.reset) options.action = admin::Action::reset;
  options.units = command.credit + command.debit;
  options.period = period_option(command.period);
  options.by = operator_name();
  const std::shared_ptr<const Policy> policy = open_policy(command.policy);
  const std::shared_ptr<CounterStore> store = required(admin::open_live_store(command.store));
  const auto result = admin::catch_errors(
      [&] { return admin::adjust(policy, *store, options, SystemClock().now()); });
  if (absl::IsOutOfRange(result.status())) {
    throw Error(std::string(result.status().message()) + ", or give back the quotas with --reset");
  }

  const auto [record, confirmed, recorded] = required(result);
  command.json || !recorded.ok() ? print_json(record) : print_adjustment(record);
  if (!recorded.ok()) tell("the change was made but not recorded: keep the line above");
  admin::require(recorded);
  if (confirmed) return Exit::success;
  throw Error(
      "the change was sent, but the store does not show it; see `tilegate usage` before repeating "
      "it");
}

}  // namespace tilegate::cli
