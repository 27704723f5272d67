#include "xla_dev/shape/agreement.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <random>

#include "xla_dev/base/status.h"
#include "xla_dev/shape/element.h"

namespace xla_dev {
namespace {

constexpr double kMargin = 4;

bool IsRandom(const ResultsToCheck& results, size_t i) {
  return i < results.is_random.size() && results.is_random[i];
}

Deviation DeviationOf(const Literal& expected, const Literal& actual, Products products) {
  const PrimitiveType type = expected.shape().element_type();
  return FindDeviation(type, expected.bytes(), actual.bytes(), Tolerance(type, products));
}

double ValueAt(const Literal& array, int64_t i) {
  const PrimitiveType type = array.shape().element_type();
  return ToDouble(type, LoadElement(array.bytes().data(), ByteWidth(type), i));
}

double LargestMagnitude(const Literal& array) {
  double largest = 0;
  for (int64_t i = 0; i < array.shape().element_count(); ++i) {
    const double value = ValueAt(array, i);
    largest = std::isnan(value) ? HUGE_VAL : std::max(largest, std::abs(value));
  }
  return largest;
}

bool IsOnlyNan(const Literal& array) {
  const int64_t count = array.shape().element_count();
  int64_t i = 0;
  while (i < count && std::isnan(ValueAt(array, i))) ++i;
  return count > 0 && i == count;
}

// Changes the last five bits of each float, and of half floats the last bit of one in eight. With
// TF32 or bf16, it changes the bits of an f32 that those drop.
absl::StatusOr<Literal> Disturb(const Literal& array, Products products, std::mt19937_64& random) {
  const PrimitiveType type = array.shape().element_type();
  if (!IsFloat(type)) return array;
  int changed_bits = 5;
  if (type == PrimitiveType::kF32 && products >= Products::kTf32)
    changed_bits = products == Products::kTf32 ? 13 : 16;
  XLA_DEV_ASSIGN_OR_RETURN(Literal disturbed, Literal::Create(array.shape()));
  for (int64_t i = 0; i < array.shape().element_count(); ++i) {
    Bits bits = LoadElement(array.bytes().data(), ByteWidth(type), i);
    if (std::isnormal(ToDouble(type, bits))) {
      bits ^= IsHalfFloat(type) ? Bits{random() % 8 == 0} : random() % (Bits{1} << changed_bits);
    }
    StoreElement(disturbed.bytes().data(), ByteWidth(type), i, bits);
  }
  return disturbed;
}

// A result that is past its tolerance, and how far the trials have moved it.
class Suspect {
 public:
  Suspect(const ResultsToCheck& results, size_t number, Deviation deviation)
      : number_(number),
        expected_(results.expected[number]),
        actual_(results.actual[number]),
        type_(expected_.shape().element_type()),
        products_(results.products[number]),
        deviation_(std::move(deviation)) {
    const Closeness closeness(type_, expected_.bytes(), Tolerance(type_, products_));
    scale_ = closeness.scale();
    for (int64_t i = 0; i < size(); ++i) {
      if (!closeness.IsClose(i, actual_.bytes())) unexplained_.push_back(i);
    }
  }

  size_t number() const { return number_; }
  int64_t size() const { return expected_.shape().element_count(); }
  int64_t sensitive_elements() const { return std::max(deviation_.count, moved_.count); }

  void NoteTrial(const Literal& before, const Literal& after) {
    const Deviation moved = DeviationOf(before, after, products_);
    moved_.count = std::max(moved_.count, moved.count);
    moved_.worst = std::max(moved_.worst, moved.worst);
    was_moved_ |= !std::ranges::equal(before.bytes(), after.bytes());
    std::erase_if(unexplained_, [&](int64_t i) {
      const double by_rounding = Distance(before, after, i);
      // How far an index moves says nothing.
      return IsFloat(type_) ? Distance(expected_, actual_, i) <= kMargin * by_rounding
                            : by_rounding > 0;
    });
  }

  // Whether rounding moves the result about as far, and in about as many elements.
  bool CouldBeRounding() const {
    return (!IsFloat(type_) || deviation_.worst <= kMargin * moved_.worst) &&
           static_cast<double>(deviation_.count) <= kMargin * static_cast<double>(moved_.count);
  }

  // Whether a wrong value would have shown all the same: the allowance is small, or it is only for
  // a few elements, each of which rounding was seen to move that far.
  bool Agrees() const {
    if (!CouldBeRounding()) return false;
    if (IsFloat(type_) && kMargin * moved_.worst <= scale_ / 10) return true;
    return unexplained_.empty() && sensitive_elements() <= size() / 100;
  }

  // Integers have no last bits to change. A float that comes from them alone, and is zero to within
  // their rounding, may be what is left when large terms cancel.
  bool CouldBeCancellation(std::span<const Literal> arguments) const {
    if (was_moved_ || !IsFloat(type_)) return false;
    double largest_term = 0;
    for (const Literal& argument : arguments) {
      if (IsInteger(argument.shape().element_type()))
        largest_term = std::max(largest_term, LargestMagnitude(argument));
    }
    return std::max(LargestMagnitude(expected_), LargestMagnitude(actual_)) <=
           Tolerance(type_) / 100 * largest_term;
  }

  absl::Status ToError(std::string_view reference) const {
    return DataLoss("result {} differs from {} in {} of {} elements: {}", number_, reference,
                    deviation_.count, size(), deviation_.first);
  }

 private:
  static double Distance(const Literal& a, const Literal& b, int64_t i) {
    const double x = ValueAt(a, i);
    const double y = ValueAt(b, i);
    if (x == y || (std::isnan(x) && std::isnan(y))) return 0;
    return std::isfinite(x) && std::isfinite(y) ? std::abs(x - y) : HUGE_VAL;
  }

  size_t number_;
  Literal expected_;
  Literal actual_;
  PrimitiveType type_;
  Products products_;
  Deviation deviation_;
  double scale_ = 0;
  Deviation moved_;
  bool was_moved_ = false;
  std::vector<int64_t> unexplained_;  // Elements that no trial has moved as far as they are off.
};

// Leaves the suspects that do not agree.
absl::Status TryRounding(const RoundingTrial& trial, Products products,
                         std::vector<Suspect>& suspects) {
  constexpr int kMostTrials = 3;
  std::mt19937_64 random;
  for (int i = 0; i < kMostTrials && !suspects.empty(); ++i) {
    std::vector<Literal> disturbed;
    for (const Literal& argument : trial.arguments) {
      XLA_DEV_ASSIGN_OR_RETURN(Literal one, Disturb(argument, products, random));
      disturbed.push_back(std::move(one));
    }
    XLA_DEV_ASSIGN_OR_RETURN(const std::vector<Literal> moved, trial.run(disturbed));
    for (Suspect& one : suspects)
      one.NoteTrial(trial.undisturbed[one.number()], moved[one.number()]);
    std::erase_if(suspects, std::mem_fn(&Suspect::Agrees));
  }
  return absl::OkStatus();
}

// The root of the sum of squared differences, over every `stride`th element that is finite in both.
double Apart(const Literal& a, const Literal* b, int64_t stride = 1) {
  double squares = 0;
  for (int64_t i = 0; i < a.shape().element_count(); i += stride) {
    const double difference = ValueAt(a, i) - (b != nullptr ? ValueAt(*b, i) : 0);
    if (std::isfinite(difference)) squares += difference * difference;
  }
  return std::sqrt(squares);
}

// A training step changes its weights by less than their tolerance, so that alone would pass a step
// that changed nothing. This holds a result to its change from the argument that is nearest to it.
bool MakesAnotherUpdate(const Literal& expected, const Literal& actual,
                        std::span<const Literal> arguments) {
  const PrimitiveType type = expected.shape().element_type();
  if (!IsFloat(type) || std::ranges::equal(expected.bytes(), actual.bytes())) return false;
  const int64_t stride = expected.shape().element_count() / 64 + 1;
  const Literal* before = nullptr;
  for (const Literal& argument : arguments) {
    if (argument.shape() == expected.shape() &&
        Apart(expected, &argument, stride) < Apart(expected, before, stride))
      before = &argument;
  }
  const double error = Apart(expected, &actual);
  // A round trip, such as a transform and its inverse, changes its input by rounding alone.
  const double rounding = IsHalfFloat(type) ? 0x1p-10 : Tolerance(type, Products::kRewritten) / 25;
  return before != nullptr && error > rounding * Apart(expected, nullptr) &&
         error > 0.4 * std::max(Apart(expected, before), Apart(actual, before));
}

struct Unjudged {
  size_t result;
  int64_t elements;
  const char* cause;
};

Doubts Summarise(const std::vector<Unjudged>& unjudged, std::span<const Literal> all) {
  if (unjudged.empty()) return {};
  int64_t elements = 0;
  for (const Literal& array : all) elements += array.shape().element_count();
  int64_t lost_elements = 0;
  size_t lost_results = 0;
  for (const Unjudged& one : unjudged) {
    lost_elements += one.elements;
    if (one.elements > all[one.result].shape().element_count() / 10) ++lost_results;
  }
  const Unjudged& first = unjudged.front();
  std::string reason =
      fmt::format("result {} cannot be judged, since {}", first.result, first.cause);
  if (unjudged.size() > 1)
    reason += fmt::format(", and neither can {} more of the {}", unjudged.size() - 1, all.size());
  return {reason, lost_results > all.size() / 10 || lost_elements > elements / 10};
}

}  // namespace

bool IsWithinTolerance(const ResultsToCheck& results) {
  for (size_t i = 0; i < results.expected.size(); ++i) {
    if (!IsRandom(results, i) &&
        DeviationOf(results.expected[i], results.actual[i], results.products[i]).count > 0)
      return false;
  }
  return true;
}

absl::StatusOr<Doubts> CompareResults(const ResultsToCheck& results, const RoundingTrial& trial) {
  std::vector<Unjudged> unjudged;
  std::map<Products, std::vector<Suspect>> suspects;  // Each precision has trials of its own.
  for (size_t i = 0; i < results.expected.size(); ++i) {
    const Literal& expected = results.expected[i];
    const int64_t size = expected.shape().element_count();
    Deviation deviation = DeviationOf(expected, results.actual[i], results.products[i]);
    if (IsRandom(results, i)) {
      unjudged.push_back({i, size, "it is drawn at random"});
    } else if (deviation.count > 0) {
      suspects[results.products[i]].emplace_back(results, i, std::move(deviation));
    } else if (IsOnlyNan(expected)) {
      unjudged.push_back({i, size, "it is all NaN"});
    } else if (MakesAnotherUpdate(expected, results.actual[i], trial.arguments)) {
      unjudged.push_back(
          {i, size, "it changes its input in another way, by less than the tolerance"});
    }
  }
  for (auto& [products, some] : suspects) {
    XLA_DEV_RETURN_IF_ERROR(TryRounding(trial, products, some));
    for (const Suspect& one : some) {
      if (!one.CouldBeRounding() && !one.CouldBeCancellation(trial.arguments))
        return one.ToError(results.reference);
      unjudged.push_back({one.number(), one.sensitive_elements(),
                          "it differs, and rounding alone can move it as far"});
    }
  }
  return Summarise(unjudged, results.expected);
}

}  // namespace xla_dev
