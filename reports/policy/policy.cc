#include "reports/policy/policy.h"

#include <algorithm>
#include <cmath>

#include <re2/re2.h>

#include "reports/formats/json.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev {
namespace {

absl::StatusOr<std::optional<Metric>> MetricIn(const Json& object) {
  std::optional<Metric> metric;
  if (object.contains("metric")) {
    XLA_DEV_ASSIGN_OR_RETURN(metric, Metric::Parse(TextOf(object["metric"])));
  }
  const std::string better = object.contains("better") ? TextOf(object["better"]) : "";
  if (!metric || metric->kind != Metric::Kind::kCounter || metric->is_exact()) {
    if (better.empty()) return metric;
    return InvalidArgument(R"("better" is only for a metric such as "counter:NAME")");
  }
  if (better != "lower" && better != "higher") {
    return InvalidArgument(R"(a counter needs "better": "lower" or "higher")");
  }
  metric->higher_is_better = better == "higher";
  return metric;
}

absl::StatusOr<std::optional<double>> ThresholdIn(const Json& object) {
  if (!object.contains("threshold")) return std::nullopt;
  const absl::StatusOr<double> threshold = ParsePercent(TextOf(object["threshold"]));
  if (!threshold.ok()) return Annotate(threshold.status(), "threshold");
  return *threshold;
}

absl::StatusOr<Limit> ParseLimit(const std::string& text, Metric metric, bool is_floor) {
  using enum Metric::Kind;
  if (metric.kind == kThroughput) {
    const bool of_bytes = Lowercase(text).find("b/") != std::string::npos;
    metric = *Metric::Parse(of_bytes ? "bytes_per_second" : "items_per_second");
  }
  XLA_DEV_ASSIGN_OR_RETURN(const double value, metric.kind == kCounter ? ParseFactor(text)
                                               : metric.kind == kItemRate
                                                   ? ParseItemRate(text)
                                                   : ParseQuantity(metric.quantity(), text));
  return Limit{metric, value, is_floor};
}

absl::StatusOr<std::vector<Limit>> LimitsIn(const Json& rule, const Metric& metric) {
  std::vector<Limit> limits;
  for (const std::string key : {"floor", "ceiling"}) {
    if (!rule.contains(key)) continue;
    const absl::StatusOr<Limit> limit = ParseLimit(TextOf(rule[key]), metric, key == "floor");
    if (!limit.ok()) return Annotate(limit.status(), fmt::format("the {} on {}", key, metric.name));
    limits.push_back(*limit);
  }
  if (limits.size() == 2 && limits[0].value > limits[1].value) {
    return InvalidArgument("the floor is above the ceiling");
  }
  return limits;
}

absl::StatusOr<std::optional<Acceptance>> AcceptanceIn(const Json& rule) {
  const auto text_of = [&](const char* key) { return rule.contains(key) ? TextOf(rule[key]) : ""; };
  if (!rule.contains("accept")) {
    if (!rule.contains("commit") && !rule.contains("until") && !rule.contains("reason"))
      return std::nullopt;
    return InvalidArgument(R"("commit", "until" and "reason" are only for a rule with "accept")");
  }
  Acceptance acceptance{
      .commit = text_of("commit"), .until = text_of("until"), .reason = text_of("reason")};
  if (rule.contains("commit") && acceptance.commit.empty())
    return InvalidArgument("the commit is empty");
  if (rule.contains("until") && acceptance.until.empty())
    return InvalidArgument(R"("until" is empty; it is a date or a commit)");
  const std::string size = text_of("accept");
  if (size == "true" && !(acceptance.commit + acceptance.until).empty()) return acceptance;
  if (const absl::StatusOr<double> share = ParsePercent(size); share.ok()) {
    acceptance.share = *share;
  } else if (size.ends_with('x') && ParseFactor(size).value_or(0) > 1) {
    acceptance.factor = *ParseFactor(size);
  } else {
    return InvalidArgument(
        R"("accept" is the largest regression that is intended, such as "30%" or "2x", or true )"
        R"(beside a "commit"; it is not {})",
        Quote(size));
  }
  return acceptance;
}

// A policy file that is known to be sound, with what it excuses apart from how it judges.
struct SplitPolicy {
  explicit SplitPolicy(const std::string& file) : terms(ParseJson(file).value_or(Json::object())) {
    allow_missing = terms.value("allow_missing", Json::array());
    terms.erase("allow_missing");
    Json rules = Json::array();
    for (Json rule : terms.value("rules", Json::array())) {
      Json acceptance = {{"match", rule["match"]}};
      for (const char* key : {"accept", "commit", "until", "reason"}) {
        if (rule.contains(key)) acceptance[key] = rule[key];
        rule.erase(key);
      }
      if (acceptance.size() > 1) acceptances.push_back(std::move(acceptance));
      if (rule.size() > 1) rules.push_back(std::move(rule));
    }
    terms["rules"] = std::move(rules);
  }

  Json terms;
  Json allow_missing;
  std::vector<Json> acceptances;
};

}  // namespace

bool IsSameCommit(const std::string& one, const std::string& other) {
  constexpr size_t kShortestHash = 7;
  const size_t length = std::max(kShortestHash, std::min(one.size(), other.size()));
  return Lowercase(one.substr(0, length)) == Lowercase(other.substr(0, length));
}

bool Acceptance::Covers(const std::string& found_in_commit, double log_cost,
                        const Metric& metric) const {
  if (!commit.empty() && !IsSameCommit(commit, found_in_commit)) return false;
  constexpr double kRounding = 1e-12;
  if (share) return log_cost <= metric.LogCostOfChange(*share) + kRounding;
  return !factor || log_cost <= std::log(*factor) + kRounding;
}

absl::Status BenchmarkRules::CheckCanFail(const std::string& name) const {
  if (!metric.higher_is_better || threshold.value_or(0) < 1) return absl::OkStatus();
  return InvalidArgument(
      "{} could never fail, since its {} cannot fall by more than 100%; give it a lower threshold",
      Quote(name), metric.name);
}

std::string PolicyForChange(const std::string& base_file, const std::string& new_file,
                            std::vector<std::string>& warnings) {
  SplitPolicy base(base_file);
  const SplitPolicy changed(new_file);
  // The order of keys means nothing.
  if (nlohmann::json(base.terms) != nlohmann::json(changed.terms)) {
    warnings.emplace_back(
        "The change edits the policy. BASE's thresholds, metrics and limits judge it, and the new "
        "ones hold once it is merged. For an intended regression, add a rule with \"accept\".");
  }
  Json policy = std::move(base.terms);
  policy["allow_missing"] = base.allow_missing;
  for (const Json& pattern : changed.allow_missing) policy["allow_missing"].push_back(pattern);
  size_t spent = 0;
  for (const Json& rule : changed.acceptances) {
    if (rule.contains("until")) continue;
    if (rule.contains("commit") || std::ranges::count(base.acceptances, rule) == 0) {
      policy["rules"].push_back(rule);
    } else {
      ++spent;
    }
  }
  if (spent > 0) {
    warnings.push_back(
        fmt::format("BASE's policy already has {} with \"accept\", so that rule's regression is "
                    "already merged, and the rule accepts no other. Remove such a rule, or give it "
                    "its \"commit\" for xla-dev history.",
                    FormatCount(spent, "rule")));
  }
  return DumpJson(policy);
}

class PolicyParser {
 public:
  explicit PolicyParser(Policy& policy) : policy_(policy) {}

  absl::Status ParseFile(const Json& file) {
    XLA_DEV_RETURN_IF_ERROR(
        CheckKeys(file, {"threshold", "metric", "better", "allow_missing", "rules"}));
    XLA_DEV_ASSIGN_OR_RETURN(const std::optional<Metric> metric, MetricIn(file));
    policy_.defaults_.metric = metric.value_or(Metric());
    XLA_DEV_ASSIGN_OR_RETURN(policy_.defaults_.threshold, ThresholdIn(file));
    XLA_DEV_ASSIGN_OR_RETURN(const Json rules, ListIn(file, "rules"));
    for (size_t i = 0; i < rules.size(); ++i) {
      XLA_DEV_RETURN_IF_ERROR(Annotate(ParseRule(rules[i]), fmt::format("rule {}", i + 1)));
    }
    XLA_DEV_ASSIGN_OR_RETURN(const Json allowed, ListIn(file, "allow_missing"));
    for (const Json& pattern : allowed) {
      XLA_DEV_RETURN_IF_ERROR(
          Annotate(Add({.pattern = TextOf(pattern), .allows_missing = true}), "allow_missing"));
    }
    return absl::OkStatus();
  }

  absl::Status ParseFlags(const PolicySource& source) {
    if (source.threshold) {
      const absl::StatusOr<double> threshold = ParsePercent(*source.threshold);
      XLA_DEV_RETURN_IF_ERROR(Annotate(threshold.status(), "--threshold"));
      policy_.defaults_.threshold = *threshold;
    }
    for (const std::string& pattern : source.allow_missing) {
      XLA_DEV_RETURN_IF_ERROR(Annotate(Add({.pattern = pattern,
                                            .allows_missing = true,
                                            .if_unmatched = Policy::Unmatched::kWarn}),
                                       "--allow-missing"));
    }
    return absl::OkStatus();
  }

 private:
  absl::Status ParseRule(const Json& json) {
    XLA_DEV_RETURN_IF_ERROR(CheckKeys(json, {"match", "threshold", "metric", "better", "floor",
                                             "ceiling", "accept", "commit", "until", "reason"}));
    if (!json.contains("match")) return InvalidArgument(R"(it needs a pattern in "match")");
    Policy::Rule rule{.pattern = TextOf(json["match"])};
    XLA_DEV_ASSIGN_OR_RETURN(rule.metric, MetricIn(json));
    XLA_DEV_ASSIGN_OR_RETURN(rule.threshold, ThresholdIn(json));
    XLA_DEV_ASSIGN_OR_RETURN(rule.limits,
                             LimitsIn(json, rule.metric.value_or(policy_.defaults_.metric)));
    XLA_DEV_ASSIGN_OR_RETURN(rule.acceptance, AcceptanceIn(json));
    // A rule with "until" records the past, so it may outlive its benchmark.
    if (rule.acceptance && !rule.acceptance->until.empty())
      rule.if_unmatched = Policy::Unmatched::kIgnore;
    return Add(std::move(rule));
  }

  absl::Status Add(Policy::Rule rule) {
    // An empty pattern would match everything, and most likely comes from an unset variable.
    if (rule.pattern.empty()) return InvalidArgument("the pattern is empty");
    XLA_DEV_RETURN_IF_ERROR(policy_.patterns_.Add(rule.pattern, "pattern"));
    policy_.rules_.push_back(std::move(rule));
    return absl::OkStatus();
  }

  Policy& policy_;
};

absl::StatusOr<std::string> ReadPolicyFile(const std::string& path) {
  XLA_DEV_ASSIGN_OR_RETURN(const Json file, ReadSettingsFile(path));
  std::string text = DumpJson(file);
  XLA_DEV_RETURN_IF_ERROR(Annotate(Policy::Create({.file = text}).status(), Quote(path)));
  return text;
}

absl::StatusOr<std::string> WithRules(const std::string& text,
                                      const std::vector<std::string>& rules) {
  // The text is edited in place, so that its comments and its layout stay.
  static const RE2 token(R"re(("(?:[^"\\]|\\.)*"|//[^\n]*|/\*(?s:.*?)\*/|\S))re");
  XLA_DEV_ASSIGN_OR_RETURN(const Json policy, ParseJson(text));
  const bool has_list = policy.contains("rules");
  std::string added =
      "\n    " + Join(rules, ",\n    ") + (has_list && !policy["rules"].empty() ? "," : "\n  ");
  if (!has_list) added = "\n  \"rules\": [" + added + (policy.empty() ? "]\n" : "],");
  re2::StringPiece rest(text);
  std::string key;
  int depth = 0;
  for (std::string word; RE2::FindAndConsume(&rest, token, &word);) {
    if (has_list ? word == "[" && depth == 1 && key == "\"rules\"" : word == "{")
      return std::string(text).insert(text.size() - rest.size(), added);
    if (word.starts_with('"')) key = word;
    depth +=
        static_cast<int>(word == "{" || word == "[") - static_cast<int>(word == "}" || word == "]");
  }
  return InvalidArgument("its list of rules cannot be found");
}

absl::StatusOr<Policy> Policy::Create(PolicySource source) {
  XLA_DEV_ASSIGN_OR_RETURN(const Json file, ParseJson(source.file));
  Policy policy;
  PolicyParser parser(policy);
  XLA_DEV_RETURN_IF_ERROR(parser.ParseFile(file));
  XLA_DEV_RETURN_IF_ERROR(parser.ParseFlags(source));
  XLA_DEV_RETURN_IF_ERROR(policy.patterns_.Compile());
  policy.source_ = std::move(source);
  return policy;
}

std::vector<int> Policy::MatchingRules(const BenchmarkId& id) const {
  if (id.occurrence == 1) return patterns_.Keeping(id.name);
  std::vector<int> rules;
  std::ranges::set_union(patterns_.Keeping(id.name), patterns_.Keeping(id.Label()),
                         std::back_inserter(rules));
  return rules;
}

BenchmarkRules Policy::RulesFor(const BenchmarkId& id) const {
  BenchmarkRules applied = defaults_;
  for (const int index : MatchingRules(id)) {
    const Rule& rule = rules_[index];
    if (rule.metric) applied.metric = *rule.metric;
    if (rule.threshold) applied.threshold = rule.threshold;
    applied.limits.insert(applied.limits.end(), rule.limits.begin(), rule.limits.end());
    if (rule.acceptance) applied.acceptances.push_back(*rule.acceptance);
    applied.may_be_missing = applied.may_be_missing || rule.allows_missing;
  }
  return applied;
}

absl::Status Policy::CheckPatterns(const std::vector<BenchmarkId>& ids,
                                   std::vector<std::string>& warnings) const {
  std::vector<bool> matched(rules_.size(), ids.empty());
  for (const BenchmarkId& id : ids) {
    for (const int index : MatchingRules(id)) matched[index] = true;
  }
  for (size_t i = 0; i < rules_.size(); ++i) {
    const Rule& rule = rules_[i];
    if (matched[i] || rule.if_unmatched == Unmatched::kIgnore) continue;
    if (rule.if_unmatched == Unmatched::kRefuse) {
      return InvalidArgument("the policy's pattern {} matches no benchmark. Names look like {}",
                             Quote(rule.pattern), Quote(ids.front().name));
    }
    warnings.push_back(
        fmt::format("--allow-missing {} matches no benchmark.", Quote(rule.pattern)));
  }
  return absl::OkStatus();
}

}  // namespace xla_dev
