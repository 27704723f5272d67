#include <algorithm>

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include "reports/formats/text.h"
#include "reports/model/document.h"
#include "system/text_file.h"
#include "xla_dev/base/text.h"

namespace xla_dev {
namespace {

// GitHub refuses a comment of more than 65,536 characters.
constexpr size_t kFileBytes = 60'000;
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

std::string BlockMarkdown(const Document::Paragraph& paragraph, size_t /*room*/) {
  return Prose(paragraph.text) + "\n";
}

std::string BlockMarkdown(const Document::Grid& grid, size_t room) {
  const std::vector<size_t> columns = FilledColumns(grid);
  std::string rule = "|";
  for (const size_t column : columns) rule += column < grid.left_columns ? "---|" : "--:|";
  std::string text = grid.folded
                         ? fmt::format("<details><summary>{}</summary>\n\n", Prose(grid.title))
                     : grid.title.empty() ? ""
                                          : fmt::format("**{}**\n\n", Prose(grid.title));
  size_t row = 0;
  for (; row < grid.rows.size() && (row < 2 || text.size() < room); ++row) {
    for (const size_t column : columns) {
      const std::string& cell = grid.rows[row][column];
      text += "| " + (row > 0 && column == grid.name_column ? Identifier(cell) : Prose(cell)) + " ";
    }
    text += row == 0 ? "|\n" + rule + "\n" : "|\n";
  }
  return text + LeftOut(grid.rows.size() - row) +
         (grid.caption.empty() ? "" : "\n" + Prose(grid.caption) + "\n") +
         (grid.folded ? "\n</details>\n" : "");
}

std::string BlockMarkdown(const Document::List& list, size_t room) {
  std::string text = fmt::format("**{}**\n\n", Prose(list.title));
  size_t shown = 0;
  for (; shown < list.items.size() && (shown == 0 || text.size() < room); ++shown) {
    const Document::List::Item& item = list.items[shown];
    text += item.name.empty() ? "- " : "- " + Identifier(item.name) + ": ";
    text += Prose(Join(item.lines, " ")) + "\n";
  }
  return text + LeftOut(list.items.size() - shown);
}

std::string HeadMarkdown(const Document& document) {
  const char* const sign = document.verdict == Verdict::kPass   ? "✅"
                           : document.verdict == Verdict::kFail ? "❌"
                                                                : "⚠️";
  const std::string title = document.verdict ? fmt::format("{} {}: {}", sign, Prose(document.title),
                                                           NameOf(*document.verdict))
                                             : Prose(document.title);
  return fmt::format("### {}\n\n{}\n", title, Prose(document.headline));
}

std::string BodyMarkdown(const Document& document, size_t room) {
  std::string text;
  for (const Document::Block& block : document.blocks) {
    if (IsOnlyOnPages(block)) continue;
    const size_t share = std::min(kBlockBytes, (room - text.size()) / 2);
    const std::string more =
        "\n" + std::visit([&](const auto& one) { return BlockMarkdown(one, share); }, block);
    if (text.size() + more.size() > room)
      return text + "\n… and more, which the JSON report has.\n";
    text += more;
  }
  return text;
}

}  // namespace

std::string RenderMarkdown(std::vector<Document> documents) {
  std::ranges::stable_sort(documents, {}, [](const Document& one) {
    return one.verdict == Verdict::kFail ? 0 : one.verdict == Verdict::kInconclusive ? 1 : 2;
  });
  // Every verdict comes before any detail.
  constexpr size_t kCutNoteBytes = 50;
  std::vector<std::string> parts;
  size_t room = kFileBytes;
  for (const Document& document : documents) {
    std::string head = HeadMarkdown(document);
    if (head.size() + kCutNoteBytes > room) break;
    room -= parts.emplace_back(std::move(head)).size() + kCutNoteBytes;
  }
  for (size_t i = 0; i < parts.size(); ++i) {
    const std::string body =
        BodyMarkdown(documents[i], room / std::min<size_t>(parts.size() - i, 4));
    room -= std::min(room, body.size());
    parts[i] += body;
  }
  return Join(parts, "\n") +
         (parts.size() < documents.size()
              ? fmt::format("\n… and {} more reports.\n", documents.size() - parts.size())
              : "");
}

}  // namespace xla_dev
