#include "cli/reported_traffic.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>
#include <iostream>

#include "cli/terminal.hpp"

namespace tilegate::cli {
namespace {

constexpr std::uint64_t kMostBadLinesTold = 20;

std::optional<std::uintmax_t> total_size(const std::vector<std::string>& paths) {
  std::uintmax_t total = 0;
  for (const std::string& path : paths) {
    std::error_code not_regular;
    total += std::filesystem::file_size(path, not_regular);
    if (not_regular) return std::nullopt;
  }
  return total;
}

}  // namespace

ReportedTraffic::ReportedTraffic(const std::vector<std::string>& paths,
                                 analysis::TrafficOptions options, bool prints_lines)
    : Traffic(paths, std::move(options)),
      progress_(total_size(paths)),
      prints_lines_(prints_lines) {
  if (prints_lines && isatty(STDOUT_FILENO) == 1) progress_.turn_off();
}

bool ReportedTraffic::may_continue(bool next_read_may_block) {
  // The program that feeds a pipe may be waiting for the answer.
  if (next_read_may_block) std::cout.flush();
  return !std::cout.fail();
}

void ReportedTraffic::on_bad_line(const analysis::Lines& file, bool is_log,
                                  const analysis::BadLine& cause) {
  progress_.clear();
  if (skipped_lines() <= kMostBadLinesTold) {
    tell(fmt::format("{}:{}: {}: {}", file.input().name(), file.number(),
                     is_log ? "warning" : "error", cause.what()));
  }
  if (prints_lines_)
    print_json({{"error", "bad_line"}, {"line", file.number()}, {"detail", cause.what()}});
}

void ReportedTraffic::on_end_of_file(const analysis::Lines& file, bool only_bad_lines) {
  const std::string& name = file.input().name();
  progress_.clear();
  if (file.number() == 0) tell(fmt::format("tilegate: warning: '{}' is empty", name));
  if (only_bad_lines) tell(fmt::format("tilegate: no line of '{}' can be read", name));
}

void ReportedTraffic::on_end() {
  progress_.clear();
  if (skipped_lines() > 0) tell("tilegate: skipped " + counted(skipped_lines(), "bad line"));
}

}  // namespace tilegate::cli
