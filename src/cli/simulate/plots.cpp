#include "cli/simulate/plots.hpp"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include "cli/terminal.hpp"

namespace tilegate::cli {
namespace {

/// Where values are drawn, in pixels from the top left.
struct PlotArea {
  double left = 0;
  double top = 0;
  double width = 0;
  double height = 0;

  double x(double share) const { return left + share * width; }
  double y(double share) const { return top + (1 - share) * height; }
};

constexpr double kPlotWidth = 1160;
constexpr double kStripWidth = 170;
constexpr double kStripHeight = 20;

std::string svg(double width, double height, std::string_view label, std::string_view content) {
  return fmt::format(
      R"(<svg width="{0}" height="{1}" viewBox="0 0 {0} {1}" role="img" aria-label="{2}">{3}</svg>)",
      width, height, label, content);
}

std::string svg_box(std::string_view style, const PlotArea& box) {
  if (box.width <= 0 || box.height <= 0) return {};
  return fmt::format(R"(<rect class="{}" x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}"/>)",
                     style, box.left, box.top, box.width, box.height);
}

std::string svg_text(std::string_view style, double x, double y, std::string_view html) {
  return fmt::format(R"(<text class="{}" x="{:.1f}" y="{:.1f}">{}</text>)", style, x, y, html);
}

std::string with_tooltip(std::string_view html, std::string_view content) {
  return fmt::format("<g><title>{}</title>{}</g>", html, content);
}

std::string grid_line(const PlotArea& area, double share, std::string_view label) {
  return svg_box("grid", {area.left, area.y(share), area.width, 1}) +
         svg_text("end", area.left - 8, area.y(share) + 4, label);
}

/// The least of 1, 2, 5, 10, 20 and so on that is at least `value`.
double round_step(double value) {
  const double power = std::pow(10, std::floor(std::log10(std::max(value, 1.0))));
  for (const double digit : {1, 2, 5}) {
    if (digit * power >= value) return digit * power;
  }
  return 10 * power;
}

double tallest_bin(const Timeline& timeline) {
  double tallest = 1;
  for (const Timeline::Bin& bin : timeline.bins()) {
    tallest = std::max(tallest, bin.cost.total());
  }
  return tallest;
}

UnixSeconds time_span(const Timeline& whole) {
  return whole.bins().back().start + whole.width() - whole.bins().front().start;
}

double time_share(const Timeline& whole, UnixSeconds time) {
  return static_cast<double>(time - whole.bins().front().start) /
         static_cast<double>(time_span(whole));
}

/// `column` is as high as `top`.
std::string stacked_column(const PlotArea& column, const ByOutcome& amounts, double top) {
  std::string boxes;
  double below = 0;
  for (std::size_t i = 0; i < amounts.amounts.size(); ++i) {
    const double share = amounts.amounts[i] / top;
    below += share;
    boxes += svg_box(analysis::kOutcomeGroupNames[i],
                     {column.left, column.y(below), column.width, share * column.height});
  }
  return boxes;
}

std::string stacked_bar(const PlotArea& area, const Timeline& whole, const Timeline::Bin& bin,
                        double top) {
  const double left = area.x(time_share(whole, bin.start));
  const double room = area.x(time_share(whole, bin.start + whole.width())) - left;
  const double width = room > 4 ? room - 1 : room;
  return stacked_column({left, area.top, width, area.height}, bin.cost, top);
}

std::string counts_text(const ByOutcome& requests) {
  return fmt::format("{} requests, {} waited, {} refused", grouped_digits(requests.total()),
                     grouped_digits(requests[analysis::OutcomeGroup::waited]),
                     grouped_digits(requests.refused()));
}

/// Returns the grid lines, and sets `top` to the value of the highest.
std::string value_axis(const PlotArea& area, double largest, double& top) {
  const double step = round_step(largest / 5);
  const int steps = static_cast<int>(std::ceil(largest / step));
  top = steps * step;
  std::string lines;
  for (int i = 0; i <= steps; ++i) {
    lines += grid_line(area, static_cast<double>(i) / steps, grouped_digits(i * step));
  }
  return lines;
}

std::string time_label(UnixSeconds time, const Timeline& whole, const absl::TimeZone& zone) {
  const char* format = whole.width() < 60 ? "%H:%M:%S" : "%d %b %H:%M";
  if (whole.width() >= kDay / kSecond) format = "%Y-%m-%d";
  return absl::FormatTime(format, absl::FromUnixSeconds(time), zone);
}

/// A power of ten of km², on the map as Web Mercator stretches it.
double coverage_exponent(const analysis::ZoomProfile::Level& level) {
  constexpr double kEquatorKm = 360 * detail::kMetresPerDegree / 1000;
  return std::log10(level.coverage() * kEquatorKm * kEquatorKm);
}

}  // namespace

std::string html_text(std::string_view text) {
  return absl::StrReplaceAll(
      printable(text),
      {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}, {"'", "&#39;"}});
}

std::string grouped_digits(double number) {
  std::string digits = fmt::format("{:.0f}", number);
  for (std::size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, 1, ',');
  return digits;
}

std::string duration_text(UnixSeconds seconds) {
  const auto whole = static_cast<std::uint64_t>(seconds);
  if (whole % 86'400 == 0) return counted(whole / 86'400, "day");
  if (whole % 3600 == 0) return counted(whole / 3600, "hour");
  return whole % 60 == 0 ? counted(whole / 60, "minute") : counted(whole, "second");
}

std::string time_plot(const Timeline& timeline, const absl::TimeZone& zone) {
  const PlotArea area = {90, 10, kPlotWidth - 130, 200};
  double top = 0;
  std::string content = value_axis(area, tallest_bin(timeline), top);
  for (const Timeline::Bin& bin : timeline.bins()) {
    content +=
        with_tooltip(time_label(bin.start, timeline, zone) + ": " + counts_text(bin.requests),
                     stacked_bar(area, timeline, bin, top));
  }
  const UnixSeconds bins = time_span(timeline) / timeline.width();
  const UnixSeconds stride =
      timeline.width() * std::llround(round_step(static_cast<double>(bins) / 9));
  const UnixSeconds first = timeline.bins().front().start;
  for (UnixSeconds time = first; time <= first + time_span(timeline); time += stride) {
    const double x = area.x(time_share(timeline, time));
    content += svg_box("tick", {x, area.y(0), 1, 5}) +
               svg_text("middle", x, area.y(0) + 20, time_label(time, timeline, zone));
  }
  return svg(kPlotWidth, 240, "Cost over time, by outcome", content);
}

std::string zoom_plot(const std::map<int, ByOutcome>& zooms, int deepest) {
  const PlotArea area = {90, 10, kPlotWidth - 130, 160};
  double largest = 1;
  for (const auto& entry : zooms) largest = std::max(largest, entry.second.total());
  double top = 0;
  std::string content =
      value_axis(area, largest, top) + svg_text("middle", area.x(0.5), area.y(0) + 38, "zoom");
  const double room = area.width / (deepest + 1);
  for (int zoom = 0; zoom <= deepest; ++zoom) {
    content +=
        svg_text("middle", area.left + room * (zoom + 0.5), area.y(0) + 20, std::to_string(zoom));
    const auto found = zooms.find(zoom);
    if (found == zooms.end()) continue;
    const PlotArea column = {area.left + room * (zoom + 0.1), area.top, room * 0.8, area.height};
    content += with_tooltip(fmt::format("zoom {}: {}", zoom, counts_text(found->second)),
                            stacked_column(column, found->second, top));
  }
  return svg(kPlotWidth, 215, "Requests at each zoom, by their outcome", content);
}

std::string coverage_plot(const std::vector<const CallerRecord*>& callers, int deepest) {
  const PlotArea area = {90, 14, kPlotWidth - 130, 300};
  int lowest = 8;
  int highest = 9;
  for (const CallerRecord* caller : callers) {
    for (const analysis::ZoomProfile::Level& level : caller->zooms.levels()) {
      lowest = std::min(lowest, static_cast<int>(std::floor(coverage_exponent(level))));
      highest = std::max(highest, static_cast<int>(std::ceil(coverage_exponent(level))));
    }
  }
  const auto share = [&](double exponent) { return (exponent - lowest) / (highest - lowest); };
  const auto x_of = [&](int zoom) { return area.x((zoom + 0.5) / (deepest + 1)); };

  std::string axes = svg_text("middle", area.x(0.5), area.y(0) + 38, "zoom");
  for (int exponent = lowest; exponent <= highest; exponent += 1 + (highest - lowest) / 14) {
    axes += grid_line(
        area, share(exponent),
        fmt::format(R"(10<tspan class="power" dy="-5">{}</tspan><tspan dy="5"> km²</tspan>)",
                    exponent));
  }
  for (int zoom = 0; zoom <= deepest; ++zoom) {
    axes += svg_text("middle", x_of(zoom), area.y(0) + 20, std::to_string(zoom));
  }

  std::string ordinary;
  std::string flat;  // Drawn last, on top.
  int names = 0;
  for (const CallerRecord* caller : callers) {
    const std::optional<analysis::ZoomProfile::Sweep> sweep = caller->zooms.sweep();
    std::string path;
    int previous = -2;
    for (const analysis::ZoomProfile::Level& level : caller->zooms.levels()) {
      const double y = area.y(share(coverage_exponent(level)));
      // `h0` leaves a dot where a zoom has no neighbour.
      path += fmt::format("{}{:.1f} {:.1f}h0", level.zoom == previous + 1 ? 'L' : 'M',
                          x_of(level.zoom), y);
      previous = level.zoom;
      if (sweep && level.zoom == sweep->to && names < 3) {
        const double lift = 10 + 15 * names++;
        flat += svg_text("middle name", x_of(level.zoom), y - lift, html_text(caller->label()));
      }
    }
    (sweep ? flat : ordinary) +=
        with_tooltip(html_text(caller->label()),
                     fmt::format(R"(<path class="{}" d="{}"/>)", sweep ? "flat" : "usual", path));
  }
  return svg(kPlotWidth, 360, "Ground covered at each zoom", axes + ordinary + flat);
}

std::string demand_bar(const CallerRecord& caller, Units largest) {
  constexpr double kWidth = 110;
  ByOutcome cost;
  for (const Timeline::Bin& bin : caller.timeline.bins()) cost.add(bin.cost);
  std::string boxes;
  double left = 0;
  for (std::size_t i = 0; i < cost.amounts.size(); ++i) {
    const double width =
        cost.amounts[i] * kWidth / static_cast<double>(std::max<Units>(largest, 1));
    boxes += svg_box(analysis::kOutcomeGroupNames[i], {left, 4, width, 12});
    left += width;
  }
  return svg(kWidth, kStripHeight, "Cost by outcome", boxes);
}

std::string time_strip(const CallerRecord& caller, const Timeline& whole) {
  const PlotArea area = {0, 0, kStripWidth, kStripHeight - 1};
  const Timeline own = caller.timeline.aligned_with(whole);
  const double top = tallest_bin(own);
  std::string content = svg_box("grid", {0, area.height, area.width, 1});
  for (const Timeline::Bin& bin : own.bins()) content += stacked_bar(area, whole, bin, top);
  return svg(kStripWidth, kStripHeight, "Cost over time", content);
}

std::string zoom_strip(const CallerRecord& caller, int deepest) {
  const double cell = kStripWidth / (deepest + 1);
  std::uint64_t most = 1;
  for (const auto& level : caller.zooms.levels()) most = std::max(most, level.requests);
  std::string content = svg_box("grid", {0, kStripHeight - 1, kStripWidth, 1});
  for (const analysis::ZoomProfile::Level& level : caller.zooms.levels()) {
    const double share = static_cast<double>(level.requests) / static_cast<double>(most);
    content += fmt::format(R"(<g opacity="{:.2f}"><title>zoom {}: {}</title>{}</g>)",
                           0.12 + 0.88 * share, level.zoom, counted(level.requests, "request"),
                           svg_box("level", {cell * level.zoom, 3, cell - 1, kStripHeight - 5}));
  }
  return svg(kStripWidth, kStripHeight, "Requests by zoom", content);
}

}  // namespace tilegate::cli
