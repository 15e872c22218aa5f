#include <fmt/format.h>
#include <fmt/ranges.h>

#include "admin/describe.hpp"
#include "admin/replay.hpp"
#include "cli/commands.hpp"
#include "cli/option_values.hpp"
#include "cli/progress.hpp"
#include "cli/table.hpp"
#include "observe/audit_folder.hpp"
#include "observe/record_numbers.hpp"

namespace tilegate::cli {
namespace {

using admin::FoundRefusal;
using admin::Replay;

std::string recorded_request_text(const Json& request) {
  std::string text = request.value("kind", "");
  if (request.contains("z")) {
    text += fmt::format(" {}/{}/{}", request["z"].dump(), request.at("x").dump(),
                        request.at("y").dump());
  }
  if (request.contains("scale")) text += fmt::format(" at {}x", request["scale"].get<double>());
  if (request.contains("width")) {
    text += fmt::format(" of {} x {} pixels", request["width"].dump(),
                        detail::whole_number(request, "height"));
  }
  if (request.contains("count"))
    text += fmt::format(", up to {} features", request["count"].dump());
  if (request.contains("layers")) text += ", layers " + admin::some_of(request["layers"]);
  return text;
}

std::string outcome_text(std::string_view outcome, bool enforced, std::int64_t retry_after) {
  return fmt::format("{}{}{}", outcome, enforced ? "" : ", not enforced",
                     retry_after > 0 ? fmt::format(", Retry-After {}", retry_after) : "");
}

std::string replay_text(const Replay& replay) {
  if (!replay.decision) return fmt::format("no: {}", replay.not_decided_because);
  const Decision& decision = *replay.decision;
  return fmt::format("{}, cost {}{}: {}",
                     outcome_text(to_string(decision.unenforced().value_or(decision.outcome())),
                                  !decision.unenforced(), decision.retry_after().value_or(0)),
                     decision.price().quota, replay.priced_again ? "" : " (taken from the record)",
                     replay.agrees ? "the same" : "NOT what was recorded");
}

void add_limit_rows(const Replay& replay, Table& table) {
  if (replay.tier.empty()) return;
  const Decision& decision = *replay.decision;
  table.add({"tier", replay.tier});
  if (!decision.rule().empty()) {
    table.add({"rule", fmt::format("{}: {}", decision.rule(), fmt::join(replay.limits, "; "))});
  }
  for (const Balance& balance : decision.balances()) {
    table.add({"balance", fmt::format("{}: {} of {} used", admin::balance_name(balance),
                                      balance.used, balance.limit)});
  }
}

void print_replay(const FoundRefusal& found, const Replay& replay, const std::string& current) {
  const Json& record = found.record;
  Table table;
  table.add({"record", found.place});
  for (const char* key : {"time", "traceparent", "consumer", "key", "origin", "address", "domain",
                          "channel", "pool"}) {
    if (record.contains(key)) table.add({key, record[key]});
  }
  if (detail::whole_number(record, "count") > 1) {
    table.add({"repeats", fmt::format("the first of {} alike until {}{}", record["count"].dump(),
                                      record.value("until", ""),
                                      found.folded ? "; the trace is one of the later ones" : "")});
  }
  const std::string version = record.at("policy_version");
  table.add({"policy", current.empty() || current == version
                           ? version
                           : fmt::format("{}; the current one is {}", version, current)});
  if (record.contains("request")) table.add({"request", recorded_request_text(record["request"])});
  add_limit_rows(replay, table);
  table.add({"recorded",
             fmt::format("{}, cost {}",
                         outcome_text(record.value("outcome", ""), record.value("enforced", true),
                                      detail::whole_number(record, "retry_after")),
                         record.at("cost").dump())});
  table.add({"decided again", replay_text(replay)});
  const char* label = "why";
  for (const std::string& sentence : replay.explanation) {
    table.add({std::exchange(label, ""), sentence});
  }
  table.print();
}

Json replay_json(const FoundRefusal& found, const Replay& replay) {
  Json json = found.record;
  json["place"] = found.place;
  json["folded"] = found.folded || found.is_summary();
  json["explanation"] = fmt::format("{}", fmt::join(replay.explanation, " "));
  Json& replayed = json["replayed"];
  if (const std::optional<Decision>& decision = replay.decision) {
    replayed = {{"outcome", to_string(decision->unenforced().value_or(decision->outcome()))},
                {"enforced", !decision->allowed()},
                {"rule", decision->rule()},
                {"cost", decision->price().quota},
                {"priced_again", replay.priced_again},
                {"agrees", replay.agrees}};
    if (const auto seconds = decision->retry_after()) replayed["retry_after"] = *seconds;
  }
  return json;
}

void print_flood_summary(const FoundRefusal& found, const Replay& replay) {
  const Json& record = found.record;
  Table table;
  table.add({"record", found.place});
  for (const char* key : {"time", "consumer"}) table.add({key, record.at(key)});
  table.add(
      {"recorded", outcome_text(record.value("outcome", ""), record.value("enforced", true), 0)});
  table.add({"decided again", replay_text(replay)});
  table.add({"why", replay.explanation.front()});
  table.print();
}

admin::RefusalQuery refusal_query(const ReplayCommand& command) {
  admin::RefusalQuery query;
  query.audit = command.audit;
  query.trace = admin::Trace::parse(command.trace);
  if (!query.trace && !detail::trim(command.trace).empty()) {
    throw BadUsage("a trace is 32 hexadecimal digits, or a whole traceparent");
  }
  query.consumer = command.consumer;
  query.at = time_option(command.at, "--at");
  query.address = ip_option(command.ip);
  if (query.is_complete()) return query;
  throw BadUsage("give a trace, or --at with --consumer or --ip");
}

/// Fails if there is none.
std::vector<FoundRefusal> search_refusals(admin::RefusalQuery query) {
  Progress progress(std::nullopt);
  query.on_progress = [&](std::uint64_t lines) { progress.update(lines, 0); };
  admin::RefusalSearch search = admin::find_refusals(query);
  progress.clear();
  if (search.unreadable_lines > 0) {
    tell(fmt::format("skipped {} that cannot be read, first at {}",
                     counted(search.unreadable_lines, "line"), printable(search.first_unreadable)));
  }
  if (!search.refusals.empty()) return std::move(search.refusals);
  if (query.trace) {
    throw Error(
        "no refusal has this trace id; a flood keeps only some, so try --consumer with --at");
  }
  constexpr const char* kNone = "no refusal of this caller is recorded within an hour of that time";
  if (search.only_counted == 0) throw Error(kNone);
  throw Error(
      fmt::format("{}, but it may be among the {} that a flood left only as a count, first at {}",
                  kNone, counted(search.only_counted, "refusal"), search.first_summary));
}

}  // namespace

Exit run(const ReplayCommand& command) {
  if (const auto day = admin::parse_day(command.at)) return show_refusals_of_day(command, *day);
  const std::vector<FoundRefusal> refusals = search_refusals(refusal_query(command));
  admin::Replayer replayer(command.audit);
  const std::string current = detail::AuditFolder::current_version(command.audit);
  bool all_agree = true;
  for (std::size_t i = 0; i < refusals.size(); ++i) {
    const Replay replay = replayer.replay(refusals[i]);
    all_agree = all_agree && replay.agrees;
    try {
      if (command.json) {
        print_json(replay_json(refusals[i], replay));
      } else if (refusals[i].is_summary()) {
        print_flood_summary(refusals[i], replay);
      } else {
        if (i > 0) print("");
        print_replay(refusals[i], replay, current);
      }
    } catch (const Json::exception& error) {
      throw admin::malformed_record(refusals[i], error);
    }
  }
  return all_agree ? Exit::success : Exit::failure;
}

}  // namespace tilegate::cli
