#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace xla_dev {

enum class Verdict : uint8_t { kPass, kFail, kInconclusive };

// "pass", "fail" or "inconclusive".
const char* NameOf(Verdict verdict);

// What a command's exit status says, from the best to the worst. An inconclusive verdict may still
// be kSound, if none of the undecided results looks wrong.
enum class Conclusion : uint8_t { kSound, kUnsettled, kBadInput, kFinding };

inline Conclusion ConclusionOf(Verdict verdict) {
  if (verdict == Verdict::kPass) return Conclusion::kSound;
  return verdict == Verdict::kFail ? Conclusion::kFinding : Conclusion::kUnsettled;
}

// How something went, for those formats that have colour.
enum class Tone : uint8_t { kPlain, kGood, kDoubtful, kBad, kUnknown };

using TableRow = std::vector<std::string>;

// A result for people, before it has a format. All of it is plain text, never markup.
struct Document {
  struct Paragraph {
    std::string text;
  };
  struct Grid {
    struct Shading {
      Tone tone = Tone::kPlain;
      std::string hint;
      double strength = 1;  // From 0 to 1.
    };

    std::vector<TableRow> rows;  // The first is the header.
    size_t left_columns = 1;
    size_t name_column = 0;  // The column of identifiers, which Markdown shows as code.
    std::string title;
    std::map<std::pair<size_t, size_t>, Shading> shading;  // By row and column.
    std::string caption;
    bool only_on_pages = false;  // The grid is a picture, and too large as text.
    bool folded = false;         // A terminal shows only the title, which sums the grid up.
  };
  struct List {
    struct Item {
      std::string name;  // The identifier that the item is about, if any.
      std::vector<std::string> lines;
      bool is_failure = false;  // If true, a terminal shows the item in red.
    };
    std::string title;
    std::vector<Item> items;
    std::string topic;  // A page puts the first chart with this topic beside the list.
  };
  using Block = std::variant<Paragraph, Grid, List>;

  // Each of these leaves out a block that has nothing to show.
  void Add(List list);
  void AddList(std::string list_title, const std::vector<std::string>& items);
  void AddTable(Grid grid);
  void AddParagraph(std::string text);

  std::string title;  // "xla-dev gate".
  std::optional<Verdict> verdict;
  std::string headline;
  std::vector<Block> blocks;
};

// Collects names by cause, so that a list states each cause once, in order of first appearance.
class Causes {
 public:
  // An empty cause is ignored.
  void Add(const std::string& name, const std::string& cause);
  Document::List AsList(std::string title) const;

 private:
  std::vector<std::string> order_;
  std::map<std::string, std::vector<std::string>> names_;
};

// "a, b, c and 128 more".
std::string NameFirstFew(const std::vector<std::string>& names, size_t most = 3);

bool IsOnlyOnPages(const Document::Block& block);

// The columns that have something under their header.
std::vector<size_t> FilledColumns(const Document::Grid& grid);

}  // namespace xla_dev
