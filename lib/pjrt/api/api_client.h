#pragma once

#include "pjrt/api/api.h"
#include "pjrt/client.h"

namespace xla_dev::pjrt {

class ApiClient final : public Client {
 public:
  ApiClient(const Api& api, PJRT_Client* client) : api_(api), client_(client) {}
  ~ApiClient() override;

  absl::Status ChooseDevices(const ClientOptions& options, bool sees_only_those);

  const XlaDescription& description() const override { return description_; }
  absl::StatusOr<Executable> CompileFor(const Program& program, const Flags& flags,
                                        int first_device) override;
  absl::Status Execute(const Executable& executable, const Launch& launch) override;
  absl::StatusOr<Buffer> StartUpload(const Upload& upload) override;
  absl::StatusOr<Event> StartDownload(PJRT_Buffer* buffer, Bytes to) override;
  absl::Status Await(PJRT_Event* event) override;
  absl::Status AwaitReady(PJRT_Buffer* buffer) override;
  absl::StatusOr<Layout> OrderOf(PJRT_Buffer* buffer) override;
  absl::StatusOr<uintptr_t> AddressOf(PJRT_Buffer* buffer) override;
  absl::StatusOr<bool> IsDeleted(PJRT_Buffer* buffer) override;
  absl::StatusOr<Nanos> FailUpload(const ArrayType& type, std::string_view message,
                                   absl::FunctionRef<absl::Status(PJRT_Buffer*)> use) override;
  absl::StatusOr<std::string> Collect(absl::FunctionRef<absl::Status()> work) override;
  absl::Status Check(Contract contract) override;

  const Api& api() const { return api_; }
  PJRT_Client* handle() const { return client_; }

 private:
  void Destroy(PJRT_Buffer* buffer) override;
  void Destroy(PJRT_Event* event) override;

  const Api api_;
  PJRT_Client* const client_;
  std::vector<PJRT_Device*> devices_;
  std::vector<int> device_ids_;
  XlaDescription description_;
};

inline PJRT_LoadedExecutable* HandleOf(const Executable& executable) {
  return static_cast<PJRT_LoadedExecutable*>(executable.handle.get());
}

// Leaves the list of devices empty.
absl::StatusOr<XlaDescription> DescribePlugin(const Api& api, PJRT_Client* client);
absl::StatusOr<int> IdOf(const Api& api, PJRT_Device* device);
absl::StatusOr<DeviceDescription> DescribeDevice(const Api& api, PJRT_Device* device,
                                                 const XlaDescription& plugin);
// Fills in the executable's signature and costs.
absl::Status DescribeExecutable(const Api& api, const Program& program, Executable& executable);

}  // namespace xla_dev::pjrt
