#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "reports/table.h"

namespace xla_dev {

enum class Verdict : uint8_t { kPass, kFail, kInconclusive };

// "pass", "fail" or "inconclusive".
const char* NameOf(Verdict verdict);

// A result for people, before it has a format. All of it is plain text, never markup.
struct Document {
  struct Paragraph {
    std::string text;
  };
  struct Grid {
    std::vector<TableRow> rows;  // As RenderTable takes them.
    size_t left_columns = 1;
    size_t name_column = 0;  // Holds identifiers.
  };
  struct List {
    struct Item {
      std::string name;  // An identifier that it is about, if any.
      std::vector<std::string> lines;
    };
    std::string title;
    std::vector<Item> items;
  };
  using Block = std::variant<Paragraph, Grid, List>;

  // Leaves out a list without items.
  void AddList(std::string list_title, const std::vector<std::string>& items);

  std::string title;  // "xla-dev gate".
  Verdict verdict = Verdict::kFail;
  std::string headline;
  std::vector<Block> blocks;
};

std::string RenderText(const Document& document, bool colour);

// GitHub's and GitLab's dialect. Long tables and lists are cut, so that it fits a comment.
std::string RenderMarkdown(const Document& document);

}  // namespace xla_dev
