#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "tilegate/caller.hpp"
#include "tilegate/cost/map_request.hpp"
#include "tilegate/store/charge.hpp"

namespace tilegate::detail {

/// A copy of a caller and its request that owns their text, and whose size has a bound.
class KeptCall {
 public:
  KeptCall(const Caller& caller, const MapRequest* request) : caller_(caller) {
    const auto texts = {&caller_.name,        &caller_.tier,   &caller_.session,
                        &caller_.traceparent, &caller_.origin, &caller_.user_agent};
    std::size_t size = 0;
    for (std::string_view* text : texts) {
      *text = text->substr(0, kMaxNameSize);
      size += text->size();
    }
    const std::size_t request_size = request != nullptr ? size_of(*request) : 0;
    if (request != nullptr && request_size <= kMaxRequestSize) {
      request_ = *request;
      size += request_size;
    }
    text_.reserve(size);  // So that no view of it moves.
    for (std::string_view* text : texts) keep(*text);
    if (request_) keep_layers(*request_);
  }
  KeptCall(const KeptCall&) = delete;
  KeptCall& operator=(const KeptCall&) = delete;

  const Caller& caller() const { return caller_; }
  /// Null if there was none, or it is too large to keep.
  const MapRequest* request() const { return request_ ? &*request_ : nullptr; }

 private:
  static constexpr std::size_t kMaxRequestSize = 8192;

  /// The bytes that a copy takes beyond its own.
  static std::size_t size_of(const MapRequest& request) {
    std::size_t size =
        request.region.crs.size() + request.region.footprints.size() * sizeof(Footprint);
    for (const std::string_view layer : request.layers)
      size += sizeof(std::string_view) + layer.size();
    for (const MapRequest& part : request.parts) size += sizeof part + size_of(part);
    return size;
  }

  void keep(std::string_view& text) {
    const std::size_t start = text_.size();
    text = std::string_view(text_.append(text)).substr(start);
  }

  void keep_layers(MapRequest& request) {
    for (std::string_view& layer : request.layers) keep(layer);
    for (MapRequest& part : request.parts) keep_layers(part);
  }

  Caller caller_;
  std::optional<MapRequest> request_;
  std::string text_;
};

}  // namespace tilegate::detail
