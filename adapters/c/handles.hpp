#pragma once

// What the opaque types of tilegate.h hold.

#include <absl/container/inlined_vector.h>

#include <cstddef>
#include <optional>
#include <string>

#include "tilegate.h"
#include "tilegate/http/filter.hpp"

namespace tilegate::c {

/// Why a request never reached the filter.
struct Fault {
  int status = 0;
  const char* reason = "";
};

}  // namespace tilegate::c

struct tilegate_filter {
  tilegate::http::Filter filter;
  std::size_t max_body_size;
};

struct tilegate_wait {
  tilegate::WaitHandle handle;
};

/// Without `core` it stands for a fault. Those are static, shared by all threads and never written.
struct tilegate_admission {
  tilegate_admission() noexcept {}  // `= default` would zero the inline room for each request.
  explicit tilegate_admission(tilegate::c::Fault cause) noexcept : fault(cause) {}

  std::optional<tilegate::http::Admission> core;
  tilegate::c::Fault fault;

  // Copies that end in NUL, made when they are first asked for.
  absl::InlinedVector<tilegate_field, 16> headers;
  absl::InlinedVector<char, 768> header_text;
  std::string fact_text;
};
