#include "admin/doctor.hpp"

#include <algorithm>
#include <array>

#include "cli/commands.hpp"
#include "cli/open_policy.hpp"
#include "cli/table.hpp"

namespace tilegate::cli {

Exit run(const DoctorCommand& command) {
  admin::DoctorOptions options = {command.store, command.audit};
  if (!command.policy.empty()) {
    Diagnostics diagnostics;
    options.policy = try_policy(command.policy, diagnostics);
    if (**options.policy == nullptr) options.policy = diagnostics.status();
  }

  constexpr std::array<const char*, 3> kNames = {"ok", "warning", "failure"};
  Table table;
  Health worst = Health::ok;
  for (const HealthFinding& found : admin::diagnose(options)) {
    worst = std::max(worst, found.health);
    const char* const status = kNames[static_cast<std::size_t>(found.health)];
    Json json = {{"check", found.check}, {"status", status}, {"detail", found.detail}};
    table.add({status, found.check, found.detail});
    if (found.health != Health::ok) {
      json["remedy"] = found.remedy;
      table.add({"", "", found.remedy});
    }
    if (command.json) print_json(json);
  }
  if (!command.json) table.print();
  return worst >= (command.strict ? Health::warning : Health::failure) ? Exit::failure
                                                                       : Exit::success;
}

}  // namespace tilegate::cli
