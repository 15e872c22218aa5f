#pragma once

// What each command takes. main.cpp fills these in, and each command's own file runs it.

#include <cstdint>
#include <string>
#include <vector>

#include "admin/adjust.hpp"
#include "analysis/calibrate/calibration.hpp"
#include "cli/terminal.hpp"

namespace tilegate::cli {

struct InitCommand {
  std::string path = "policy.yaml";
  std::string host;  ///< Empty writes only a policy.
  std::string upstream;
  std::string listen = "127.0.0.1:8088";
  int forward_auth_port = 8089;
  std::vector<std::string> capabilities;  ///< Files.
  bool force = false;
};

struct CheckCommand {
  std::string policy;
  bool strict = false;
  bool json = false;
};

struct KeyCommand {
  std::string source;  ///< A file that holds an existing key; empty to make a new one.
  bool json = false;
};

struct PriceCommand {
  std::string policy;
  std::string requests;  ///< A trace, in place of the one request below.
  std::string target;
  std::string method;  ///< Empty is GET, or POST with a body.
  std::vector<std::string> headers;
  std::string body_file;
  bool json = false;
};

struct ExplainCommand {
  std::string policy;
  std::string consumer;  ///< Empty is an anonymous caller.
  std::string tier;
  std::string domain;  ///< Empty is each domain.
  std::string target;
  std::string ip;
  std::string at;   ///< Empty is now.
  std::string key;  ///< The name of one of the consumer's `keys`.
  std::string origin;
  std::string user_agent;
  bool json = false;
};

struct SimulateCommand {
  std::string policy;
  std::string baseline;            ///< A policy to compare with; optional.
  std::vector<std::string> files;  ///< Traces and access logs.
  std::string log_format;          ///< Empty is any known layout.
  std::vector<std::string> loads;
  std::uint64_t seed = 1;
  double duration = 300;  ///< Of the loads, in seconds.
  std::string start;      ///< Of the loads. Empty is the files' first time.
  std::vector<std::string> expectations;
  double unit_ms = 2;        ///< The render time of a unit, where no log gives it.
  double serve_percent = 0;  ///< The share of callers for whom to advise; 0 asks for no advice.
  std::string html;          ///< Where to write a report; optional.
  bool callers = false;
  bool decisions = false;
  bool json = false;
};

struct CalibrateCommand {
  std::string policy;
  std::vector<std::string> logs;
  std::vector<std::string> validation_logs;
  std::string log_format;  ///< Empty is any known layout.
  std::string channel;     ///< Empty is each.
  analysis::CalibrationOptions options;
  bool json = false;
};

struct UsageCommand {
  std::string policy;
  std::string store;
  std::string period;    ///< A month of the meter; empty is each counter as it stands.
  std::string consumer;  ///< Empty is each.
  std::string domain;    ///< Empty is each.
  std::string tier;      ///< For names that the policy does not list.
  std::string by;        ///< Columns of the usage history; empty shows the counters instead.
  std::string from;
  std::string to;
  std::string audit;
  bool historic_limits = false;
  bool json = false;
  bool csv = false;
};

struct AdjustCommand {
  std::string policy;
  std::string store;
  admin::AdjustOptions options;  ///< What follows gives its action, units and period.
  std::string period;            ///< Empty is this month.
  std::int64_t credit = 0;
  std::int64_t debit = 0;
  bool reset = false;
  bool json = false;
};

struct DoctorCommand {
  std::string store;
  std::string policy;  ///< Optional.
  std::string audit;   ///< Optional.
  bool strict = false;
  bool json = false;
};

struct ReplayCommand {
  std::string audit;
  std::string trace;  ///< A trace id or a whole `traceparent`.
  std::string consumer;
  std::string ip;
  std::string at;  ///< A time, or a day to sum up.
  bool json = false;
};

// Each may throw `BadUsage` or `Error`.
Exit run(const InitCommand& command);
Exit run(const CheckCommand& command);
Exit run(const KeyCommand& command);
Exit run(const PriceCommand& command);
Exit run(const ExplainCommand& command);
Exit run(const SimulateCommand& command);
Exit run(const CalibrateCommand& command);
Exit run(const UsageCommand& command);
Exit run(const AdjustCommand& command);
Exit run(const DoctorCommand& command);
Exit run(const ReplayCommand& command);

/// `usage --by`
Exit show_history(const UsageCommand& command);

/// `replay --at DATE`
Exit show_refusals_of_day(const ReplayCommand& command, absl::CivilDay day);

}  // namespace tilegate::cli
