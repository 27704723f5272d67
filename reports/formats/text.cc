#include "reports/formats/text.h"

#include <algorithm>
#include <cstdint>

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include "xla_dev/base/text.h"

namespace xla_dev {
namespace {

enum class TextStyle : uint8_t { kBold = 1, kRed = 31, kGreen = 32, kYellow = 33 };

// Returns the text unchanged unless `colour` is set.
std::string Styled(const std::string& text, TextStyle style, bool colour) {
  return colour ? fmt::format("\033[{}m{}\033[0m", static_cast<int>(style), text) : text;
}

// Counts characters, not the bytes that continue them.
size_t Width(std::string_view text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xc0) != 0x80; });
}

std::string BlockText(const Document::Paragraph& paragraph, bool /*colour*/) {
  return Wrap("", paragraph.text);
}

std::string BlockText(const Document::Grid& grid, bool /*colour*/) {
  if (grid.folded) return Wrap("", grid.title + ". The page, the CSV and the JSON list them.");
  return (grid.title.empty() ? "" : Printable(grid.title) + "\n") +
         RenderTable(grid.rows, grid.left_columns) +
         (grid.caption.empty() ? "" : Wrap("  ", grid.caption));
}

std::string BlockText(const Document::List& list, bool colour) {
  std::string text =
      list.title.empty() ? "" : Styled(Printable(list.title), TextStyle::kBold, colour) + "\n";
  for (const Document::List::Item& item : list.items) {
    for (size_t i = 0; i < item.lines.size(); ++i) {
      const bool named = i == 0 && !item.name.empty();
      text +=
          Styled(Wrap(i == 0 ? "  • " : "    ", (named ? item.name + ": " : "") + item.lines[i]),
                 TextStyle::kRed, colour && item.is_failure);
    }
  }
  return text;
}

}  // namespace

std::string RenderTable(const std::vector<TableRow>& rows, size_t left_columns) {
  std::vector<std::string> lines(rows.size());
  for (size_t column = 0; column < rows.front().size(); ++column) {
    size_t width = 0;
    for (size_t row = 1; row < rows.size(); ++row) {
      width = std::max(width, Width(rows[row][column]));
    }
    if (width == 0) continue;
    // A cell that is wider than this sticks out, so that it does not stretch every other row.
    constexpr size_t kWidest = 100;
    width = std::clamp(Width(rows.front()[column]), std::min(width, kWidest), kWidest);
    for (size_t row = 0; row < rows.size(); ++row) {
      const std::string cell = Printable(rows[row][column]);
      lines[row] += column < left_columns ? fmt::format("  {:<{}}", cell, width)
                                          : fmt::format("  {:>{}}", cell, width);
    }
  }
  std::string table;
  for (const std::string& line : lines) {
    table.append(line, 0, line.find_last_not_of(' ') + 1).push_back('\n');
  }
  return table;
}

std::string Wrap(std::string_view lead, std::string_view text) {
  constexpr size_t kColumns = 100;
  const size_t indent = Width(lead);
  std::string wrapped(lead);
  size_t column = indent;
  for (const std::string& word : Split(Printable(text), ' ')) {
    if (column > indent && column + 1 + Width(word) > kColumns) {
      wrapped.append("\n").append(indent, ' ');
      column = indent;
    } else if (column > indent) {
      wrapped += ' ';
      column += 1;
    }
    wrapped += word;
    column += Width(word);
  }
  return wrapped + '\n';
}

std::string RenderText(const Document::Block& block, bool colour) {
  return std::visit([&](const auto& one) { return BlockText(one, colour); }, block);
}

std::string RenderText(const Document& document, bool colour) {
  const std::string word = document.verdict ? absl::AsciiStrToUpper(NameOf(*document.verdict)) : "";
  const TextStyle style = document.verdict == Verdict::kPass   ? TextStyle::kGreen
                          : document.verdict == Verdict::kFail ? TextStyle::kRed
                                                               : TextStyle::kYellow;
  std::string text = word.empty() ? Wrap("", document.headline)
                                  : Wrap(word + "  ", document.headline)
                                        .replace(0, word.size(), Styled(word, style, colour));
  for (const Document::Block& block : document.blocks) {
    if (!IsOnlyOnPages(block)) text.append("\n").append(RenderText(block, colour));
  }
  return text;
}

}  // namespace xla_dev
