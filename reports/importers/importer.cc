#include "reports/importers/importer.h"

#include <cmath>

#include "xla_dev/base/clock.h"
#include "xla_dev/base/text.h"

namespace xla_dev {

absl::StatusOr<StoredRun> Importer::Import() {
  XLA_DEV_RETURN_IF_ERROR(Visit());
  if (!added_commit_.empty()) run_.commit = added_commit_;
  if (!added_date_.empty()) run_.date = added_date_;
  std::erase_if(run_.machine, [](const auto& fact) { return fact.second.empty(); });
  return std::move(run_);
}

absl::Status Importer::Add(const std::string& name, Sample sample) {
  if (name.empty()) return InvalidArgument("a benchmark has no name");
  const Figure* const time = sample.Find("real_time");
  if (sample.measured() && (time == nullptr || std::isnan(time->repetitions.front())))
    return InvalidArgument("{} has no time", Quote(name));
  run_.samples.emplace_back(BenchmarkId{name, ++occurrences_[name]}, std::move(sample));
  return absl::OkStatus();
}

Figure Importer::TimeFigure(const std::vector<double>& seconds, double median, double mean) {
  constexpr size_t kMostKept = 100;
  if (seconds.empty() || seconds.size() > kMostKept)
    return {"real_time", {median * kSecond}, mean * kSecond};
  Figure figure{"real_time"};
  for (const double time : seconds) figure.repetitions.push_back(time * kSecond);
  return figure;
}

void Importer::Value(std::string_view path, const Scalar& value) {
  if (path == "/context/commit") added_commit_ = TextIn(value);
  if (path == "/context/date") added_date_ = TextIn(value);
  Read(path, value);
}

}  // namespace xla_dev
