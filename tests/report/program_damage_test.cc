#include <xla.pb.h>

#include "pjrt/formats/formats.h"
#include "pjrt/profile/capture.h"
#include "tests/report/damage.h"
#include "tests/support/status_checks.h"
#include "xla_dev/base/files.h"
#include "xla_dev/base/units.h"

namespace xla_dev::pjrt {
namespace {

using testing::ElementsAre;

std::string Saved(const std::string& name) {
  return Must(ReadFile(fmt::format("{}/programs/sharded/{}", XLA_DEV_TEST_DATA, name), kMiB));
}

TEST(DamageTest, AProgramInAnyFormIsRefusedOrHasAPossibleNumberOfDevices) {
  for (const char* name : {"module.mlir", "module.mlirbc", "module.pb", "module.jaxexport"}) {
    SCOPED_TRACE(name);
    ASSERT_EQ(Must(ReadProgram(Saved(name))).devices(), 8);
    TryDamagedCopies(Saved(name), 1000, DamageBytes, [](const std::string& file) -> absl::Status {
      IsHloText(file);
      CountOperations(file);
      XLA_DEV_ASSIGN_OR_RETURN(const Program program, ReadProgram(file));
      EXPECT_GE(std::min(program.replicas, program.partitions), 1);
      EXPECT_LE(program.devices(), 4096);
      EXPECT_THAT(program.used_arguments, testing::Each(testing::Lt(program.arguments)));
      return absl::OkStatus();
    });
  }
}

TEST(DamageTest, AParameterThatIsFoundInTextCanBeDonated) {
  const std::string original = Saved("module.mlir");
  ASSERT_EQ(ReadMainParameters(original).at(1).name, "scale");
  TryDamagedCopies(original, 1000, Damage, [](const std::string& text) {
    const size_t count = ReadMainParameters(text).size();
    if (count == 0) return InvalidArgument("it has no parameters");
    const absl::StatusOr<std::string> donated =
        WithDonations(text, {{0, std::nullopt}, {count - 1, 0}});
    EXPECT_THAT(donated.value_or(""), testing::HasSubstr("jax.buffer_donor")) << text;
    return donated.status();
  });
}

// A compiled module comes from XLA and never from a file, so it is given no damage.
TEST(SignatureTest, HasTheShardsAndDonationsOfACompiledModule) {
  const Signature signature =
      Must(ReadSignature(Saved("compiled.pb"), Must(ReadProgram(Saved("module.mlir")))));
  ASSERT_EQ(signature.parameters.size(), 2);
  const Placement& state = signature.parameters[0];
  EXPECT_THAT(state.whole.dimensions, ElementsAre(4, 12));
  EXPECT_THAT(state.shard.dimensions, ElementsAre(2, 3));
  EXPECT_THAT(state.origins.at(6), ElementsAre(2, 6));
  EXPECT_TRUE(signature.results.at(0) == state);
  EXPECT_EQ(signature.uses[0].overwritten_by, 0);
  EXPECT_FALSE(signature.uses[1].is_donated);
}

// Two lines of a GPU, each with a loop, an operation inside it, and a copy after it.
std::string ProfileOfAGpu() {
  wire::Profile profile;
  wire::Profile::Plane& plane = *profile.add_planes();
  plane.set_name("/device:GPU:0");
  for (const auto& [entry, name] :
       {std::pair{plane.add_event_names(), "MemcpyH2D"}, {plane.add_stat_names(), "hlo_op"}}) {
    entry->set_id(1);
    entry->mutable_value()->set_name(name);
  }
  for (int number = 0; number < 2; ++number) {
    wire::Profile::Line& line = *plane.add_lines();
    line.set_start_ns(1'798'156'800 * kSecond + number);
    for (const auto& [name, start_us, length_us] :
         {std::tuple{"while.1", 0, 100}, {"fusion.2", 10, 50}, {"", 200, 20}}) {
      wire::Profile::Event& event = *line.add_events();
      event.set_name_id(1);
      event.set_offset_ps(start_us * int64_t{1'000'000});
      event.set_duration_ps(length_us * int64_t{1'000'000});
      wire::Profile::Stat& stat = *event.add_stats();
      stat.set_name_id(1);
      stat.set_text(name);
    }
  }
  return profile.SerializeAsString();
}

TEST(DamageTest, AProfileIsRefusedOrGivesSpansInOrder) {
  constexpr size_t kMostSpans = 5;
  ASSERT_EQ(Must(ReadTimeline(ProfileOfAGpu(), kMostSpans)).dropped, 1);
  TryDamagedCopies(ProfileOfAGpu(), 3000, DamageBytes, [&](const std::string& bytes) {
    const absl::StatusOr<Timeline> timeline = ReadTimeline(bytes, kMostSpans);
    if (!timeline.ok()) return timeline.status();
    EXPECT_LE(timeline->spans.size(), kMostSpans);
    Nanos earliest = 0;
    for (const Timeline::Span& span : timeline->spans) {
      EXPECT_GE(span.start, std::exchange(earliest, span.start));
      EXPECT_GE(span.stream, 1);
      EXPECT_NE(span.kernel, "");
    }
    return absl::OkStatus();
  });
}

}  // namespace
}  // namespace xla_dev::pjrt
