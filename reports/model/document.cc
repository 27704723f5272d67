#include "reports/model/document.h"

#include <algorithm>

#include "xla_dev/base/text.h"

namespace xla_dev {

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

void Document::AddTable(Grid grid) {
  if (grid.rows.size() > 1) blocks.emplace_back(std::move(grid));
}

void Document::AddParagraph(std::string text) {
  if (!text.empty()) blocks.emplace_back(Paragraph{std::move(text)});
}

void Causes::Add(const std::string& name, const std::string& cause) {
  if (cause.empty()) return;
  if (!names_.contains(cause)) order_.push_back(cause);
  names_[cause].push_back(name);
}

Document::List Causes::AsList(std::string title) const {
  Document::List list{std::move(title)};
  for (const std::string& cause : order_)
    list.items.push_back({NameFirstFew(names_.at(cause)), {cause}});
  return list;
}

std::string NameFirstFew(const std::vector<std::string>& names, size_t most) {
  if (names.size() <= most) return Join(names, ", ");
  return Join(std::span(names).first(most), ", ") + " and " + std::to_string(names.size() - most) +
         " more";
}

bool IsOnlyOnPages(const Document::Block& block) {
  const auto* const grid = std::get_if<Document::Grid>(&block);
  return grid != nullptr && grid->only_on_pages;
}

std::vector<size_t> FilledColumns(const Document::Grid& grid) {
  std::vector<size_t> columns;
  for (size_t column = 0; column < grid.rows.front().size(); ++column) {
    const auto filled = [&](const TableRow& row) { return !row[column].empty(); };
    if (std::any_of(grid.rows.begin() + 1, grid.rows.end(), filled)) columns.push_back(column);
  }
  return columns;
}

}  // namespace xla_dev
