#include <absl/time/civil_time.h>

#include <utility>

#include "admin/error.hpp"
#include "admin/refusal_summary.hpp"
#include "admin/replay.hpp"
#include "admin/text.hpp"
#include "console/operations.hpp"
#include "observe/audit_record.hpp"

namespace tilegate::console {

Reply list_refusals(Call& call) {
  admin::RefusalDayQuery query;
  query.audit = call.site.audit();
  query.consumer = call.names.at("name");
  query.zone = call.site.snapshot()->policy()->calendar().zone();
  query.day = absl::ToCivilDay(absl::Now(), *query.zone);
  const std::string date = call.request.parameter("date");
  if (!date.empty() && (date.size() != 10 || !absl::ParseCivilTime(date, &query.day))) {
    throw Problem(400, "`date` must be a day, like 2026-11-30");
  }
  Page page(call.request);
  const admin::RefusalDay day = admin::summarize_refusals(query);
  for (const admin::RefusalRun& run : day.runs) page.add([&] { return run.json(); });
  Json body = page.json();
  body.update({{"date", absl::FormatCivilTime(query.day)},
               {"count", day.count},
               {"unreadable_lines", day.unreadable_lines}});
  return json_reply(body);
}

Reply replay_refusal(Call& call) {
  admin::RefusalQuery query;
  query.audit = call.site.audit();
  query.consumer = call.names.at("name");
  query.at = admin::parse_time(call.names.at("time"));
  if (!query.at) throw Problem(400, "the path must end in " + std::string(admin::kTimeExpected));
  const admin::RefusalSearch search = admin::find_refusals(query);
  if (search.refusals.empty()) {
    throw Problem(404, "no refusal of this consumer is recorded within an hour of that time");
  }
  const admin::Replay replay = admin::Replayer(query.audit).replay(search.refusals.front());
  return json_reply({{"record", search.refusals.front().record},
                     {"explanation", replay.explanation},
                     {"tier", replay.tier},
                     {"limits", replay.limits},
                     {"agrees", replay.decision ? Json(replay.agrees) : Json()},
                     {"not_replayed_because", replay.not_decided_because}});
}

}  // namespace tilegate::console
