// The command line. CLI11 is slow to compile, so no other file includes it.

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <functional>
#include <iostream>
#include <memory>
#include <string>
#include <vector>

#include "cli/commands.hpp"
#include "cli/option_values.hpp"
#include "tilegate/limits/units.hpp"

namespace tilegate::cli {
namespace {

/// Anywhere else, a message would quote it as the name of a file, a consumer or the like.
void refuse_stray_store_urls(int argc, char** argv) {
  for (int i = 1; i < argc; ++i) {
    const std::string argument = absl::AsciiStrToLower(argv[i]);
    const std::string head = argument.substr(0, argument.find("://"));
    const bool has_password = absl::StrContains(head, "redis") && !absl::StrContains(head, " ") &&
                              absl::StrContains(argument.substr(head.size()), "@");
    if (has_password && !absl::StartsWith(head, "--store=") &&
        std::string_view(argv[i - 1]) != "--store") {
      throw BadUsage(fmt::format("argument {} is a store's URL, which belongs after --store", i));
    }
  }
}

/// Names an option, but no value: that may be a key or hold a password.
std::string describe_unexpected(const std::vector<std::string>& arguments) {
  for (const std::string& argument : arguments) {
    if (argument.size() < 2 || argument[0] != '-' || argument == "--") continue;
    const std::size_t end =
        argument[1] == '-' ? argument.find_first_not_of("abcdefghijklmnopqrstuvwxyz-") : 2;
    return "there is no option " + printable(argument.substr(0, end));
  }
  return "an argument was not expected (not shown, in case it is a secret)";
}

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", "tilegate " TILEGATE_VERSION);
    app_.require_subcommand(0, 1);
    app_.footer(
        "A file named - is standard input. Exit status: 0 for success, 1 when what was checked\n"
        "fails, 2 for bad usage. See `tilegate COMMAND --help` for more.");
    add("init", "Write a commented starter policy, and a host's configuration",
        "tilegate init policy.yaml\n"
        "  tilegate init --host nginx --upstream http://127.0.0.1:8080 --capabilities wms.xml",
        &declare_init);
    add("check", "Validate a policy and list its tiers", "tilegate check --strict policy.yaml",
        &declare_check);
    add("key", "Make an API key, and its digest for the policy", "tilegate key --json",
        &declare_key);
    add("price", "Show how a request is read and priced",
        "tilegate price --policy policy.yaml /tiles/12/2200/1343.png", &declare_price);
    add("explain", "Show which tier, rule and time range apply to a caller, and why",
        "tilegate explain --policy policy.yaml --consumer acme --ip 192.0.2.10", &declare_explain);
    add("simulate", "Try a policy on access logs, traces or made-up load",
        "tilegate simulate --policy new.yaml --baseline old.yaml access.log* --html report.html\n"
        "  tilegate simulate --policy policy.yaml --load viewer,count=20 --load crawler \\\n"
        "    --expect 'viewer.refused == 0' --expect 'crawler.waited > 50%'\n\n"
        "A line of a trace, in which only `target` is required:\n"
        R"(  {"at": "2026-06-01T12:00:00Z", "ip": "192.0.2.10", "target": "/tiles/3/1/2.png"})",
        &declare_simulate);
    add("calibrate", "Fit prices to the response times in access logs",
        "tilegate calibrate --policy policy.yaml monday.log --validate tuesday.log",
        &declare_calibrate);
    add("usage", "Show who has used what, and when it runs out",
        "tilegate usage --policy policy.yaml --store file:counters --period 2026-11 --csv\n"
        "  tilegate usage --policy policy.yaml --store 'file:counters?history=on' --by day,layer",
        &declare_usage);
    add("adjust", "Credit, debit or reset a consumer's counters, and record why",
        "tilegate adjust --policy policy.yaml --store file:counters --audit audit \\\n"
        "    --consumer acme --credit 5000 --reason 'our outage, ticket 812'",
        &declare_adjust);
    add("doctor", "Check a live store for what goes wrong in practice",
        "tilegate doctor --store redis://cache:6379", &declare_doctor);
    add("replay", "Find a recorded refusal, decide it again and explain it",
        "tilegate replay --audit audit --trace 4bf92f3577b34da6a3ce929d0e0e4736\n"
        "  tilegate replay --audit audit --consumer acme --at 2026-06-01T12:00:00Z",
        &declare_replay);
  }

  Exit execute(int argc, char** argv) {
    refuse_stray_store_urls(argc, argv);
    try {
      app_.parse(argc, argv);
    } catch (const CLI::ExtrasError&) {
      const std::vector<CLI::App*> commands = app_.get_subcommands();
      throw BadUsage(commands.empty()
                         ? "there is no such command; see `tilegate --help`"
                         : fmt::format("{}; see `tilegate {} --help`",
                                       describe_unexpected(app_.remaining(/*recurse=*/true)),
                                       commands.front()->get_name()));
    } catch (const CLI::ParseError& error) {
      return app_.exit(error) == 0 ? Exit::success : Exit::bad_usage;
    }
    if (chosen_) return chosen_();
    std::cerr << app_.help();
    return Exit::bad_usage;
  }

 private:
  template <typename Command>
  void add(const char* name, const char* purpose, const std::string& example,
           void (*declare)(CLI::App&, Command&)) {
    const auto command = std::make_shared<Command>();
    CLI::App& options = *app_.add_subcommand(name, purpose);
    options.footer("Example:\n  " + example);
    options.callback([this, command] { chosen_ = [command] { return run(*command); }; });
    declare(options, *command);
  }

  static CLI::Option* add_text(CLI::App& app, const char* name, const char* kind, std::string& text,
                               const char* help) {
    return app.add_option(name, text, help)->type_name(kind);
  }

  static CLI::Option* add_repeated(CLI::App& app, const char* name, const char* kind,
                                   std::vector<std::string>& texts, const std::string& help) {
    return app.add_option(name, texts, help + "; may be repeated")
        ->type_name(kind)
        ->allow_extra_args(false);
  }

  template <typename Number>
  static CLI::Option* add_number(CLI::App& app, const char* name, Number& number, Number least,
                                 Number most, const char* help) {
    const auto read = [=, &number](const std::string& text) {
      number = number_within(text, least, most, name);
    };
    return app.add_option_function<std::string>(name, read, help)->type_name("NUMBER");
  }

  static void add_policy(CLI::App& app, std::string& policy) {
    add_text(app, "-p,--policy", "FILE", policy, "The policy")->required();
  }

  static void add_json(CLI::App& app, bool& json) {
    app.add_flag("--json", json, "Print JSON for programs");
  }

  static void declare_init(CLI::App& app, InitCommand& command) {
    add_text(app, "file", "FILE", command.path, "Where to write it: policy.yaml, or - to print it");
    CLI::Option* const host =
        add_text(app, "--host", "NAME", command.host,
                 "Also write a configuration for nginx, apache, caddy or traefik");
    host->needs(
        add_text(app, "--upstream", "URL", command.upstream, "The map server")->needs(host));
    add_text(app, "--listen", "HOST:PORT", command.listen, "Where the host listens: 127.0.0.1:8088")
        ->needs(host);
    add_number(app, "--forward-auth-port", command.forward_auth_port, 1, 65'535,
               "Where Caddy or Traefik calls tilegate-rls: 8089")
        ->needs(host);
    add_repeated(app, "--capabilities", "FILE", command.capabilities,
                 "A capabilities document, for the layers and their groups");
    app.add_flag("-f,--force", command.force, "Replace files that exist");
  }

  static void declare_check(CLI::App& app, CheckCommand& command) {
    add_text(app, "policy,-p,--policy", "FILE", command.policy, "The policy")->required();
    app.add_flag("--strict", command.strict, "Fail on warnings too");
    add_json(app, command.json);
  }

  static void declare_key(CLI::App& app, KeyCommand& command) {
    add_text(app, "file", "FILE", command.source,
             "Digest the key in this file, or -, and make none");
    add_json(app, command.json);
  }

  static void declare_price(CLI::App& app, PriceCommand& command) {
    add_policy(app, command.policy);
    add_text(app, "--requests", "FILE", command.requests,
             "Price each request of a trace or an access log")
        ->excludes(
            add_text(app, "target", "TARGET", command.target, "A path and query, or a URL"),
            add_text(app, "-X,--method", "METHOD", command.method, "GET, or POST if it has a body"),
            add_text(app, "--body", "FILE", command.body_file, "The request's body"),
            add_repeated(app, "-H,--header", "'NAME: VALUE'", command.headers, "A header"));
    add_json(app, command.json);
  }

  static void declare_explain(CLI::App& app, ExplainCommand& command) {
    add_policy(app, command.policy);
    CLI::Option* const consumer = add_text(app, "--consumer", "NAME", command.consumer,
                                           "A name or username; anonymous if left out");
    add_text(app, "--tier", "NAME", command.tier,
             "The tier that a host passes with an unlisted name")
        ->needs(consumer);
    add_text(app, "--key", "NAME", command.key, "The name of one of the consumer's keys")
        ->needs(consumer);
    add_text(app, "--ip", "ADDRESS", command.ip, "The caller's address; none if left out");
    add_text(app, "--origin", "URL", command.origin, "The page that asks; none if left out");
    add_text(app, "--user-agent", "TEXT", command.user_agent, "The client; none if left out");
    add_text(app, "--at", "TIME", command.at, "Like 2026-06-01T12:00:00Z; now if left out");
    add_text(app, "--domain", "NAME", command.domain, "One domain; each if left out")
        ->excludes(add_text(app, "target", "TARGET", command.target,
                            "A request, whose channel gives the domain"));
    add_json(app, command.json);
  }

  static void add_log_format(CLI::App& app, std::string& format) {
    add_text(app, "--log-format", "FORMAT", format,
             "nginx's log_format or Apache's LogFormat, for a layout that is not known");
  }

  static void declare_simulate(CLI::App& app, SimulateCommand& command) {
    add_policy(app, command.policy);
    app.add_option("files", command.files, "Access logs or JSON Lines traces, plain or gzip")
        ->type_name("FILE");
    add_log_format(app, command.log_format);
    add_text(app, "--baseline", "FILE", command.baseline, "A policy to compare it with");
    CLI::Option* const load = add_repeated(app, "--load", "KIND[,KEY=VALUE]...", command.loads,
                                           "Make up traffic: viewer, crawler or export");
    add_number<std::uint64_t>(app, "--seed", command.seed, 0, UINT64_MAX, "Of the loads; 1")
        ->needs(load);
    add_number(app, "--duration", command.duration, 0.001, 1e8, "Of the loads, in seconds; 300")
        ->needs(load);
    add_text(app, "--start", "TIME", command.start, "Of the loads; the files' first time")
        ->needs(load);
    add_repeated(app, "--expect", "'[WHO.]WHAT OP N[%]'", command.expectations,
                 "Exit with 1 unless this holds");
    add_number(app, "--unit-ms", command.unit_ms, 0.0, 1e6,
               "Milliseconds for which a unit holds a slot, where no log gives the time; 2");
    add_number(app, "--serve-percent", command.serve_percent, 0.001, 100.0,
               "Say which limits would never refuse this share of each tier's callers");
    add_text(app, "--html", "FILE", command.html, "Write a report with plots and advice");
    app.add_flag("--callers", command.callers, "List callers with their peak demand");
    app.add_flag("--decisions", command.decisions,
                 "Print a JSON line for each request, and no summary")
        ->excludes("--callers");
    add_json(app, command.json);
  }

  static void declare_calibrate(CLI::App& app, CalibrateCommand& command) {
    add_policy(app, command.policy);
    app.add_option("logs", command.logs, "Access logs with response times, plain or gzip")
        ->type_name("FILE")
        ->required();
    add_log_format(app, command.log_format);
    add_repeated(app, "--validate", "FILE", command.validation_logs,
                 "A log that is not fitted, to test the weights on");
    add_text(app, "--channel", "NAME", command.channel, "One channel; each if left out");
    add_number(app, "--unit-ms", command.options.unit_ms, 0.001, 1e6,
               "Milliseconds a unit; if left out, the logs' total cost stays as it is");
    add_number<std::uint64_t>(app, "--min-samples", command.options.min_samples, 1, 1'000'000,
                              "The fewest requests that give a layer a weight at a zoom; 10");
    add_number<std::size_t>(app, "--grid-size", command.options.grid_size, 1, 256,
                            "The most cells along a side of `by_location`, or 1 for no grid; 32");
    add_json(app, command.json);
  }

  static void add_store(CLI::App& app, std::string& store) {
    add_text(app, "--store", "URL", store, "The servers' store")
        ->envname("TILEGATE_STORE")
        ->required();
  }

  static CLI::Option* add_audit(CLI::App& app, std::string& folder) {
    return add_text(app, "--audit", "FOLDER", folder, "The servers' audit folder")
        ->envname("TILEGATE_AUDIT");
  }

  /// CLI11 by itself would read 0100 as octal.
  static CLI::Option* add_units(CLI::App& app, const char* name, Units& units, const char* help) {
    const auto read = [name, &units](const std::string& text) {
      if (absl::SimpleAtoi(text, &units) && units >= 1 && units <= kMaxUnits) return;
      throw CLI::ValidationError(name, "give a whole number from 1 to 10^15, in digits alone");
    };
    return app.add_option_function<std::string>(name, read, help)->type_name("UNITS");
  }

  static void declare_usage(CLI::App& app, UsageCommand& command) {
    add_policy(app, command.policy);
    add_store(app, command.store);
    add_text(app, "--period", "MONTH", command.period,
             "The bills of a month, like 2026-11; else now");
    add_text(app, "--consumer,--tenant", "NAME", command.consumer,
             "One consumer; each if left out");
    add_text(app, "--domain", "NAME", command.domain, "One domain; each if left out");
    add_text(app, "--tier", "NAME", command.tier,
             "The tier that a host passes with unlisted names");
    add_text(app, "--by", "COLUMNS", command.by,
             "The usage history, by any of day,domain,key,layer,outcome")
        ->excludes("--tier");
    add_text(app, "--from", "DATE", command.from, "Its first day; else the billing period's")
        ->needs("--by")
        ->excludes("--period");
    add_text(app, "--to", "DATE", command.to, "Its last day; else today")
        ->needs("--by")
        ->excludes("--period");
    app.add_flag("--historic-limits", command.historic_limits,
                 "Take the limits from the audit trail, as they were at the period's end")
        ->needs("--period")
        ->needs(add_audit(app, command.audit))
        ->excludes("--by");
    add_json(app, command.json);
    app.add_flag("--csv", command.csv, "Print CSV for spreadsheets")->excludes("--json");
  }

  static void declare_adjust(CLI::App& app, AdjustCommand& command) {
    add_policy(app, command.policy);
    add_store(app, command.store);
    add_audit(app, command.options.audit)->required();
    add_text(app, "--consumer,--tenant", "NAME", command.options.consumer, "Whose counters")
        ->required();
    add_text(app, "--reason", "TEXT", command.options.reason, "Why, for the audit trail")
        ->required();
    add_units(app, "--credit", command.credit, "Take units off the quotas and the bill");
    add_units(app, "--debit", command.debit, "Add units to the quotas and the bill")
        ->excludes("--credit");
    add_text(app, "--period", "MONTH", command.period, "Change only the bill of an earlier month");
    app.add_flag("--reset", command.reset, "Give back all quotas and buckets; the bill stays")
        ->excludes("--credit", "--debit", "--period");
    add_text(app, "--domain", "NAME", command.options.domain, "Needed if the policy has several");
    add_text(app, "--rule", "NAME", command.options.rule,
             "Needed if several have quotas, as `usage` names it");
    add_text(app, "--tier", "NAME", command.options.tier,
             "The tier that a host passes with an unlisted name");
    add_json(app, command.json);
  }

  static void declare_doctor(CLI::App& app, DoctorCommand& command) {
    add_store(app, command.store);
    add_text(app, "-p,--policy", "FILE", command.policy, "The policy, to check it too");
    add_audit(app, command.audit);
    app.add_flag("--strict", command.strict, "Fail on warnings too");
    add_json(app, command.json);
  }

  static void declare_replay(CLI::App& app, ReplayCommand& command) {
    add_audit(app, command.audit)->required();
    add_text(app, "trace,--trace,--trace-id", "ID", command.trace,
             "A trace id, or a whole traceparent");
    add_text(app, "--consumer,--tenant", "NAME", command.consumer, "Who was refused");
    add_text(app, "--ip", "ADDRESS", command.ip, "The address that was refused");
    add_text(app, "--at", "TIME", command.at,
             "About when, like 2026-06-01T12:00:00Z; or a day to sum up, like 2026-06-01");
    add_json(app, command.json);
  }

  CLI::App app_{"Cost-aware rate limits and quotas for map servers.", "tilegate"};
  std::function<Exit()> chosen_;
};

Exit run_program(int argc, char** argv) {
  const auto fail = [](Exit status, std::string_view message) {
    tell("tilegate: " + printable(message));
    return status;
  };
  try {
    const Exit status = CommandLine().execute(argc, argv);
    if (!std::cout.flush()) throw Error("cannot write the output: " + last_error());
    return status;
  } catch (const BadUsage& error) {
    return fail(Exit::bad_usage, error.what());
  } catch (const Error& error) {
    // Each option of the libraries has a flag of the same name.
    if (!admin::is_invalid_option(error.status())) return fail(Exit::failure, error.what());
    return fail(Exit::bad_usage, std::string("--") + error.what());
  } catch (const std::bad_alloc&) {
    std::cerr << "tilegate: there is not enough memory or address space\n";
    return Exit::failure;
  } catch (const std::exception& error) {
    return fail(Exit::failure, error.what());
  }
}

}  // namespace
}  // namespace tilegate::cli

int main(int argc, char** argv) {
  std::ios::sync_with_stdio(false);
  return static_cast<int>(tilegate::cli::run_program(argc, argv));
}
