#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/describe.hpp"
#include "cli/retrial.hpp"
#include "cli/table.hpp"
#include "observe/audit_folder.hpp"
#include "observe/audit_record.hpp"
#include "policy/write.hpp"

namespace tilegate::cli {
namespace {

std::string recorded_request_text(const Json& request) {
  std::string text = request.value("kind", "");
  if (request.contains("z")) {
    text += fmt::format(" {}/{}/{}", request["z"].dump(), request.at("x").dump(),
                        request.at("y").dump());
  }
  if (request.contains("scale")) text += fmt::format(" at {}x", request["scale"].get<double>());
  if (request.contains("width")) {
    text += fmt::format(" of {} x {} pixels", request["width"].dump(), request.value("height", 0L));
  }
  if (request.contains("count"))
    text += fmt::format(", up to {} features", request["count"].dump());
  if (request.contains("layers")) text += ", layers " + some_of(request["layers"]);
  return text;
}

std::string balance_name(const Balance& balance) {
  const char* const owner = balance.scope == Scope::channel ? "the channel's" : "the caller's";
  if (balance.kind == LimitKind::bucket) return fmt::format("{} bucket", owner);
  return fmt::format("{} quota of {} a {}{}", owner, balance.limit, to_string(balance.quota->unit),
                     balance.quota->scope == QuotaScope::account ? " across domains" : "");
}

std::string shortage_text(const Balance& balance, Price price) {
  if (balance.kind == LimitKind::quota) {
    return fmt::format("The request cost {}, and {} had {} left until {}.", price.quota,
                       balance_name(balance), balance.remaining,
                       detail::utc_text(balance.resets_at));
  }
  return fmt::format("The request cost {}, and {} held {} of {}; at {} it had enough {} s later.",
                     price.bucket, balance_name(balance), balance.limit - balance.used,
                     balance.limit, policy_file::rate_text(balance.bucket->rate),
                     seconds_rounded_up(balance.wait));
}

/// Why it was refused, a sentence for each cause.
std::vector<std::string> explanation(const Json& record, const std::optional<Decision>& decision) {
  if (!decision) return {record.value("reason", "")};
  if (decision->reason().empty()) return {"Nothing stood against it."};
  std::vector<std::string> sentences = {std::string(decision->reason())};
  const Price price = decision->price();
  if (const auto ceiling = decision->ceiling()) {
    sentences.push_back(fmt::format("The request cost {}, and the most allowed was {}.",
                                    std::max(price.bucket, price.quota), *ceiling));
    return sentences;
  }
  for (const Balance& balance : decision->balances()) {
    if (balance.wait > 0) sentences.push_back(shortage_text(balance, price));
  }
  if (decision->degraded() && decision->outcome() != Outcome::store_unavailable) {
    sentences.emplace_back("The store was down, so these were the host's own counters.");
  }
  if (record.contains("overflowed")) {
    sentences.emplace_back(
        "The store had no room for more anonymous callers, so they shared counters.");
  }
  return sentences;
}

std::string outcome_text(std::string_view outcome, bool enforced, std::int64_t retry_after) {
  return fmt::format("{}{}{}", outcome, enforced ? "" : ", not enforced",
                     retry_after > 0 ? fmt::format(", Retry-After {}", retry_after) : "");
}

std::string retrial_text(const Retrial& retrial) {
  if (!retrial.decision) return "no: it rests on the URL or a credential, and neither is kept";
  const Decision& decision = *retrial.decision;
  return fmt::format("{}, cost {}{}: {}",
                     outcome_text(to_string(decision.unenforced().value_or(decision.outcome())),
                                  !decision.unenforced(), decision.retry_after().value_or(0)),
                     decision.price().quota, retrial.priced_again ? "" : " (taken from the record)",
                     retrial.agrees ? "the same" : "NOT what was recorded");
}

void add_limit_rows(const Decision& decision, Table& table) {
  const Decision::Internals inner = decision.internals();
  if (inner.grant == nullptr) return;
  table.add({"tier", source_text(decision)});
  if (!decision.rule().empty()) {
    table.add({"rule", fmt::format("{}: {}", decision.rule(),
                                   fmt::join(limit_lines(inner.grant->counters.allowance,
                                                         inner.grant->disallowed),
                                             "; "))});
  }
  for (const Balance& balance : decision.balances()) {
    table.add({"balance", fmt::format("{}: {} of {} used", balance_name(balance), balance.used,
                                      balance.limit)});
  }
}

void print_retrial(const FoundRefusal& found, const Retrial& retrial, const std::string& current) {
  const Json& record = found.record;
  Table table;
  table.add({"record", found.place});
  for (const char* key : {"time", "traceparent", "consumer", "address", "domain", "channel"}) {
    if (record.contains(key)) table.add({key, record[key]});
  }
  if (record.value("count", 1L) > 1) {
    table.add({"repeats", fmt::format("the first of {} alike until {}{}", record["count"].dump(),
                                      record.value("until", ""),
                                      found.folded ? "; the trace is one of the later ones" : "")});
  }
  const std::string version = record.at("policy_version");
  table.add({"policy", current.empty() || current == version
                           ? version
                           : fmt::format("{}; the current one is {}", version, current)});
  if (record.contains("request")) table.add({"request", recorded_request_text(record["request"])});
  if (retrial.decision) add_limit_rows(*retrial.decision, table);
  table.add({"recorded",
             fmt::format("{}, cost {}",
                         outcome_text(record.value("outcome", ""), record.value("enforced", true),
                                      record.value("retry_after", 0L)),
                         record.at("cost").dump())});
  table.add({"decided again", retrial_text(retrial)});
  const char* label = "why";
  for (std::string& sentence : explanation(record, retrial.decision)) {
    table.add({std::exchange(label, ""), std::move(sentence)});
  }
  table.print();
}

Json retrial_json(const FoundRefusal& found, const Retrial& retrial) {
  Json json = found.record;
  json["place"] = found.place;
  json["folded"] = found.folded;
  json["explanation"] =
      fmt::format("{}", fmt::join(explanation(found.record, retrial.decision), " "));
  Json& replayed = json["replayed"];
  if (const std::optional<Decision>& decision = retrial.decision) {
    replayed = {{"outcome", to_string(decision->unenforced().value_or(decision->outcome()))},
                {"enforced", !decision->allowed()},
                {"rule", decision->rule()},
                {"cost", decision->price().quota},
                {"priced_again", retrial.priced_again},
                {"agrees", retrial.agrees}};
    if (const auto seconds = decision->retry_after()) replayed["retry_after"] = *seconds;
  }
  return json;
}

/// A summary holds nothing that could be decided again.
void print_summary(const FoundRefusal& found, bool as_json) {
  const Json& record = found.record;
  const std::string why = fmt::format(
      "It was refused at least {} until {}. So many requests were refused then that these were "
      "only counted.",
      counted(record.at("count").get<std::uint64_t>(), "time"), record.value("until", ""));
  if (as_json) {
    Json json = record;
    json.update(
        {{"place", found.place}, {"folded", true}, {"explanation", why}, {"replayed", nullptr}});
    return print_json(json);
  }
  Table table;
  table.add({"record", found.place});
  for (const char* key : {"time", "consumer"}) table.add({key, record.at(key)});
  table.add(
      {"recorded", outcome_text(record.value("outcome", ""), record.value("enforced", true), 0)});
  table.add({"decided again", "no: neither the requests nor the balances are kept"});
  table.add({"why", why});
  table.print();
}

}  // namespace

Exit run(const ReplayCommand& command) {
  const std::vector<FoundRefusal> refusals = find_refusals(command);
  const std::string current = detail::AuditFolder::current_version(command.audit);
  Retrier retrier(command.audit);
  bool all_agree = true;
  for (const FoundRefusal& found : refusals) {
    try {
      if (found.is_summary()) {
        print_summary(found, command.json);
        continue;
      }
      const Retrial retrial = retrier.retry(found);
      all_agree = all_agree && retrial.agrees;
      if (!command.json && &found != refusals.data()) print("");
      command.json ? print_json(retrial_json(found, retrial))
                   : print_retrial(found, retrial, current);
    } catch (const Json::exception& error) {
      throw Failure(printable(fmt::format("the record at {}, or its policy, is malformed: {}",
                                          found.place, error.what())));
    }
  }
  return all_agree ? Exit::success : Exit::failure;
}

}  // namespace tilegate::cli
