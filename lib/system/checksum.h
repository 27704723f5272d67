#pragma once

#include <zlib.h>

#include <cstdint>
#include <string_view>

namespace xla_dev {

// The CRC-32 of `bytes`. Stored reports and records hold these, so it is the same in every release.
inline uint32_t Checksum(std::string_view bytes) {
  return crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

}  // namespace xla_dev
