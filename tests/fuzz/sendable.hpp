#pragma once

#include <absl/strings/ascii.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <pugixml.hpp>
#include <string>

#include "fuzz/targets.hpp"
#include "tilegate/http/filter.hpp"

namespace tilegate::fuzz {

/// Whatever was asked, the headers and the body must be well formed.
inline void require_sendable(const http::Admission& admission) {
  std::string type;
  admission.for_each_header([&](std::string_view name, std::string_view value) {
    require(std::none_of(value.begin(), value.end(), absl::ascii_iscntrl),
            "a header holds no control character");
    if (name == "Content-Type") type = value;
  });
  const std::string_view body = admission.body();
  if (body.empty()) return;
  if (type.find("json") != type.npos) {
    require(nlohmann::json::accept(body), "a JSON body is JSON");
  } else {
    require(pugi::xml_document().load_buffer(body.data(), body.size()), "an XML body is XML");
  }
}

}  // namespace tilegate::fuzz
