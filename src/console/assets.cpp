#include "console/assets.hpp"

#include <array>
#include <cstddef>

// The assembler takes in a megabyte far faster than the compiler would as a literal.
#define TILEGATE_EMBED(name, path)                        \
  asm(".pushsection .rodata\n" #name ":\n.incbin \"" path \
      "\"\n"                                              \
      ".byte 0\n.popsection");                            \
  extern "C" __attribute__((visibility("hidden"))) const char name[]  // NOLINT(*-macro-parentheses)

TILEGATE_EMBED(tilegate_console_index, TILEGATE_CONSOLE_SOURCES "/page/index.html");
TILEGATE_EMBED(tilegate_console_script, TILEGATE_CONSOLE_BUNDLE "/page.js");
TILEGATE_EMBED(tilegate_console_style, TILEGATE_CONSOLE_BUNDLE "/page.css");
TILEGATE_EMBED(tilegate_console_openapi, TILEGATE_CONSOLE_SOURCES "/openapi.yaml");

namespace tilegate::console {

std::string_view content_of(Asset asset) {
  static const std::array<std::string_view, 4> kContents = {
      tilegate_console_index, tilegate_console_script, tilegate_console_style,
      tilegate_console_openapi};
  return kContents[static_cast<std::size_t>(asset)];
}

}  // namespace tilegate::console
