target_sources(tilegate_library PRIVATE
  body.cpp exception_report.cpp filter.cpp message.cpp parameters.cpp passage.cpp path_template.cpp
  protocols.cpp published_prices.cpp quote.cpp refusal.cpp routed_request.cpp)
add_subdirectory(readers)
