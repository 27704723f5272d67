#include "scenarios/check/device/xid_classes.h"

#include <algorithm>
#include <initializer_list>

namespace xla_dev::check {

XidClass ClassOfXid(int xid) {
  using enum XidClass::Kind;
  const auto is = [&](std::initializer_list<int> list) {
    return std::ranges::count(list, xid) > 0;
  };
  const auto within = [&](int first, int last) { return xid >= first && xid <= last; };
  const char* const reset = "reset the GPU or reboot; if it recurs, send the card back";

  if (is({14, 37, 38, 43, 44, 66, 67, 93, 106, 107, 108, 137, 141, 152, 153, 162, 163}))
    return {kHarmless, {"harmless to the GPU"}};
  if (xid == 45)
    return {
        kCleanUp,
        {"a clean-up after another error or a killed program", "check again on an idle device"}};
  if (is({8, 11, 13, 25, 31, 32, 39, 40, 41, 60, 75, 76, 77, 80, 88, 89, 139}) || within(68, 72) ||
      within(82, 86) || within(96, 105) || within(126, 135))
    return {kProgram, {"a program's fault", "check again on an idle device"}};
  if (xid == 63)
    return {kWarning, {"a memory row or page had to be mended", "see row_remap and retired_pages"}};
  if (is({92, 121, 157, 160, 161}))
    return {kWarning, {"a memory or C2C error that the GPU dealt with", "watch whether it recurs"}};
  if (xid == 94)
    return {kWarning,
            {"a memory error that was contained to one program",
             "restart that program, and see row_remap"}};
  if (is({164, 165}))
    return {kWarning,
            {"the circuit that smooths its power is wearing out",
             "turn power smoothing off, or plan to replace the card"}};

  if (xid == 79)
    return {kFault,
            {"the GPU fell off the bus",
             "restart the machine; if it recurs, check how the card is seated and powered, then "
             "send it "
             "back"}};
  if (is({48, 171, 172}))
    return {kFault,
            {"an uncorrectable double-bit memory error",
             "reset the GPU or reboot, and see row_remap; if it recurs, send the card back"}};
  if (is({95, 140})) return {kFault, {"an uncorrectable memory error", reset}};
  if (xid == 64) return {kFault, {"a memory row or page could not be mended", reset}};
  if (is({119, 120})) return {kFault, {"a fault of the GPU System Processor", reset}};
  if (is({46, 62, 109, 110, 136, 143, 155, 156, 158}))
    return {kFault, {"a fault that needs a reset", reset}};
  if (xid == 74 || within(144, 150))
    return {kFault,
            {"an NVLink error", "check the NVLinks and their switches first, then reset the GPU"}};
  if (xid == 54) return {kFault, {"the card lacks auxiliary power", "check its power cables"}};
  if (xid == 78)
    return {kFault,
            {"a fault of the virtual GPU's software", "update the driver and the vGPU software"}};
  if (xid == 151)
    return {kFault, {"a fault in rotating the encryption keys", "restart the virtual machine"}};
  if (xid == 154)
    return {kFault,
            {"the driver asks for a recovery action",
             "reset the GPU or reboot, as recovery_action or nvidia-smi -q says"}};
  return {kFault,
          {"a fault that xla-dev does not know", "look it up in NVIDIA's catalogue of Xid errors"}};
}

}  // namespace xla_dev::check
