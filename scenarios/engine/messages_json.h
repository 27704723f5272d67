#pragma once

#include <absl/strings/escaping.h>

#include "scenarios/engine/survey.h"
#include "scenarios/worker/messages_json.h"

namespace xla_dev::pjrt {

struct ProgramFields : Program {};
XLA_DEV_FIELDS(ProgramFields, code, format, replicas, partitions, tupled_parameters, donors,
               platforms, arguments, used_arguments)

// JSON has only text, and the code may be binary.
inline void to_json(Json& json, const Program& program) {  // NOLINT(*-naming)
  ProgramFields fields{program};
  fields.code = absl::Base64Escape(program.code);
  json = fields;
}

inline void from_json(const Json& json, Program& program) {  // NOLINT(*-naming)
  const auto fields = json.get<ProgramFields>();
  program = fields;
  absl::Base64Unescape(fields.code, &program.code);
}

}  // namespace xla_dev::pjrt

namespace xla_dev {
XLA_DEV_FIELDS(Doubts, reason, substantial)
}  // namespace xla_dev

namespace xla_dev::profile {
XLA_DEV_FIELDS(SourceLine, file, line)
XLA_DEV_FIELDS(Cost, cause, source, name, seconds)
XLA_DEV_FIELDS(Ledger, costs, temporary_bytes)
}  // namespace xla_dev::profile

namespace xla_dev::engine {

XLA_DEV_FIELDS(ProgramSource, path, program, hlo_text, input_files, expected_files, seed,
               fits_random_inputs)
XLA_DEV_FIELDS(ResultCheck, reference, doubts)
XLA_DEV_FIELDS(InputRemarks, deciding, constants, indices)
XLA_DEV_FIELDS(ProgramSurvey, inputs, donates, input_bytes, result_bytes, device_bytes,
               compile_time, step_time, multiplies_matrices, has_counted_work, state_decides_work,
               resident, updated_inputs, updated_bytes, ledger, remarks, inputs_id, check,
               results_id, share_not_finite)

}  // namespace xla_dev::engine
