#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "analysis/traffic/traffic.hpp"
#include "cli/progress.hpp"

namespace tilegate::cli {

/// Traffic that shows its progress and its bad lines on the terminal.
class ReportedTraffic final : public analysis::Traffic {
 public:
  /// Set `prints_lines` if each request prints a line. A bad line then prints one too, which keeps
  /// input and output in step.
  ReportedTraffic(const std::vector<std::string>& paths, analysis::TrafficOptions options,
                  bool prints_lines);

 private:
  bool may_continue(bool next_read_may_block) override;
  void on_progress(std::uint64_t lines, std::uintmax_t bytes) override {
    progress_.update(lines, bytes);
  }
  void on_bad_line(const analysis::Lines& file, bool is_log,
                   const analysis::BadLine& cause) override;
  void on_end_of_file(const analysis::Lines& file, bool only_bad_lines) override;
  void on_end() override;

  Progress progress_;
  bool prints_lines_;
};

}  // namespace tilegate::cli
