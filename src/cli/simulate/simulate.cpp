#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <utility>

#include "cli/commands.hpp"
#include "cli/simulate/expectation.hpp"
#include "cli/simulate/loads.hpp"
#include "cli/simulate/report.hpp"
#include "cli/simulate/summary.hpp"
#include "cli/table.hpp"
#include "cli/traffic/trace.hpp"

namespace tilegate::cli {
namespace {

Json decision_json(const http::Admission& admission) {
  const Decision& decision = admission.decision();
  Json headers = Json::object();
  admission.for_each_header([&](std::string_view name, std::string_view value) {
    Json& header = headers[std::string(name)];
    header = header.is_null() ? std::string(value)
                              : fmt::format("{}, {}", header.get<std::string>(), value);
  });
  Json line = {{"outcome", to_string(decision.outcome())},
               {"status", decision.allowed() ? 200 : admission.status()},
               {"cost", decision.price().quota}};
  if (!decision.consumer().empty()) line["consumer"] = decision.consumer();
  if (!decision.domain().empty()) line["domain"] = decision.domain();
  if (decision.unenforced()) line["unenforced"] = to_string(*decision.unenforced());
  line["headers"] = std::move(headers);
  line["body"] = admission.body();
  return line;
}

/// The simulation's time, which follows the requests'.
class TrafficClock {
 public:
  Micros follow(const RecordedRequest& request) {
    // Servers write a line when the response ends, or later from a buffer, so logs are never quite
    // in order. Holding the time keeps a bucket from being refilled twice.
    const Micros tolerance = request.logged ? 10 * kMinute : kClockTolerance;
    if (request.at < latest_ - tolerance) ++out_of_order_;
    latest_ = std::max(latest_, request.at);
    const bool is_late = request.logged && request.at < now_ && request.at >= now_ - tolerance;
    if (!is_late) now_ = request.at;
    return now_;
  }

  std::uint64_t out_of_order() const { return out_of_order_; }

 private:
  Micros now_ = 0;
  Micros latest_ = 0;
  std::uint64_t out_of_order_ = 0;
};

void settle_as_logged(http::Admission& admission, const RecordedRequest& request) {
  if (!request.logged) return;
  Result result;
  result.status = request.logged->status;
  result.cache_hit = request.logged->cache_hit;
  admission.settle(result);
}

class Simulation {
 public:
  explicit Simulation(const SimulateCommand& command)
      : command_(command),
        with_baseline_(!command.baseline.empty()),
        with_html_(!command.html.empty()),
        sandbox_(command.policy),
        callers_(sandbox_, {command.callers || with_html_, with_html_}) {
    if (with_baseline_) baseline_.emplace(command.baseline);
    for (const std::string& text : command.expectations) {
      expectations_.emplace_back(text, with_baseline_);
    }
  }

  const Policy& policy() const { return sandbox_.policy(); }

  void decide(const RecordedRequest& recorded) {
    const Micros now = clock_.follow(recorded);
    const http::Request request = recorded.view(fields_);
    sandbox_.clock().set(now);
    http::Admission admission = sandbox_.filter().admit(request);
    Verdict verdict = {admission.decision(), admission.decision().price()};
    settle_as_logged(admission, recorded);

    std::optional<http::Admission> before;
    if (baseline_) {
      baseline_->clock().set(now);
      settle_as_logged(before.emplace(baseline_->filter().admit(request)), recorded);
      verdict.baseline = &before->decision();
    }
    if (recorded.logged) {
      agreement_.add(recorded.logged->status, verdict.decision, admission.status());
      if (sandbox_.filter().needs_body(request)) ++missing_bodies_;
      if (verdict.decision.outcome() == Outcome::unauthenticated && recorded.logged->status < 400)
        ++strangers_;
    }
    summary_.add(recorded, verdict);
    if (with_baseline_ || with_html_ || command_.callers || !expectations_.empty()) {
      callers_.add(recorded, request, verdict);
    }
    if (command_.decisions) print_decision(recorded, admission, verdict.baseline);
  }

  /// Prints the results, and returns whether every expectation is met.
  bool conclude(std::uint64_t skipped_lines) {
    const std::vector<const CallerRecord*> callers = callers_.by_demand();
    for (const Expectation& each : expectations_) findings_.push_back(each.check(callers));
    warn();
    if (!command_.decisions) command_.json ? print_json(json(skipped_lines)) : print_tables();
    if (with_html_) write_html(skipped_lines);

    bool all_met = true;
    for (const Finding& finding : findings_) {
      if (finding.met) continue;
      all_met = false;
      tell(printable(
          fmt::format("tilegate: expected {}, but {}", finding.expectation, finding.found_text())));
    }
    return all_met;
  }

 private:
  static void print_decision(const RecordedRequest& request, const http::Admission& admission,
                             const Decision* baseline) {
    Json line = decision_json(admission);
    if (baseline != nullptr) {
      line["baseline"] = {{"outcome", to_string(baseline->outcome())},
                          {"cost", baseline->price().quota}};
    }
    if (request.logged) line["logged_status"] = request.logged->status;
    // Only a made-up target is sure to hold no key.
    if (!request.load.empty()) {
      line.update({{"load", request.load},
                   {"at", static_cast<double>(request.at) / kSecond},
                   {"ip", request.peer->to_string()},
                   {"target", request.target}});
    }
    print_json(line);
  }

  void warn() const {
    if (clock_.out_of_order() > 0) {
      tell(fmt::format(
          "tilegate: warning: time goes back by over a minute on {}; sort the trace by time, or "
          "name each log by itself",
          counted(clock_.out_of_order(), "line")));
    }
    if (strangers_ > 0) {
      tell(fmt::format(
          "tilegate: warning: the policy does not know the callers of {} that the log shows as "
          "served; list their names or keys, or give it `default_tier` or `anonymous`",
          counted(strangers_, "request")));
    }
    if (missing_bodies_ > 0) {
      tell(fmt::format(
          "tilegate: warning: a log has no bodies, so the price of {} is not the real one",
          counted(missing_bodies_, "POST request")));
    }
  }

  Json json(std::uint64_t skipped_lines) const {
    Json result = summary_.json(with_baseline_);
    result["skipped_lines"] = skipped_lines;
    if (agreement_.requests() > 0) result["log"] = agreement_.json();
    const auto list = [&](const std::vector<const CallerRecord*>& callers, bool with_demand) {
      Json rows = Json::array();
      for (const auto* each : callers)
        rows.push_back(caller_json(*each, with_baseline_, with_demand));
      return rows;
    };
    if (command_.callers) result["callers"] = list(callers_.by_demand(), true);
    if (with_baseline_) result["changes"] = list(callers_.by_change(), false);
    for (const Finding& finding : findings_) result["expectations"].push_back(finding.json());
    return result;
  }

  void print_tables() const {
    summary_.print();
    if (agreement_.requests() > 0) print('\n' + agreement_.text());
    if (command_.callers) {
      print("");
      print_callers(callers_.by_demand());
    }
    if (with_baseline_) {
      print("");
      print_changes(callers_.by_change(), summary_.total());
    }
    if (findings_.empty()) return;
    Table table;
    for (const Finding& finding : findings_) {
      table.add({finding.met ? "ok" : "FAILED", finding.expectation, finding.found_text()});
    }
    print("");
    table.print();
  }

  void write_html(std::uint64_t skipped_lines) const {
    std::ofstream file(command_.html, std::ios::binary);
    file << html_report(
        {command_, policy(), summary_.total(), agreement_, callers_, findings_, skipped_lines});
    file.close();
    if (!file) throw Failure(fmt::format("cannot write '{}': {}", command_.html, last_error()));
  }

  const SimulateCommand& command_;
  const bool with_baseline_;
  const bool with_html_;
  Sandbox sandbox_;
  std::optional<Sandbox> baseline_;
  std::vector<Expectation> expectations_;
  TrafficClock clock_;
  std::vector<http::Field> fields_;
  Summary summary_;
  LogAgreement agreement_;
  Callers callers_;
  std::uint64_t missing_bodies_ = 0;
  std::uint64_t strangers_ = 0;
  std::vector<Finding> findings_;
};

void check_usage(const SimulateCommand& command) {
  if (command.files.empty() && command.loads.empty()) {
    throw Failure("simulate needs a log, a trace or --load", Exit::bad_usage);
  }
  std::vector<std::string> inputs = command.files;
  inputs.insert(inputs.end(), {command.policy, command.baseline});
  refuse_two_standard_inputs(inputs);
  // `--html access.log*` must not overwrite the first of the logs.
  const std::filesystem::path extension = std::filesystem::path(command.html).extension();
  if (!command.html.empty() && !detail::is_named(extension.native(), {".html", ".htm"})) {
    throw Failure("--html needs a file whose name ends in .html", Exit::bad_usage);
  }
  if (!command.start.empty() && !parse_time(command.start)) {
    throw Failure(fmt::format("--start must be {}", kTimeExpected), Exit::bad_usage);
  }
}

}  // namespace

Exit run(const SimulateCommand& command) {
  check_usage(command);
  std::vector<LoadSpec> loads(command.loads.size());
  std::transform(command.loads.begin(), command.loads.end(), loads.begin(), parse_load_spec);
  Simulation simulation(command);

  TrafficOptions options;
  options.prints_lines = command.decisions;
  options.log_format = command.log_format;
  Traffic traffic(command.files, options);
  const Micros start =
      parse_time(command.start).value_or(traffic.first_time().value_or(kDefaultStart));
  add_loads(traffic, loads, simulation.policy().definition(),
            {start, start + std::llround(command.duration * kSecond), command.seed});

  traffic.each([&](const RecordedRequest& request) { simulation.decide(request); });
  const bool as_expected = simulation.conclude(traffic.skipped_lines());
  return as_expected && traffic.sound() ? Exit::success : Exit::failure;
}

}  // namespace tilegate::cli
