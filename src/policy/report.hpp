#pragma once

#include <absl/container/flat_hash_set.h>

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "tilegate/policy/diagnostics.hpp"

namespace tilegate::policy_file {

/// The problems of one load. Each is kept once, however many aliases lead to it.
class Report {
 public:
  void add(Diagnostic found);
  void error(Origin origin, std::string cause, std::string remedy);
  void warning(Origin origin, std::string cause, std::string remedy);

  /// Notes a key that belongs to another program, for the one warning that sums them up.
  void skip(const Origin& origin, std::string name, bool empty);

  /// Says that a part which others may refer to could not be read.
  void mark_incomplete() { incomplete_ = true; }
  bool incomplete() const { return incomplete_; }

  /// Counts repeats too, so a reader can tell whether what it just read was sound.
  std::size_t errors() const { return errors_; }

  /// Everything, in order of file and line.
  Diagnostics finish() &&;

 private:
  void sum_up_skipped();

  std::vector<Diagnostic> found_;
  absl::flat_hash_set<std::string> seen_;
  std::size_t errors_ = 0;
  bool incomplete_ = false;

  Origin first_skipped_;
  absl::flat_hash_set<std::string> skipped_;
  std::vector<std::string> skipped_with_content_;
  std::vector<std::string> skipped_empty_;
};

using detail::quote;

/// The same for a key, but nothing that may be a secret which slipped into a key's place.
std::string quote_key(std::string_view key);

}  // namespace tilegate::policy_file
