#include "policy/yaml_text.hpp"

#include <fmt/format.h>
#include <openssl/asn1.h>

#include <algorithm>
#include <charconv>
#include <numeric>
#include <utility>

namespace tilegate::policy_file {
namespace {

/// The code unit of the `\uXXXX` that stands at `at`, or 0.
unsigned escaped_unit(std::string_view text, std::size_t at) {
  unsigned unit = 0;
  if (at + 6 <= text.size() && text.substr(at, 2) == "\\u") {
    std::from_chars(text.data() + at + 2, text.data() + at + 6, unit, 16);
  }
  return unit;
}

/// JSON escapes an emoji as two surrogates, and the parser knows only YAML's one `\U`.
std::string join_surrogates(std::string_view json) {
  std::string joined;
  for (std::size_t at = json.find('\\'); at != json.npos; at = json.find('\\')) {
    const unsigned high = escaped_unit(json, at) - 0xD800;
    const unsigned low = escaped_unit(json, at + 6) - 0xDC00;
    const bool is_pair = high < 0x400 && low < 0x400;
    joined += json.substr(0, is_pair ? at : at + 2);
    if (is_pair) joined += fmt::format("\\U{:08X}", 0x10000 + (high << 10) + low);
    json.remove_prefix(std::min(json.size(), at + (is_pair ? 12 : 2)));
  }
  return joined += json;
}

/// Editors leave tabs on lines that are otherwise blank, and neither parser takes them there.
void blank_out_tabs(std::string& text) {
  for (std::size_t tab = text.find('\t'); tab != text.npos;) {
    const std::size_t before = text.find_last_not_of(" \t", tab);
    const std::size_t after = std::min(text.find_first_not_of(" \t", tab), text.size());
    const bool starts_line = before == text.npos || text[before] == '\n';
    if (starts_line && (text[after] == '\n' || text[after] == '\r' || text[after] == '#')) {
      std::fill(&text[tab], &text[after], ' ');
    }
    tab = text.find('\t', after);
  }
}

PreparedText owning(std::string text, int shifted_line) {
  PreparedText prepared = {{}, std::make_unique<const std::string>(std::move(text)), shifted_line};
  prepared.text = *prepared.edited;
  return prepared;
}

std::string_view line_of(std::string_view text, int line) {
  for (; line > 1 && text.find('\n') != text.npos; --line) text.remove_prefix(text.find('\n') + 1);
  return text.substr(0, text.find('\n'));
}

}  // namespace

PreparedText prepare_for_parser(std::string_view source) {
  // UTF-16 has NULs, and cannot be edited by the byte.
  if (source.find('\0') != source.npos) return {source};

  // The parser notices an open quote only if no line break ends the input.
  source = source.substr(0, source.find_last_not_of(" \t\r\n") + 1);
  const std::size_t first = source.find_first_not_of("\xEF\xBB\xBF \t\r\n");
  const bool is_json = first != source.npos && source[first] == '{';
  if (!is_json && source.find('\r') == source.npos && source.find('\t') == source.npos)
    return {source};

  std::string text = is_json ? join_surrogates(source) : std::string(source);
  // A lone carriage return is a line break too, and must end a comment.
  for (std::size_t i = text.find('\r'); i != text.npos; i = text.find('\r', i + 1)) {
    if (text[i + 1] != '\n') text[i] = '\n';
  }
  blank_out_tabs(text);
  if (!is_json) return owning(std::move(text), -1);

  const std::string_view before = std::string_view(text).substr(0, first);
  const auto line = static_cast<int>(std::count(before.begin(), before.end(), '\n'));
  text.insert(line > 0 ? before.rfind('\n') + 1 : text.find_first_of(" \t{"), kDocumentStart);
  return owning(std::move(text), line);
}

bool is_utf8(std::string_view text) {
  const auto add_bits = [](unsigned bits, char c) { return bits | static_cast<unsigned char>(c); };
  if (std::accumulate(text.begin(), text.end(), 0U, add_bits) < 0x80) return true;
  const auto* next = reinterpret_cast<const unsigned char*>(text.data());
  for (int left = static_cast<int>(text.size()); left > 0;) {
    unsigned long character = 0;
    const int size = UTF8_getc(next, left, &character);
    if (size <= 0) return false;
    next += size;
    left -= size;
  }
  return true;
}

std::vector<int> tabbed_lines(std::string_view text) {
  std::vector<int> lines;
  if (text.find('\t') == text.npos) return lines;
  int line = 0;
  bool indenting = true;
  for (const char byte : text) {
    if (byte == '\n') ++line;
    if (byte == '\t' && indenting) lines.push_back(line);
    indenting = byte == '\n' || (indenting && (byte == ' ' || byte == '\0'));
  }
  return lines;
}

std::string syntax_remedy(std::string_view message, std::string_view text, int line) {
  const auto holds = [](std::string_view whole, std::string_view part) {
    return whole.find(part) != whole.npos;
  };
  const std::string_view here = line_of(text, line);
  // The parser often stumbles a line after the cause.
  const std::string near = fmt::format("{}\n{}", line_of(text, line - 1), here);
  if (holds(here.substr(0, here.find_first_not_of(" \t")), "\t"))
    return "indent with spaces, not tabs";
  if (holds(near, "\xC2\xA0"))
    return "replace the non-breaking space on this line or the one above";
  if (holds(near, "```")) return "remove the Markdown fence around the policy";
  if (holds(near, " // ") || text.substr(0, 2) == "//" || holds(text, "\n//")) {
    return "start a comment with #, not //";
  }
  if (holds(here, "/{") || holds(here, "={")) return "put a path that holds {braces} in quotes";
  if (holds(message, "anchor") || holds(message, "alias")) {
    return "define an anchor before its alias, in the same file, and write a lone * as \"*\"";
  }
  return "check the indentation, brackets and quotes here and on the lines above";
}

}  // namespace tilegate::policy_file
