#pragma once

#include <cstddef>
#include <cstdint>
#include <istream>
#include <memory>
#include <string>
#include <string_view>

#include "admin/input.hpp"

namespace tilegate::analysis {

/// The lines of a file or of standard input, plain or gzip, each as soon as it has arrived.
class Lines {
 public:
  static constexpr std::size_t kMaxSize = std::size_t{8} << 20;

  explicit Lines(const std::string& path);
  ~Lines();

  const admin::Input& input() const { return input_; }

  /// Reads the next line, and returns false at the end. Fails if the input cannot be read.
  bool advance();

  /// Without its line break or a byte order mark. Valid until the next `advance`.
  std::string_view line() const { return line_; }
  /// Whether the line goes on past `kMaxSize`. The next `advance` passes over the rest.
  bool too_long() const { return too_long_; }
  std::uint64_t number() const { return number_; }
  /// How much of the input has been read, before any unpacking.
  std::uintmax_t bytes() const;

 private:
  class Gunzip;

  bool read_to_line_feed();

  admin::Input input_;
  std::unique_ptr<Gunzip> gunzip_;
  std::istream* stream_ = nullptr;
  std::unique_ptr<char[]> buffer_;
  std::string_view line_;
  std::string_view unread_;  // Of the buffer: lines that end with a carriage return alone.
  bool too_long_ = false;
  std::uint64_t number_ = 0;
  std::uintmax_t bytes_ = 0;
};

}  // namespace tilegate::analysis
