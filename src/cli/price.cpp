#include <absl/strings/ascii.h>

#include <cmath>

#include "admin/input.hpp"
#include "cli/commands.hpp"
#include "cli/open_policy.hpp"
#include "cli/reported_traffic.hpp"
#include "cli/table.hpp"

namespace tilegate::cli {
namespace {

/// To a tenth of a millimetre, which hides the noise of a projection.
double tidy_degrees(double degrees) { return std::round(degrees * 1e9) / 1e9 + 0.0; }

void add_reading(const http::Quote& quote, Json& line) {
  const MapRequest& request = quote.request;
  line["kind"] = to_string(request.kind);
  if (request.unknown) line["unknown"] = true;
  if (!request.layers.empty()) line["layers"] = request.layers.size();
  // A number that could not be read is left at 0, which is not what was written.
  const bool has_tile = request.kind == RequestKind::tile || request.names_a_tile;
  if (has_tile && quote.outcome != Outcome::bad_request) {
    if (!std::isnan(request.tile.resolution)) line["z"] = request.tile.z;
    line["x"] = request.tile.x;
    line["y"] = request.tile.y;
    if (request.tile.scale != 1) line["scale"] = request.tile.scale;
  }
  if (request.width > 0) line["width"] = request.width;
  if (request.height > 0) line["height"] = request.height;
  if (request.repetitions > 1 && std::isfinite(request.repetitions))
    line["repetitions"] = request.repetitions;
  if (request.count) line["count"] = *request.count;
  if (!request.region.crs.empty()) line["crs"] = request.region.crs;
  if (const std::optional<GeoBox>& box = request.region.bounds) {
    line["bbox_wgs84"] = {tidy_degrees(box->west), tidy_degrees(box->south),
                          tidy_degrees(box->east), tidy_degrees(box->north)};
  }
}

Json quote_json(const http::Filter& filter, const analysis::RecordedRequest& request) {
  std::vector<http::Field> fields;
  const http::Quote quote = filter.quote(request.view(fields));
  Json line = Json::object();
  if (!quote.domain.empty()) line["domain"] = quote.domain;
  if (!quote.channel.empty()) line["channel"] = quote.channel;
  if (quote.outcome != Outcome::no_route) add_reading(quote, line);
  if (const std::optional<Price> price = quote.price) {
    line["cost"] = price->quota;
    if (price->bucket != price->quota) line["bucket_cost"] = price->bucket;
  }
  if (quote.outcome != Outcome::allowed) {
    line["error"] = to_string(quote.outcome);
    line["detail"] = quote.detail;
  }
  return line;
}

analysis::RecordedRequest request_of(const PriceCommand& command) {
  constexpr std::size_t kLongestBody = std::size_t{8} << 20;
  analysis::RecordedRequest request;
  request.target = command.target;
  if (!command.body_file.empty()) {
    request.body = admin::Input(command.body_file).read_all(kLongestBody);
    request.method = "POST";
  }
  if (!command.method.empty()) request.method = absl::AsciiStrToUpper(command.method);
  for (const std::string& header : command.headers) {
    const std::size_t colon = header.find(':');
    if (colon == header.npos) throw BadUsage("write a --header as 'Name: value'");
    request.headers.emplace_back(header.substr(0, colon), header.substr(colon + 1));
    absl::StripAsciiWhitespace(&request.headers.back().second);
  }
  return request;
}

void print_quote(const Json& quote) {
  Table table;
  for (const auto& field : quote.items()) {
    const Json& value = field.value();
    table.add({field.key(), value.is_string() ? value.get<std::string>() : value.dump()});
  }
  table.print();
}

}  // namespace

Exit run(const PriceCommand& command) {
  if (command.target.empty() && command.requests.empty()) {
    throw BadUsage("price needs a target, or --requests FILE");
  }
  refuse_two_standard_inputs({command.policy, command.requests, command.body_file});
  const analysis::Sandbox sandbox = open_sandbox(command.policy);

  if (command.requests.empty()) {
    const Json quote = quote_json(sandbox.filter(), request_of(command));
    (command.json ? print_json : print_quote)(quote);
    return Exit::success;
  }
  ReportedTraffic traffic({command.requests}, {"", /*with_callers=*/false}, /*prints_lines=*/true);
  traffic.each([&](const auto& request) { print_json(quote_json(sandbox.filter(), request)); });
  return traffic.is_valid() ? Exit::success : Exit::failure;
}

}  // namespace tilegate::cli
