#include "reports/model/document.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include "xla_dev/base/text.h"

namespace xla_dev {
namespace {

std::string BlockText(const Document::Paragraph& paragraph) { return Wrap("", paragraph.text); }

std::string BlockText(const Document::Grid& grid) {
  return (grid.title.empty() ? "" : Printable(grid.title) + "\n") +
         RenderTable(grid.rows, grid.left_columns);
}

std::string BlockText(const Document::List& list) {
  std::string text = Printable(list.title) + "\n";
  for (const Document::List::Item& item : list.items) {
    for (size_t i = 0; i < item.lines.size(); ++i) {
      const bool named = i == 0 && !item.name.empty();
      text += Wrap(i == 0 ? "  • " : "    ", (named ? item.name + ": " : "") + item.lines[i]);
    }
  }
  return text;
}

}  // namespace

const char* NameOf(Verdict verdict) {
  return verdict == Verdict::kPass ? "pass" : verdict == Verdict::kFail ? "fail" : "inconclusive";
}

void Document::AddList(std::string list_title, const std::vector<std::string>& items) {
  List list{std::move(list_title)};
  for (const std::string& item : items) list.items.push_back({.lines = {item}});
  Add(std::move(list));
}

void Document::Add(List list) {
  if (!list.items.empty()) blocks.emplace_back(std::move(list));
}

std::vector<size_t> FilledColumns(const Document::Grid& grid) {
  std::vector<size_t> columns;
  for (size_t column = 0; column < grid.rows.front().size(); ++column) {
    const auto filled = [&](const TableRow& row) { return !row[column].empty(); };
    if (std::any_of(grid.rows.begin() + 1, grid.rows.end(), filled)) columns.push_back(column);
  }
  return columns;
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
    text.append("\n").append(std::visit([](const auto& one) { return BlockText(one); }, block));
  }
  return text;
}

}  // namespace xla_dev
