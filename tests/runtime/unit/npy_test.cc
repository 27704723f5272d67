#include "xla_dev/shape/npy.h"

#include <random>

#include "tests/support/status_checks.h"

namespace xla_dev {
namespace {

using std::string_literals::operator""s;

std::string Npy(const std::string& header, const std::string& data, char version = 1) {
  std::string length(version == 1 ? 2 : 4, '\0');
  length[0] = static_cast<char>(header.size() % 256);
  length[1] = static_cast<char>(header.size() / 256);
  return "\x93NUMPY"s + version + '\0' + length + header + data;
}

std::string Header(const std::string& descr, const std::string& shape,
                   const std::string& order = "False") {
  return fmt::format("{{'descr': {}, 'fortran_order': {}, 'shape': {}, }}{:300}\n", descr, order,
                     shape, "");
}

TEST(NpyTest, ReadsEveryVersionAndByteOrder) {
  for (const int version : {1, 2, 3}) {
    const Literal little =
        Must(ParseNpy(Npy(Header("'<i2'", "(2,)"), "\1\0\xfe\xff"s, static_cast<char>(version))));
    const Literal big =
        Must(ParseNpy(Npy(Header("'>i2'", "(2,)"), "\0\1\xff\xfe"s, static_cast<char>(version))));
    for (const Literal& literal : {little, big}) {
      EXPECT_EQ(literal.shape().ToString(), "s16[2]{0}");
      EXPECT_EQ(literal.data<int16_t>()[0], 1);
      EXPECT_EQ(literal.data<int16_t>()[1], -2);
    }
  }
}

TEST(NpyTest, ReadsShapesAsTheyAreWritten) {
  const auto shape = [](const std::string& header, size_t bytes) {
    return Must(ParseNpy(Npy(header, std::string(bytes, '\1')))).shape().ToString();
  };
  EXPECT_EQ(shape(Header("'|b1'", "()"), 1), "pred[]");
  EXPECT_EQ(shape(Header("'<f8'", "(0, 3)"), 0), "f64[0,3]{1,0}");
  EXPECT_EQ(shape(Header("'<f2'", "(2L, 3L)", "True"), 12), "f16[2,3]{0,1}");
  EXPECT_EQ(shape(R"({"shape":(1,),"fortran_order":False,"descr":"u1"})", 1), "u8[1]{0}");
}

TEST(NpyTest, NamesWhatIsWrong) {
  const std::vector<std::pair<std::string, std::string>> files = {
      {"", "does not begin"},
      {"PK\3\4", ".npz"},
      {Npy(Header("'<f4'", "()"), "1234", 9), "version 9"},
      {Npy(Header("'<f4'", "()"), "").substr(0, 30), "inside its header"},
      {"\x93NUMPY\2\0\xff\xff\xff\xff"s, "the limit is"},
      {Npy("{'descr': '<f4'}", ""), "lacks 'shape'"},
      {Npy(Header("'<c8'", "()"), ""), "'<c8' is not supported"},
      {Npy(Header("[('a', '<f4')]", "()"), ""), "records"},
      {Npy(Header("'<f4'", "(-1,)"), ""), "negative"},
      {Npy(Header("'<f4'", "(a,)"), ""), "'a' is not a whole number"},
      {Npy(Header("'<f4'", "(1000000000000,)"), "1234"), "but 4 follow"},
      {Npy(Header("'<f4'", "()"), "12345"), "but 5 follow"}};
  for (const auto& [file, cause] : files) EXPECT_ERROR(ParseNpy(file), kInvalidArgument, cause);
}

TEST(NpyTest, DamagedFilesAreReadOrRefused) {
  const std::string good =
      Npy("{'descr': '>u2', 'fortran_order': True, 'shape': (2, 3)}", "abcdefghijkl");
  std::mt19937 random(1);
  for (int i = 0; i < 5000; ++i) {
    std::string file = good;
    file[random() % file.size()] =
        random() % 2 == 0 ? good[random() % good.size()] : static_cast<char>(random());
    if (random() % 4 == 0) file.resize(random() % file.size());
    const absl::StatusOr<Literal> literal = ParseNpy(file);
    EXPECT_TRUE(literal.ok() ? literal->bytes().size() <= 13
                             : absl::IsInvalidArgument(literal.status()));
  }
}

}  // namespace
}  // namespace xla_dev
