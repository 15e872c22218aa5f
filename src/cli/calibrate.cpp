#include <absl/strings/ascii.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "admin/lookup.hpp"
#include "analysis/calibrate/calibration.hpp"
#include "cli/commands.hpp"
#include "cli/open_policy.hpp"
#include "cli/reported_traffic.hpp"
#include "cli/table.hpp"
#include "policy/write.hpp"

namespace tilegate::cli {
namespace {

using analysis::Accuracy;
using analysis::Assessment;
using analysis::Calibration;
using analysis::TimeSamples;

Json cost_block_json(const CostSettings& cost) {
  PolicyDefinition holder;
  holder.defaults.cost = cost;
  return Json::parse(policy_file::write_policy(holder)).at("cost");
}

Json assessment_json(const Assessment& assessment) {
  Json json = {{"requests", assessment.requests}};
  for (const Accuracy& each : assessment.pricings) {
    json[each.pricing] = {{"error", each.error},
                          {"r2", each.r2 ? Json(*each.r2) : Json()},
                          {"within_2x", each.within_2x}};
  }
  return json;
}

Json layer_fits_json(const analysis::LayerFits& fits, std::uint64_t enough) {
  Json list = Json::array();
  for (const auto& [name, fit] : fits) {
    Json zooms = Json::object();
    for (const auto& [zoom, level] : fit.levels) {
      zooms[std::to_string(zoom)] = {{"requests", level.requests}, {"ms", level.seconds * 1000}};
    }
    list.push_back({{"layer", text_or_null(name)},
                    {"zooms", zooms},
                    {"too_few", fit.sparse_zooms(enough)},
                    {"seen_alone", fit.seen_alone}});
  }
  return list;
}

Json calibration_json(const Calibration& calibration, std::uint64_t enough) {
  Json json = {{"domain", calibration.domain},
               {"unit_ms", calibration.unit_seconds * 1000},
               {"cost", cost_block_json(calibration.cost)},
               {"fit", assessment_json(calibration.fit)}};
  json["too_thin"] = calibration.is_thin;
  if (calibration.held_out) json["held_out"] = assessment_json(*calibration.held_out);
  if (calibration.validation) json["validation"] = assessment_json(*calibration.validation);
  json["layers"] = layer_fits_json(calibration.layers, enough);
  for (const auto& [channel, fits] : calibration.channels) {
    json["channels"][channel] = layer_fits_json(fits, enough);
  }
  return json;
}

/// Quoted, unless YAML reads it as the same text without.
std::string yaml_key(const std::string& key) {
  const auto is_plain = [](unsigned char c) { return absl::ascii_isalnum(c) || c == '_'; };
  const bool is_word = std::all_of(key.begin(), key.end(), is_plain) &&
                       !detail::is_named(key, {"null", "true", "false", "yes", "no", "on", "off"});
  return is_word ? key : Json(key).dump();
}

std::string yaml_flow(const Json& value) {
  if (value.is_number_float()) return fmt::format("{}", value.get<double>());
  if (!value.is_structured()) return value.dump();
  std::vector<std::string> items;
  for (const auto& item : value.items()) {
    items.push_back((value.is_object() ? yaml_key(item.key()) + ": " : "") +
                    yaml_flow(item.value()));
  }
  return value.is_object() ? fmt::format("{{{}}}", fmt::join(items, ", "))
                           : fmt::format("[{}]", fmt::join(items, ", "));
}

/// On one line, unless it is a table of layers or holds a grid.
void print_setting(const std::string& key, const Json& value, std::size_t depth) {
  const std::string start = std::string(2 * depth, ' ') + yaml_key(key) + ':';
  if (key == "weights" && value.is_array()) {
    print(start);
    for (const Json& row : value)
      print(fmt::format("{:{}}- {}", "", 2 * depth + 2, yaml_flow(row)));
  } else if (!value.empty() && value.is_object() &&
             (depth == 0 || (depth == 1 && key == "layers") || value.contains("by_location") ||
              value.contains("weights"))) {
    print(start);
    for (const auto& member : value.items()) print_setting(member.key(), member.value(), depth + 1);
  } else {
    print(start + ' ' + yaml_flow(value));
  }
}

void print_accuracy(const Calibration& calibration) {
  Table table(2);
  std::vector<std::string> heading = {"#", "WITHIN 2X (ERROR)", "REQUESTS"};
  for (const Accuracy& each : calibration.fit.pricings) {
    heading.push_back(absl::AsciiStrToUpper(each.pricing));
  }
  table.add(heading);
  const auto add = [&](const char* name, const Assessment& assessment) {
    std::vector<std::string> row = {"#", name, std::to_string(assessment.requests)};
    for (const Accuracy& each : assessment.pricings) {
      row.push_back(fmt::format("{:.0f}% ({:.0f}%)", 100 * each.within_2x, 100 * each.error));
    }
    table.add(row);
  };
  add("fitted to", calibration.fit);
  if (calibration.held_out) add("held out", *calibration.held_out);
  if (calibration.validation) add("on --validate", *calibration.validation);
  table.print();
}

std::string layer_label(const std::string& layer) { return layer.empty() ? "(none named)" : layer; }

void print_measurements(const Calibration& calibration, std::uint64_t enough) {
  int first = kMaxZoom;
  int last = 0;
  for (const auto& entry : calibration.layers) {
    if (entry.second.levels.empty()) continue;
    first = std::min(first, entry.second.levels.begin()->first);
    last = std::max(last, entry.second.levels.rbegin()->first);
  }
  if (first > last) return;
  Table table(3);
  std::vector<std::string> heading = {"#", "CHANNEL", "LAYER"};
  for (int zoom = first; zoom <= last; ++zoom) heading.push_back(fmt::format("z{}", zoom));
  table.add(heading);
  for (const auto& [channel, fits] : calibration.channels) {
    for (const auto& [layer, fit] : fits) {
      std::vector<std::string> row = {"#", channel, layer_label(layer)};
      row.resize(heading.size(), "-");
      for (const auto& [zoom, level] : fit.levels) {
        const double ms = level.seconds * 1000;
        row[static_cast<std::size_t>(3 + zoom - first)] =
            fmt::format("{:.{}f}{}", ms, ms < 10 ? 1 : 0, level.requests < enough ? "?" : "");
      }
      table.add(row);
    }
  }
  print(fmt::format("# Milliseconds a tile, with ? where there are fewer than {}:",
                    counted(enough, "request")));
  table.print();
}

void print_caveats(const Calibration& calibration, std::uint64_t enough) {
  for (const auto& [layer, fit] : calibration.layers) {
    const std::string name = printable(layer_label(layer));
    const std::vector<int> sparse = fit.sparse_zooms(enough);
    if (fit.table(enough).empty() && fit.feature.requests < enough) {
      print(fmt::format("# {}: too few samples at every zoom, so it is not fitted.", name));
      continue;
    }
    if (!sparse.empty()) {
      print(fmt::format("# {}: too few samples at zoom {}, which follow their neighbours.", name,
                        fmt::join(sparse, ", ")));
    }
    if (!fit.seen_alone)
      print(fmt::format("# {}: never drawn alone, so its share is inferred.", name));
  }
  if (!calibration.cost.layers.empty() && calibration.cost.layers.count("*") == 0) {
    print("# A name that is not listed costs as much as all layers, as a root layer should.");
  }
  if (calibration.is_thin) {
    print(fmt::format(
        "# The logs are too thin to rely on: they have {}, and a fit needs {} or more.",
        counted(calibration.fit.requests, "usable request"), analysis::kFewestReliable));
  }
  if (calibration.rounds_up) {
    print("# Some tiles take under half a unit, yet cost 1. A smaller --unit-ms would fit better.");
  }
}

void print_calibration(const Calibration& calibration, std::uint64_t enough) {
  print(fmt::format("# The domain {}, where a unit is {:.3g} ms.", printable(calibration.domain),
                    calibration.unit_seconds * 1000));
  print_setting("cost", cost_block_json(calibration.cost), 0);
  print("#");
  print_accuracy(calibration);
  print("#");
  print_measurements(calibration, enough);
  print_caveats(calibration, enough);
}

TimeSamples read_samples(const CalibrateCommand& command, const analysis::Sandbox& sandbox,
                         const std::vector<std::string>& logs, std::string_view which) {
  ReportedTraffic traffic(logs, {command.log_format, true, sandbox.policy().calendar().zone()},
                          /*prints_lines=*/false);
  TimeSamples samples(sandbox, command.channel);
  traffic.each([&](const auto& request) { samples.add(request); });

  if (!traffic.assumed_timing().empty()) {
    tell(
        fmt::format("tilegate: the response time in {} is taken to be {}; if it is not, give "
                    "--log-format",
                    which, traffic.assumed_timing()));
  }
  for (const auto& [reason, count] : samples.left_out()) {
    tell(fmt::format("tilegate: left out of {}: {} {}", which, counted(count, "request"), reason));
  }
  if (!traffic.is_valid() || (!logs.empty() && samples.by_domain().empty())) {
    throw Error(
        fmt::format("each of {} must be an access log, and one must have response times of tiles, "
                    "maps or features; log "
                    "nginx's $request_time or Apache's %D, and if other numbers stand beside it, "
                    "name it with --log-format",
                    which));
  }
  return samples;
}

}  // namespace

Exit run(const CalibrateCommand& command) {
  std::vector<std::string> inputs = command.logs;
  inputs.insert(inputs.end(), command.validation_logs.begin(), command.validation_logs.end());
  inputs.push_back(command.policy);
  refuse_two_standard_inputs(inputs);
  const analysis::Sandbox sandbox = open_sandbox(command.policy);
  if (!command.channel.empty() &&
      admin::find_channel(sandbox.policy(), command.channel) == nullptr) {
    throw BadUsage(fmt::format("the policy has no channel '{}'", command.channel));
  }
  const TimeSamples samples = read_samples(command, sandbox, command.logs, "the logs");
  const TimeSamples unseen =
      read_samples(command, sandbox, command.validation_logs, "the --validate logs");

  const std::uint64_t enough = command.options.min_samples;
  Json domains = Json::array();
  for (const auto& [domain, times] : samples.by_domain()) {
    const auto validation = unseen.by_domain().find(domain);
    const std::optional<Calibration> calibration = analysis::calibrate_domain(
        command.options, sandbox.policy(), domain, times,
        validation != unseen.by_domain().end() ? &validation->second : nullptr);
    if (!calibration) {
      tell(
          fmt::format("tilegate: in the domain {}, no layer has {} at one zoom, or all times are 0",
                      printable(domain), counted(enough, "sample")));
      continue;
    }
    if (!command.json && !domains.empty()) print("---");
    if (!command.json) print_calibration(*calibration, enough);
    domains.push_back(calibration_json(*calibration, enough));
  }
  if (domains.empty()) throw Error("there is too little to fit; see --min-samples");
  if (command.json) print_json({{"domains", domains}});
  return Exit::success;
}

}  // namespace tilegate::cli
