#include <algorithm>

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include "reports/formats/html/html.h"

namespace xla_dev {
namespace {

constexpr size_t kMostEntries = 1000;

std::string BlockHtml(const Document::Paragraph& paragraph) {
  return "<p>" + EscapeMarkup(paragraph.text) + "</p>\n";
}

std::string BlockHtml(const Document::List& list) {
  std::string html = fmt::format("<h2>{}</h2><ul class=\"findings\">\n", EscapeMarkup(list.title));
  const size_t shown = std::min(list.items.size(), kMostEntries);
  for (const Document::List::Item& item : std::span(list.items).first(shown)) {
    html += item.name.empty() ? "<li>" : "<li><b>" + EscapeMarkup(item.name) + "</b> ";
    for (size_t i = 0; i < item.lines.size(); ++i)
      html += (i > 0 ? "<br>" : "") + EscapeMarkup(item.lines[i]);
    html += "</li>\n";
  }
  return html + "</ul>" + LeftOutHtml(list.items.size() - shown);
}

std::string CellHtml(const Document::Grid& grid, size_t row, size_t column) {
  const char* const side = column < grid.left_columns ? "l" : "n";
  const std::string text = EscapeMarkup(grid.rows[row][column]);
  const auto found = grid.shading.find({row, column});
  if (found == grid.shading.end()) {
    return fmt::format(R"(<{} class="{}">{})", row == 0 ? "th" : "td", side, text);
  }
  const Document::Grid::Shading& shading = found->second;
  return fmt::format(R"(<td class="{} shaded {}" style="--strength:{:.2f}" title="{}">{})", side,
                     ClassOf(shading.tone), shading.strength >= 0 ? shading.strength : 0,
                     EscapeMarkup(shading.hint), text);
}

std::string BlockHtml(const Document::Grid& grid) {
  const std::vector<size_t> columns = FilledColumns(grid);
  const size_t shown = std::min(grid.rows.size(), 1 + kMostEntries);
  std::string html = R"(<div class="scroll"><table>)";
  for (size_t row = 0; row < shown; ++row) {
    html += "\n<tr>";
    for (const size_t column : columns) html += CellHtml(grid, row, column);
  }
  html += "</table></div>\n" + LeftOutHtml(grid.rows.size() - shown);
  if (!grid.caption.empty()) html += BlockHtml(Document::Paragraph{grid.caption});
  if (grid.title.empty()) return html;
  return fmt::format("<details class=\"table\"><summary>{}</summary>{}</details>\n",
                     EscapeMarkup(grid.title), html);
}

}  // namespace

std::string BadgeHtml(const Document& document) {
  if (!document.verdict) return "";
  const Tone tone = document.verdict == Verdict::kPass   ? Tone::kGood
                    : document.verdict == Verdict::kFail ? Tone::kBad
                                                         : Tone::kDoubtful;
  return fmt::format(R"(<b class="badge {}">{}</b> )", ClassOf(tone),
                     absl::AsciiStrToUpper(NameOf(*document.verdict)));
}

DocumentHtml RenderHtml(const Document& document, std::vector<Chart>& charts) {
  DocumentHtml html{fmt::format("<p class=\"headline\">{}{}</p>\n", BadgeHtml(document),
                                EscapeMarkup(document.headline))};
  // The pictures come before the first table that is not one itself.
  std::string* part = &html.findings;
  for (const Document::Block& block : document.blocks) {
    const auto* const grid = std::get_if<Document::Grid>(&block);
    if (grid != nullptr && grid->shading.empty()) part = &html.details;
    if (const auto* const list = std::get_if<Document::List>(&block);
        list != nullptr && !list->topic.empty()) {
      const auto chart = std::ranges::find(charts, list->topic, &Chart::topic);
      *part += fmt::format("<section class=\"answer\">{}<div>{}</div></section>\n",
                           BlockHtml(*list), chart == charts.end() ? "" : DrawChart(*chart));
      if (chart != charts.end()) charts.erase(chart);
      continue;
    }
    *part += std::visit([](const auto& one) { return BlockHtml(one); }, block);
  }
  return html;
}

}  // namespace xla_dev
