#include <ranges>

#include <nlohmann/json.hpp>
#include <re2/re2.h>

#include "reports/importers/importer.h"
#include "xla_dev/base/clock.h"
#include "xla_dev/base/status.h"
#include "xla_dev/base/text.h"

namespace xla_dev {
namespace {

// A benchmark's row, of which asv leaves out the empty cells at the end.
class AsvRow {
 public:
  AsvRow(const ForeignJson& columns, const ForeignJson& cells) : columns_(columns), cells_(cells) {}

  ForeignJson operator[](const char* column) const {
    const size_t index = std::ranges::find(columns_, ForeignJson(column)) - columns_.begin();
    return cells_.is_array() && index < std::min(columns_.size(), cells_.size()) ? cells_[index]
                                                                                 : ForeignJson();
  }

 private:
  const ForeignJson& columns_;
  const ForeignJson& cells_;
};

// "(10, 'dense')" and so on, with the last parameter changing fastest. Empty unless there are
// exactly `count` combinations.
std::vector<std::string> NameCombinations(const ForeignJson& parameters, size_t count) {
  std::vector<std::string> names;
  for (size_t index = 0; index < count; ++index) {
    std::vector<std::string> values;
    size_t rest = index;
    size_t combinations = 1;
    for (const ForeignJson& choices :
         std::views::reverse(ListAt(parameters, "").get_ref<const ForeignJson::array_t&>())) {
      if (!choices.is_array() || choices.empty() || combinations > count) return {};
      values.insert(values.begin(), TextAt(choices[rest % choices.size()], ""));
      rest /= choices.size();
      combinations *= choices.size();
    }
    if (combinations != count) return {};
    // An object's address differs from run to run.
    static const RE2 address(" at 0x[[:xdigit:]]+");
    RE2::GlobalReplace(&names.emplace_back(values.empty() ? "" : "(" + Join(values, ", ") + ")"),
                       address, "");
  }
  return names;
}

Sample SampleOfResult(const std::string& benchmark, const ForeignJson& result,
                      const std::string& version) {
  // The file does not give the unit, but asv chooses the kind of benchmark by the function's name.
  static const RE2 timed(R"((^|\.)(time(raw)?_|Time(raw)?[A-Z_])[^.]*$)");
  if (result.is_null()) return {Sample::State::kFailed, "asv has no result for it"};
  if (!result.is_number()) return {Sample::State::kSkipped, "asv skipped it"};  // asv wrote NaN.
  const double value = result.get<double>();
  Sample sample{
      .iterations = 1,
      .figures = {RE2::PartialMatch(benchmark, timed) ? Figure{"real_time", {value * kSecond}}
                                                      : Figure{kCostFigure, {value}}}};
  if (!version.empty()) sample.figures.push_back(VersionFigure(version));
  return sample;
}

}  // namespace

absl::StatusOr<StoredRun> ImportAsv(const ForeignJson& file) {
  const ForeignJson& columns = ListAt(file, "result_columns");
  if (NumberAt(file, "version") != 2 || columns.empty())
    return InvalidArgument("it is not in version 2 of asv's format; asv update converts version 1");
  StoredRun run{.machine = {{kCpuFact, TextAt(file, "params/cpu")},
                            {kCoresFact, TextAt(file, "params/num_cpu")},
                            {kPythonFact, TextAt(file, "python")},
                            {"environment", TextAt(file, "env_name")}},
                .date = DateFromMillis(NumberAt(file, "date")),
                .host = TextAt(file, "params/machine"),
                .commit = TextAt(file, "commit_hash")};
  for (const auto& benchmark : ValueAt(file, "results").items()) {
    const AsvRow row(columns, benchmark.value());
    const ForeignJson parameters = row["params"];
    ForeignJson results = row["result"];
    if (results.is_null()) {  // The benchmark failed with every parameter.
      double count = 1;
      for (const ForeignJson& choices : ListAt(parameters, ""))
        count *= static_cast<double>(choices.size());
      constexpr double kMostCombinations = 10'000;
      results = std::vector<ForeignJson>(static_cast<size_t>(std::min(count, kMostCombinations)));
    }
    const std::vector<std::string> names = NameCombinations(parameters, ListAt(results, "").size());
    if (names.empty())
      return InvalidArgument("the results of {} do not fit its parameters", Quote(benchmark.key()));
    const std::string version = TextAt(row["version"], "");
    for (size_t i = 0; i < names.size(); ++i) {
      run.samples.emplace_back(BenchmarkId{benchmark.key() + names[i]},
                               SampleOfResult(benchmark.key(), results[i], version));
    }
  }
  return run;
}

}  // namespace xla_dev
