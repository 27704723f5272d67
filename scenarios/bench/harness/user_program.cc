#include "scenarios/bench/harness/user_program.h"

#include <algorithm>
#include <deque>
#include <filesystem>
#include <map>

#include "reports/model/lists.h"
#include "xla_dev/base/text.h"

namespace xla_dev::bench {
namespace {

namespace fs = std::filesystem;

struct Spec {
  std::string label;
  std::string path;
  bool labelled = false;
};

Spec ParseSpec(const std::string& spec) {
  const size_t equals = spec.find('=');
  std::error_code error;
  if (equals < spec.find('/') && !fs::exists(spec, error)) {
    return {spec.substr(0, equals), spec.substr(equals + 1), true};
  }
  if (!fs::is_directory(spec, error)) return {fs::path(spec).stem(), spec};
  const fs::path folder = (fs::absolute(spec, error) / "").lexically_normal().parent_path();
  return {folder.filename(), spec};
}

absl::StatusOr<std::vector<Spec>> ParseSpecs(std::span<const std::string> texts) {
  std::vector<Spec> typed;
  std::ranges::transform(texts, std::back_inserter(typed), ParseSpec);
  std::vector<Spec> specs = typed;
  for (Spec& spec : specs) {
    if (!spec.labelled && std::ranges::count(typed, spec.label, &Spec::label) > 1) {
      std::error_code error;
      spec.label =
          (fs::absolute(spec.path, error) / "..").lexically_normal().parent_path().filename();
    }
    spec.label = Printable(spec.label);
  }
  for (const Spec& spec : specs) {
    if (spec.labelled && spec.label.empty()) {
      return InvalidArgument("a program is given as FILE or LABEL=FILE");
    }
    if (std::ranges::count(specs, spec.label, &Spec::label) == 1) continue;
    return InvalidArgument("two modules have the label {}; give each its own with LABEL=FILE",
                           Quote(spec.label));
  }
  return specs;
}

// "sort at step.py:5 (89%), dot at step.py:4 (10%)".
std::string NameHeaviestOperations(const profile::Ledger& ledger) {
  std::vector<std::pair<double, std::string>> lines;
  for (const auto& alike : GroupBy(ledger.costs, [](const profile::Cost& one) {
         return std::pair(one.name, one.source);
       })) {
    const profile::SourceLine& source = alike.front()->source;
    auto& [share, name] = lines.emplace_back(
        0, alike.front()->name + (source.file.empty() ? "" : " at " + source.Short()));
    for (const profile::Cost* cost : alike) share += cost->seconds / ledger.Total();
  }
  std::ranges::sort(lines, std::greater());
  std::vector<std::string> parts;
  for (const auto& [share, name] : lines) {
    if (parts.size() < 4 && share > 0.02)
      parts.push_back(fmt::format("{} ({:.0f}%)", name, 100 * share));
  }
  return Join(parts, ", ");
}

}  // namespace

absl::StatusOr<LabelledFiles> OpenUserFiles(std::span<const std::string> specs,
                                            std::span<const std::string> input_files) {
  if (specs.empty() && !input_files.empty())
    return InvalidArgument("--input needs --program or --hlo");
  XLA_DEV_ASSIGN_OR_RETURN(const std::vector<Spec> parsed, ParseSpecs(specs));
  LabelledFiles opened;
  for (const Spec& spec : parsed) {
    XLA_DEV_ASSIGN_OR_RETURN(opened.files.emplace_back(),
                             engine::ProgramFile::Open(spec.path, input_files));
    XLA_DEV_RETURN_IF_ERROR(opened.files.back().CheckInputsAreFiles());
    opened.labels.push_back(spec.label);
  }
  for (size_t i = 0; i < parsed.size(); ++i) {
    const std::string& name = opened.files[i].dumped_name;
    if (!parsed[i].labelled && !name.empty() &&
        std::ranges::count(opened.files, name, &engine::ProgramFile::dumped_name) == 1 &&
        std::ranges::count(opened.labels, name) == 0)
      opened.labels[i] = Printable(name);
  }
  return opened;
}

std::vector<Finding> RemarksOn(const UserProgram& program) {
  const engine::ProgramSurvey& survey = program.survey;
  std::vector<Finding> findings;
  const auto add = [&](const char* cause, bool unsettled, std::string text, std::string advice) {
    findings.push_back({.text = std::move(text),
                        .values = {{"module", program.label}, {"cause", std::string(cause)}},
                        .is_answer = true,
                        .advice = std::move(advice),
                        .unsettled = unsettled});
  };
  if (survey.ledger.Total() > 0) {
    add("heaviest_operations", false,
        fmt::format("The heaviest operations of {} are {}.", program.label,
                    NameHeaviestOperations(survey.ledger)),
        "");
  }
  const std::string give_inputs =
      fmt::format("Give real inputs with --input. {}.", engine::kHowToSaveInputs);
  if (!survey.remarks.deciding.empty()) {
    add("random_control", true,
        fmt::format(
            "The time of {} may be far from its real one: random values of {} decide how often "
            "a loop runs, or which branch is taken.",
            program.label, survey.remarks.deciding),
        give_inputs);
  }
  if (!survey.remarks.constants.empty()) {
    add("missing_constants", true,
        fmt::format(
            "The file of {} lacks the constants that the function closed over, so {} got random "
            "values.",
            program.label, survey.remarks.constants),
        give_inputs);
  }
  if (!survey.remarks.indices.empty()) {
    add("random_indices", false,
        fmt::format(
            "The indices of {} were drawn evenly from the smallest table that each is used on: "
            "{}. Real ones that repeat or are sorted can be faster.",
            program.label, survey.remarks.indices),
        "");
  }
  if (!survey.check.reference.empty() && survey.check.doubts.any()) {
    add("unjudged_results", survey.check.reference == "files",
        fmt::format("{} is not verified: {}.", program.label, survey.check.doubts.reason), "");
  }
  return findings;
}

Params CheckParams(const engine::ResultCheck& check, const char* otherwise) {
  Params params{
      {Word(kCheckedAgainstParam, check.reference.empty() ? otherwise : check.reference)}};
  if (check.doubts.any())
    params.list.push_back(Word(kUnjudgedParam, check.doubts.substantial ? "many" : "few"));
  return params;
}

ResidentState FindResidentState(const StepArrays& step, size_t first, bool donated) {
  const auto& [inputs, outputs, donations] = step;
  ResidentState state{std::vector<bool>(inputs.size()), std::vector<bool>(outputs.size())};
  std::fill_n(state.inputs.begin(), first, true);
  for (const Donation& donation : donations) {
    if (donated) state.inputs[donation.parameter] = true;
    if (donation.result && state.inputs[donation.parameter]) state.outputs[*donation.result] = true;
  }

  // As XLA does, a donor that names no result takes the first free one of its shape.
  std::map<std::string, std::deque<size_t>> free_outputs;
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!state.outputs[i]) free_outputs[outputs[i]].push_back(i);
  }
  const auto keep_output_of_type = [&](const std::string& type) {
    std::deque<size_t>& fitting = free_outputs[type];
    if (fitting.empty()) return;
    state.outputs[fitting.front()] = true;
    fitting.pop_front();
  };
  for (const Donation& donation : donations) {
    if (!donation.result && state.inputs[donation.parameter])
      keep_output_of_type(inputs[donation.parameter]);
  }

  // A lone output with the shape of a lone weight is more likely a result than new state.
  if (!donations.empty() || outputs.size() == 1) return state;
  for (const std::string& input : std::span(inputs).first(first)) keep_output_of_type(input);
  return state;
}

}  // namespace xla_dev::bench
