// Each cell of the table in docs/reference/guarantees.md names tests, and those tests exist.

#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

namespace tilegate::remote {
namespace {

using Pieces = std::vector<std::string>;

std::string text_of(const std::filesystem::path& file) {
  std::ostringstream text;
  text << std::ifstream(file).rdbuf();
  return text.str();
}

/// The page before its list of tests, and the list.
std::pair<std::string, std::string> guarantees_page() {
  return absl::StrSplit(text_of(TILEGATE_SOURCE "/docs/reference/guarantees.md"),
                        "## Tests of the table");
}

/// What stands in the brackets that end a cell.
Pieces numbers_in(const std::string& cell) {
  const Pieces parts = absl::StrSplit(cell, absl::ByAnyChar("[]"));
  if (parts.size() != 3) return {};
  return absl::StrSplit(parts[1], ", ");
}

TEST(GuaranteesPage, EachCellPointsIntoTheListOfTests) {
  const auto [page, list] = guarantees_page();
  int cells = 0;
  const std::string table = page.substr(0, page.find("\n\n", page.find("\n| |")));
  for (const std::string& line : Pieces(absl::StrSplit(table, '\n'))) {
    if (!absl::StartsWith(line, "| ") || absl::StartsWith(line, "| |")) continue;
    const Pieces row = absl::StrSplit(line, '|', absl::SkipEmpty());
    for (std::size_t column = 1; column < row.size(); ++column, ++cells) {
      const Pieces numbers = numbers_in(row[column]);
      EXPECT_FALSE(numbers.empty()) << row[column];
      for (const std::string& number : numbers) {
        EXPECT_TRUE(absl::StrContains(list, "\n" + number + ". `")) << row[column];
      }
    }
  }
  EXPECT_GE(cells, 36);
}

TEST(GuaranteesPage, EachListedTestExists) {
  std::string sources;
  for (const char* folder : {"/tests", "/include/tilegate/store/conformance"}) {
    for (const auto& file :
         std::filesystem::recursive_directory_iterator(std::string(TILEGATE_SOURCE) + folder)) {
      if (absl::EndsWith(file.path().string(), "pp")) sources += text_of(file);
    }
  }
  const std::string list = guarantees_page().second;
  const Pieces pieces = absl::StrSplit(list.substr(list.find("\n1. ")), '`');
  ASSERT_GT(pieces.size(), 50U);
  for (std::size_t i = 1; i < pieces.size(); i += 2) {
    EXPECT_TRUE(absl::StrContains(sources, " " + pieces[i] + ") {")) << pieces[i];
  }
}

}  // namespace
}  // namespace tilegate::remote
