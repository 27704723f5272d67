#include <algorithm>

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include "base/text.h"
#include "reports/document.h"
#include "system/text_file.h"

namespace xla_dev {
namespace {

// GitHub refuses a comment of more than 65,536 characters.
constexpr size_t kBlockBytes = 12'000;
constexpr size_t kLongestText = 1000;

std::string Shortened(std::string_view text) {
  if (text.size() <= kLongestText) return RepairUtf8(Printable(text));
  size_t end = kLongestText;
  while (end > 0 && (text[end] & 0xc0) == 0x80) --end;
  return RepairUtf8(Printable(text.substr(0, end))) + "…";
}

std::string Prose(std::string_view foreign) {
  const std::string text = Shortened(foreign);
  const auto alphanumeric = [&](size_t at) {
    return at < text.size() && absl::ascii_isalnum(text[at]);
  };
  std::string escaped;
  for (size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '<' || letter == '>' || letter == '&') {
      escaped += letter == '<' ? "&lt;" : letter == '>' ? "&gt;" : "&amp;";
      continue;
    }
    const bool inside_word = letter == '_' && alphanumeric(at - 1) && alphanumeric(at + 1);
    if (!inside_word && std::string_view("\\`*_[]|~$#").find(letter) != std::string_view::npos) {
      escaped += '\\';
    }
    escaped += letter;
    // A word joiner keeps the site from making a mention, a reference or a link of it.
    const bool links = ((letter == '@' || letter == '#') && alphanumeric(at + 1)) ||
                       text.compare(at, 3, "://") == 0;
    if (links) escaped += "&#8288;";
  }
  return escaped;
}

// Renderers disagree on some characters inside code in a table.
std::string Identifier(const std::string& name) {
  const bool plain = !name.empty() && name.find_first_of("`|\\<[") == std::string::npos;
  return plain ? "`" + Shortened(name) + "`" : Prose(name);
}

std::string LeftOut(size_t count) {
  return count == 0 ? "" : fmt::format("\n… and {} more, which the JSON report has.\n", count);
}

std::string BlockMarkdown(const Document::Paragraph& paragraph) {
  return Prose(paragraph.text) + "\n";
}

std::string BlockMarkdown(const Document::Grid& grid) {
  const std::vector<size_t> columns = FilledColumns(grid);
  std::string rule = "|";
  for (const size_t column : columns) rule += column < grid.left_columns ? "---|" : "--:|";
  std::string text = grid.title.empty() ? "" : fmt::format("**{}**\n\n", Prose(grid.title));
  size_t row = 0;
  for (; row < grid.rows.size() && text.size() < kBlockBytes; ++row) {
    for (const size_t column : columns) {
      const std::string& cell = grid.rows[row][column];
      text += "| " + (row > 0 && column == grid.name_column ? Identifier(cell) : Prose(cell)) + " ";
    }
    text += row == 0 ? "|\n" + rule + "\n" : "|\n";
  }
  return text + LeftOut(grid.rows.size() - row);
}

std::string BlockMarkdown(const Document::List& list) {
  std::string text = fmt::format("**{}**\n\n", Prose(list.title));
  size_t shown = 0;
  for (; shown < list.items.size() && text.size() < kBlockBytes; ++shown) {
    const Document::List::Item& item = list.items[shown];
    text += item.name.empty() ? "- " : "- " + Identifier(item.name) + ": ";
    text += Prose(Join(item.lines, " ")) + "\n";
  }
  return text + LeftOut(list.items.size() - shown);
}

}  // namespace

std::string RenderMarkdown(const Document& document) {
  const char* const sign = document.verdict == Verdict::kPass   ? "✅"
                           : document.verdict == Verdict::kFail ? "❌"
                                                                : "⚠️";
  const std::string title = document.verdict ? fmt::format("{} {}: {}", sign, Prose(document.title),
                                                           NameOf(*document.verdict))
                                             : Prose(document.title);
  std::string text = fmt::format("### {}\n\n{}\n", title, Prose(document.headline));
  for (const Document::Block& block : document.blocks) {
    text.append("\n").append(std::visit([](const auto& one) { return BlockMarkdown(one); }, block));
  }
  return text;
}

}  // namespace xla_dev
