#include "scenarios/engine/survey.h"

#include <unistd.h>

#include <algorithm>

#include <re2/re2.h>

#include "scenarios/worker/environment.h"
#include "system/command_line.h"
#include "system/output_file.h"
#include "system/text_file.h"
#include "xla_dev/base/text.h"
#include "xla_dev/base/units.h"

namespace xla_dev::engine {
namespace {

// The variables that steer allocation, which can change a step's time severalfold.
std::string MemorySettings() {
  static const RE2 kSetting(
      "(MALLOC_\\w+|GLIBC_TUNABLES|LD_PRELOAD|XLA_(PYTHON_)?CLIENT_(ALLOCATOR|MEM_FRACTION|"
      "PREALLOCATE))=.*",
      RE2::Latin1);
  std::vector<std::string> settings;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (RE2::FullMatch(*variable, kSetting)) settings.emplace_back(*variable);
  }
  std::ranges::sort(settings);
  return Join(settings, " ");
}

}  // namespace

std::string NameInSentence(const pjrt::XlaDescription& xla) {
  return xla.jaxlib_version.empty() ? fmt::format("the {} plug-in", xla.platform)
                                    : "jaxlib " + xla.jaxlib_version;
}

std::string XlaSurvey::CompilerName() const {
  if (engine.kind == EngineKind::kJax) return NameInSentence(description);
  return fmt::format("{} plug-in {:08x}", description.platform, checksum);
}

std::string XlaSurvey::Headline() const {
  std::vector<std::string> parts = {Printable(engine.python), description.platform};
  if (engine.kind == EngineKind::kPlugin)
    parts = {Printable(engine.plugin.path), "PJRT " + description.api_version};
  if (!description.stablehlo_version.empty())
    parts.push_back("StableHLO " + description.stablehlo_version);
  return fmt::format("{}  {}", CompilerName(), Join(parts, " · "));
}

Facts XlaSurvey::ToFacts() const {
  Facts facts = {{"jaxlib", CompilerName()},
                 {"python", engine.python},
                 {"platform_version", description.platform_version}};
  if (engine.kind == EngineKind::kPlugin) {
    facts = {{"plugin", CompilerName()},
             {"plugin_path", engine.plugin.path},
             {"plugin_version", description.platform_version},
             {"pjrt_version", description.api_version},
             {"stablehlo_version", description.stablehlo_version}};
  }
  facts.emplace_back("xla_flags", VariableOrEmpty("XLA_FLAGS"));
  facts.emplace_back("memory_settings", MemorySettings());
  return facts;
}

DeviceList XlaSurvey::ToDeviceList() const {
  DeviceList list{.platform = description.platform,
                  .devices = description.devices,
                  .visible = static_cast<int>(description.devices.size())};
  for (DeviceDescription& device : list.devices) device.compiler = CompilerName();
  return list;
}

XlaOptions Surveyor::OptionsFor(int devices) const {
  return {engine_, devices_.ordinals.empty() ? 0 : devices_.ordinals.front(), devices};
}

absl::StatusOr<SurveyReply> Surveyor::Ask(const SurveyRequest& request, Nanos timeout) {
  if (!worker_ || request.xla != opened_) {
    worker_.reset();
    XLA_DEV_ASSIGN_OR_RETURN(worker_, WorkerProcess::Start(kSurveyService, engine_));
    opened_ = request.xla;
  }
  absl::StatusOr<SurveyReply> reply = worker_->Ask<SurveyReply>(request, timeout);
  if (!reply.ok()) failed_case_ = std::exchange(worker_, nullptr)->active_case();
  return reply;
}

absl::StatusOr<SurveyReply> Surveyor::AskOnce(const SurveyRequest& request, Nanos timeout) {
  const std::string prefix = VariableOrEmpty(kSurveysVariable);
  if (prefix.empty()) return Ask(request, timeout);
  const std::string path =
      fmt::format("{}-{:x}", prefix, std::hash<std::string>()(Encode(request)));
  if (const auto kept = ReadText(path, kGiB); kept.ok()) return Decode<SurveyReply>(*kept);
  absl::StatusOr<SurveyReply> reply = Ask(request, timeout);
  if (reply.ok() && reply->program.step_time < kShortStep)
    ReplaceFile(path, Encode(*reply)).IgnoreError();
  return reply;
}

absl::StatusOr<XlaSurvey> Surveyor::Describe() {
  const std::vector<int>& wanted = devices_.ordinals;
  const bool several = devices_.all_devices || wanted.size() > 1;
  const std::string subject = engine_.kind == EngineKind::kJax
                                  ? "the JAX of " + Printable(engine_.python)
                                  : "the plug-in " + Printable(engine_.plugin.path);
  absl::StatusOr<SurveyReply> reply =
      AskOnce({.xla = several ? XlaOptions{engine_, 0, 0} : OptionsFor(1)}, devices_.timeout);
  if (absl::IsAborted(reply.status()) || absl::IsDeadlineExceeded(reply.status()))
    return Annotate(reply.status(), "opening " + subject);
  XLA_DEV_RETURN_IF_ERROR(reply.status());
  reply->xla.engine = engine_;
  std::vector<DeviceDescription>& devices = reply->xla.description.devices;
  if (wanted.size() <= 1) return reply->xla;
  const std::vector<DeviceDescription> all = std::exchange(devices, {});
  for (const int ordinal : wanted) {
    if (ordinal >= std::ssize(all))
      return NotFound("{} has {}, so no {}", subject, FormatCount(all.size(), "device"), ordinal);
    devices.push_back(all[ordinal]);
  }
  return reply->xla;
}

absl::Status Surveyor::CheckFlag(const std::string& name, const std::string& value) {
  const size_t logged = worker_ && opened_ == OptionsFor(1) ? worker_->ReadLog().size() : 0;
  XLA_DEV_RETURN_IF_ERROR(
      Ask({SurveyRequest::Subject::kFlags, OptionsFor(1), {{name, value}}}, devices_.timeout)
          .status());
  // XLA only logs some bad values, and goes on without them.
  std::string complaint;
  const RE2 pattern(R"((?i)\] (.*(?:unknown|invalid|unrecogni|unsupported).*\b)" +
                        RE2::QuoteMeta(value) + R"(\b.*))",
                    RE2::Latin1);
  if (!RE2::PartialMatch(worker_->ReadLog().substr(logged), pattern, &complaint))
    return absl::OkStatus();
  return InvalidArgument("{}", Printable(complaint));
}

absl::StatusOr<ProgramSurvey> Surveyor::TryProgram(const ProgramSource& source, Nanos timeout) {
  const Nanos run_limit = timeout == 0 ? 60 * kSecond : timeout;
  const absl::StatusOr<SurveyReply> reply = AskOnce({SurveyRequest::Subject::kProgram,
                                                     OptionsFor(source.program.devices()),
                                                     {},
                                                     source,
                                                     run_limit},
                                                    timeout == 0 ? 600 * kSecond : timeout);
  if (reply.ok()) return reply->program;
  if (!absl::IsDeadlineExceeded(reply.status()) || failed_case_ != SurveyRequest::kFirstRun)
    return reply.status();
  return DeadlineExceeded("its first run {}{}", Message(TimedOut(run_limit)),
                          source.has_random_inputs()
                              ? ". Its inputs were random, and on those a loop may never end; give "
                                "real ones with --input"
                              : "");
}

absl::StatusOr<std::string> Surveyor::AsText(const ProgramSource& source) {
  XLA_DEV_ASSIGN_OR_RETURN(
      const SurveyReply reply,
      Ask({SurveyRequest::Subject::kText, OptionsFor(1), {}, source}, devices_.timeout));
  return reply.text;
}

absl::StatusOr<Peaks> Surveyor::MeasurePeaks() {
  XLA_DEV_ASSIGN_OR_RETURN(
      const SurveyReply reply,
      Ask({SurveyRequest::Subject::kPeaks, worker_ ? opened_ : OptionsFor(1)}, devices_.timeout));
  return reply.peaks;
}

}  // namespace xla_dev::engine
