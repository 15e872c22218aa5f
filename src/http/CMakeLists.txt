target_sources(tilegate_library PRIVATE
  admission.cpp body.cpp byte_ranges.cpp exception_report.cpp key_places.cpp message.cpp pending_request.cpp published_prices.cpp
  quote.cpp refusal.cpp routed_request.cpp)
