#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "reports/model/document.h"

namespace xla_dev {

// Text laid out for a terminal.

// Renders a table, indented by two spaces. The first `left_columns` are aligned left and the rest
// right. The first row is the header, and a column with nothing under its header is left out.
std::string RenderTable(const std::vector<TableRow>& rows, size_t left_columns);

// Breaks `text` into lines of 100 columns. The first begins with `lead`, and the rest align to it.
std::string Wrap(std::string_view lead, std::string_view text);

std::string RenderText(const Document::Block& block, bool colour);
std::string RenderText(const Document& document, bool colour);

// Markdown for GitHub and GitLab, cut to fit a comment. Documents that did not pass come first.
std::string RenderMarkdown(std::vector<Document> documents);

}  // namespace xla_dev
