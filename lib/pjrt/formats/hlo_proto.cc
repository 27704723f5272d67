#include "pjrt/formats/hlo_proto.h"

#include <algorithm>
#include <numeric>

#include "pjrt/formats/formats.h"
#include "xla_dev/base/status.h"

namespace xla_dev::pjrt {
namespace {

constexpr int kTokenType = 17;
constexpr int kHostMemorySpace = 5;
constexpr int kTupleSharding = 2;

std::vector<const wire::Shape*> Flattened(const wire::Shape& shape) {
  if (shape.element_type() != kTupleType) return {&shape};
  std::vector<const wire::Shape*> parts;
  for (const wire::Shape& part : shape.tuple_shapes()) parts.push_back(&part);
  return parts;
}

bool HasTupledParameters(const wire::ProgramShape& shape) {
  return shape.parameters_size() == 1 && shape.parameters(0).element_type() == kTupleType;
}

std::vector<const wire::Shape*> ParameterShapes(const wire::ProgramShape& shape) {
  if (HasTupledParameters(shape)) return Flattened(shape.parameters(0));
  std::vector<const wire::Shape*> parameters;
  for (const wire::Shape& parameter : shape.parameters()) parameters.push_back(&parameter);
  return parameters;
}

absl::StatusOr<ArrayType> ReadArrayType(const wire::Shape& shape) {
  if (shape.element_type() == kTupleType)
    return InvalidArgument("it takes or gives nested tuples, which XLA cannot pass");
  if (shape.element_type() == kTokenType)
    return InvalidArgument("it has ordered effects, such as callbacks, which need Python");
  if (std::ranges::count(shape.is_dynamic_dimension(), true) > 0)
    return InvalidArgument("it takes or gives an array whose size is not fixed");
  const auto element =
      std::ranges::find(ElementTypes(), shape.element_type(), &ElementType::xla_number);
  if (element == ElementTypes().end())
    return InvalidArgument("it has an array of the unknown type {}", shape.element_type());
  ArrayType type{&*element, {shape.dimensions().begin(), shape.dimensions().end()}};
  XLA_DEV_RETURN_IF_ERROR(type.Stored().status());
  return type;
}

void Replicate(int replicas, Placement& placement) {
  placement.whole.dimensions.insert(placement.whole.dimensions.begin(), replicas);
  const std::vector<Dimensions> of_one = std::exchange(placement.origins, {});
  for (int replica = 0; replica < replicas; ++replica) {
    for (Dimensions origin : of_one) {
      origin.insert(origin.begin(), replica);
      placement.origins.push_back(origin);
    }
  }
}

absl::StatusOr<std::vector<Placement>> Place(const std::vector<const wire::Shape*>& shapes,
                                             std::vector<wire::Sharding> shardings,
                                             const Program& program) {
  if (shardings.size() == 1 && shardings[0].type() == kTupleSharding) {
    const wire::Sharding tuple = shardings[0];
    shardings.assign(tuple.tuple_shardings().begin(), tuple.tuple_shardings().end());
  }
  if (program.partitions > 1 && shardings.size() < shapes.size())
    return Unimplemented("XLA does not say how it has sharded the program's arrays");
  std::vector<Placement> placements;
  for (size_t i = 0; i < shapes.size(); ++i) {
    XLA_DEV_ASSIGN_OR_RETURN(const ArrayType type, ReadArrayType(*shapes[i]));
    const size_t rank = type.dimensions.size();
    const auto& order = shapes[i]->layout().minor_to_major();
    XLA_DEV_ASSIGN_OR_RETURN(
        const Layout layout,
        order.empty() ? Layout::RowMajor(rank) : Layout::Create({order.begin(), order.end()}));
    Placement& placement = placements.emplace_back(
        Placement{type, type, layout, std::vector(program.partitions, Dimensions(rank))});
    placement.is_offloaded = shapes[i]->layout().memory_space() == kHostMemorySpace;
    if (program.partitions > 1) XLA_DEV_RETURN_IF_ERROR(ApplySharding(shardings[i], placement));
    if (program.replicas > 1) Replicate(program.replicas, placement);
  }
  return placements;
}

bool HasUncountedWork(const wire::Computation& computation) {
  return std::ranges::any_of(computation.instructions(), [](const wire::Instruction& one) {
    return one.opcode() == "while" || one.opcode() == "conditional" ||
           one.opcode() == "custom-call";
  });
}

// An entry names a parameter, or a part of the one tuple that holds them all.
template <typename Entry>
size_t ParameterOf(const Entry& entry) {
  return entry.parameter_index().empty() ? entry.parameter() : entry.parameter_index(0);
}

std::vector<size_t> DonorsOf(const wire::Module& module) {
  std::vector<size_t> donors;
  for (const wire::Donors::Entry& entry : module.donors().entries())
    donors.push_back(ParameterOf(entry));
  return donors;
}

bool ParseModule(const std::string& bytes, wire::Module& module) {
  return module.ParseFromString(bytes) && module.computations_size() > 0 &&
         module.has_program_shape();
}

// Parses a module that the file may have wrapped, and gives its bytes without the wrapper.
std::optional<std::string> FindModule(const std::string& file, wire::Module& module) {
  if (ParseModule(file, module)) return file;
  wire::WrappedModule wrapped;
  if (wrapped.ParseFromString(file) && ParseModule(wrapped.module(), module))
    return wrapped.module();
  return std::nullopt;
}

// The checksum leaves out names, numbers and the order of the instructions, which may vary.
void DescribeCode(const wire::Module& module, Signature& signature) {
  constexpr auto kLikeliestFirst = std::to_array<std::string_view>(
      {"rng-get-and-update-state", "rng", "scatter", "select-and-scatter", "custom-call",
       "all-reduce", "reduce-scatter"});
  const auto* likeliest = kLikeliestFirst.end();
  for (const wire::Computation& computation : module.computations()) {
    for (const wire::Instruction& one : computation.instructions()) {
      const std::string text =
          one.opcode() + one.shape().SerializeAsString() + one.backend_config();
      signature.code_id +=
          std::accumulate(text.begin(), text.end(), uint32_t{0},
                          [](uint32_t sum, char letter) { return sum * 65599 + letter; });
      const auto* const found = std::ranges::find(kLikeliestFirst, one.opcode());
      if (found >= likeliest) continue;
      likeliest = found;
      signature.unrepeatable = found->starts_with("rng") ? "rng"
                               : *found == "custom-call" ? "call of " + one.call_target()
                                                         : one.opcode();
    }
  }
}

}  // namespace

std::optional<absl::StatusOr<Program>> ReadHloProto(const std::string& file) {
  wire::Module module;
  std::optional<std::string> code = FindModule(file, module);
  if (!code) {
    // A snapshot wraps its module once more than a dump does.
    wire::WrappedModule snapshot;
    if (!snapshot.ParseFromString(file) || !FindModule(snapshot.module(), module))
      return std::nullopt;
    return InvalidArgument(
        "it is a snapshot of a run, whose module is already optimised. Give the dump's folder, "
        "which has the module from before optimisation");
  }
  if (module.has_schedule()) return InvalidArgument(kAlreadyOptimised);
  // Unsupported arrays are refused here, because a plug-in aborts on them or gives a poor error.
  for (const auto& shapes :
       {ParameterShapes(module.program_shape()), Flattened(module.program_shape().result())}) {
    for (const wire::Shape* shape : shapes) XLA_DEV_RETURN_IF_ERROR(ReadArrayType(*shape).status());
  }
  int64_t partitions = 1;
  for (const wire::Computation& computation : module.computations()) {
    for (const wire::Instruction& instruction : computation.instructions())
      partitions = std::max(partitions, DevicesOf(instruction.sharding()));
  }
  return Program{.code = *std::move(code),
                 .format = Program::Format::kHloProto,
                 .partitions = static_cast<int>(partitions),
                 .tupled_parameters = HasTupledParameters(module.program_shape()),
                 .donors = DonorsOf(module)};
}

absl::StatusOr<Signature> ReadSignature(const std::string& module, const Program& program) {
  wire::Module compiled;
  if (!FindModule(module, compiled))
    return Unimplemented("the plug-in does not describe a compiled program in HLO");
  Signature signature{.name = compiled.name()};
  const auto& shardings = compiled.parameter_shardings();
  XLA_DEV_ASSIGN_OR_RETURN(signature.parameters,
                           Place(ParameterShapes(compiled.program_shape()),
                                 {shardings.begin(), shardings.end()}, program));
  XLA_DEV_ASSIGN_OR_RETURN(
      signature.results,
      Place(Flattened(compiled.program_shape().result()),
            std::vector(compiled.has_result_sharding() ? 1 : 0, compiled.result_sharding()),
            program));
  signature.uses.resize(signature.parameters.size());
  for (const wire::Aliases::Entry& alias : compiled.aliases().entries()) {
    signature.uses.at(ParameterOf(alias)) = {
        .overwritten_by = alias.result_index().empty() ? 0 : alias.result_index(0),
        .is_donated = true};
  }
  for (const size_t donor : DonorsOf(compiled)) signature.uses.at(donor).is_donated = true;
  signature.has_uncounted_work = std::ranges::any_of(compiled.computations(), HasUncountedWork);
  if (IsText(program)) signature.declared = ReadMainParameters(program.code);
  signature.declared.resize(signature.parameters.size());
  TraceDataflow(compiled, signature);
  DescribeCode(compiled, signature);
  return signature;
}

size_t CountInstructions(const std::string& hlo_proto) {
  wire::Module module;
  if (!FindModule(hlo_proto, module)) return 0;
  size_t count = 0;
  for (const wire::Computation& computation : module.computations()) {
    count += std::ranges::count_if(computation.instructions(), [](const wire::Instruction& one) {
      return one.opcode() != "parameter";
    });
  }
  return count;
}

Program NegationInHlo() {
  wire::Shape shape;
  shape.set_element_type(ElementNamed("f32").xla_number);
  shape.add_dimensions(4);
  shape.add_is_dynamic_dimension(false);
  shape.mutable_layout()->add_minor_to_major(0);

  wire::Module module;
  module.set_name("negation");
  module.set_entry_name("main");
  *module.mutable_program_shape()->add_parameters() = shape;
  module.mutable_program_shape()->add_parameter_names("x");
  *module.mutable_program_shape()->mutable_result() = shape;
  wire::Computation& main = *module.add_computations();
  main.set_name("main");
  *main.mutable_program_shape() = module.program_shape();
  for (const char* opcode : {"parameter", "negate"}) {
    wire::Instruction& instruction = *main.add_instructions();
    instruction.set_name(opcode);
    instruction.set_opcode(opcode);
    *instruction.mutable_shape() = shape;
    if (main.has_root_id()) instruction.add_operand_ids(main.root_id());
    instruction.set_id(main.instructions_size());
    main.set_root_id(instruction.id());
  }
  return {.code = module.SerializeAsString(), .format = Program::Format::kHloProto};
}

}  // namespace xla_dev::pjrt
