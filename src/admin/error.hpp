#pragma once

// The operations of this folder return their result, and throw an `Error` with a status if they
// fail. A failure of the file system may also be a `std::filesystem::filesystem_error`.
// A message may quote a user's text, so escape it for wherever it is shown.

#include <absl/status/statusor.h>
#include <absl/strings/cord.h>

#include <stdexcept>
#include <string>
#include <utility>

namespace tilegate::admin {

class Error : public std::runtime_error {
 public:
  explicit Error(absl::Status status)
      : std::runtime_error(std::string(status.message())), status_(std::move(status)) {}
  explicit Error(const std::string& message) : Error(absl::FailedPreconditionError(message)) {}

  const absl::Status& status() const { return status_; }

 private:
  absl::Status status_;
};

inline constexpr const char* kInvalidOption = "tilegate/invalid_option";

/// The caller gave a wrong value for an option. `message` must begin with the option's name.
inline Error invalid_option(const std::string& message) {
  absl::Status status = absl::InvalidArgumentError(message);
  status.SetPayload(kInvalidOption, {});
  return Error(std::move(status));
}

inline bool is_invalid_option(const absl::Status& status) {
  return status.GetPayload(kInvalidOption).has_value();
}

inline void require(const absl::Status& status) {
  if (!status.ok()) throw Error(status);
}

template <typename Value>
Value required(absl::StatusOr<Value> result) {
  require(result.status());
  return *std::move(result);
}

/// Runs `operation`, and returns its result or the status that it throws.
template <typename Operation>
auto catch_errors(Operation operation) -> absl::StatusOr<decltype(operation())> try {
  return operation();
} catch (const Error& error) {
  return error.status();
} catch (const std::runtime_error& error) {  // From the file system, for example.
  return absl::UnknownError(error.what());
}

}  // namespace tilegate::admin
