#pragma once

#include <absl/strings/escaping.h>

#include "scenarios/plugin/program_file.h"
#include "scenarios/worker/messages_json.h"

namespace xla_dev::pjrt {

struct ProgramFields : Program {};
XLA_DEV_FIELDS(ProgramFields, code, format, replicas, partitions, tupled_parameters, platforms,
               arguments, used_arguments)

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

namespace xla_dev::plugin {

XLA_DEV_FIELDS(ProgramSource, program, hlo_text, input_files, expected_files, seed)

}  // namespace xla_dev::plugin
