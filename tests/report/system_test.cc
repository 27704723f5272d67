#include "system/command_line.h"
#include "system/output_file.h"
#include "system/text_file.h"
#include "tests/support/scratch_folder.h"
#include "tests/support/status_checks.h"
#include "xla_dev/base/files.h"

namespace xla_dev {
namespace {

using testing::ElementsAre;

TEST(FilesTest, ReplacingFollowsLinksAndLeavesNothingBehind) {
  const ScratchFolder folder;
  folder.Write("real", "old");
  std::filesystem::create_symlink("real", folder.path("link"));
  ASSERT_OK(CheckWritable(folder.path("link")));
  ASSERT_OK(CheckWritable(folder.path("new")));
  EXPECT_EQ(ReadSystemFile(folder.path("real")), "old");
  ASSERT_OK(ReplaceFile(folder.path("link"), "new"));
  EXPECT_EQ(ReadSystemFile(folder.path("real")), "new");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 2);
}

TEST(FilesTest, NamesWhyAPathCannotBeWritten) {
  const ScratchFolder folder;
  folder.Write("file", "");
  EXPECT_ERROR(CheckWritable(folder.path("missing/a")), kInvalidArgument, "No such file");
  EXPECT_ERROR(CheckWritable(folder.path()), kInvalidArgument, "Is a directory");
  EXPECT_ERROR(CheckWritable(folder.path("file/a")), kInvalidArgument, "Not a directory");
  EXPECT_ERROR(ReplaceFile("/dev/full", "x"), kInvalidArgument, "No space");
}

TEST(FilesTest, ReplacingKeepsPermissions) {
  const ScratchFolder folder;
  for (const auto permissions : {std::filesystem::perms{0600}, std::filesystem::perms{0666}}) {
    folder.Write("file", "old");
    std::filesystem::permissions(folder.path("file"), permissions);
    ASSERT_OK(ReplaceFile(folder.path("file"), "new"));
    EXPECT_EQ(std::filesystem::status(folder.path("file")).permissions(), permissions);
  }
}

TEST(SplitWordsTest, QuotesAsAShellDoesAndExpandsNothing) {
  EXPECT_THAT(SplitWords(R"( a  'b c'd "e \" \d" f\ g '' $HOME *;| )").value(),
              ElementsAre("a", "b cd", R"(e " \d)", "f g", "", "$HOME", "*;|"));
  EXPECT_THAT(SplitWords("a \\\n b").value(), ElementsAre("a", "b"));
  EXPECT_THAT(SplitWords("a #b c#d").value(), ElementsAre("a", "#b", "c#d"));
  EXPECT_FALSE(SplitWords("a 'b").ok());
  EXPECT_FALSE(SplitWords(" ").ok());
}

TEST(RepairUtf8Test, ReplacesOnlyStrayBytes) {
  EXPECT_EQ(RepairUtf8("caf\xe9 é 😀"), "caf\uFFFD é 😀");
}

}  // namespace

}  // namespace xla_dev
