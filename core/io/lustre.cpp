// The numbers and the record are those of Lustre's lustre_user.h, which few systems have installed.

#include "core/io/lustre.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <filesystem>
#include <memory>

namespace weft::io::lustre {
namespace {

constexpr unsigned long set_stripe = _IOW('f', 154, long);  // LL_IOC_LOV_SETSTRIPE
constexpr unsigned long get_stripe = _IOW('f', 155, long);  // LL_IOC_LOV_GETSTRIPE
constexpr int delay_layout = O_NOCTTY | O_ASYNC;            // O_LOV_DELAY_CREATE_MASK
constexpr std::uint32_t layout_v1 = 0x0BD10BD0;             // LOV_USER_MAGIC_V1
constexpr std::uint32_t layout_v3 = 0x0BD30BD0;             // LOV_USER_MAGIC_V3
constexpr Count smallest_unit = 1 << 16;                    // LOV_MIN_STRIPE_SIZE
constexpr Count most_stripes = 2000;                        // LOV_MAX_STRIPE_COUNT

// A lov_user_md_v1. Both requests write to it, and may add a pool's name and a list of the stripes.
struct LayoutRecord {
  std::uint32_t magic = layout_v1;
  std::uint32_t pattern = 0;  // the default
  std::array<std::uint64_t, 2> object{};
  std::uint32_t unit = 0;
  std::uint16_t factor = 0;
  std::uint16_t first_disk = UINT16_MAX;  // any
  std::array<std::byte, 16 + 24 * most_stripes> room{};
};
static_assert(offsetof(LayoutRecord, room) == 32);

bool folder_is_on_lustre(const std::string& path) {
  struct statfs status {};
  return ::statfs((std::filesystem::path(".") / path).parent_path().c_str(), &status) == 0 &&
         status.f_type == file_system_type;
}

}  // namespace

int create(const std::string& path, int flags, unsigned permissions, Striping wanted) {
  if (wanted.unit < 0 || wanted.unit > UINT32_MAX || wanted.unit % smallest_unit != 0) {
    wanted.unit = 0;
  }
  wanted.factor = wanted.factor < -1 ? 0 : std::min(wanted.factor, most_stripes);
  if ((wanted.factor == 0 && wanted.unit == 0) || !folder_is_on_lustre(path)) {
    return ::open(path.c_str(), flags, permissions);
  }
  const auto record = std::make_unique<LayoutRecord>();
  record->unit = static_cast<std::uint32_t>(wanted.unit);
  record->factor = static_cast<std::uint16_t>(wanted.factor);
  const int file = ::open(path.c_str(), flags | delay_layout, permissions);
  if (file < 0 || ::ioctl(file, set_stripe, record.get()) == 0 || errno == EEXIST) return file;
  // The file has no layout yet, and gets the default one from a plain open.
  ::close(file);
  return ::open(path.c_str(), flags & ~O_EXCL, permissions);
}

// Asked like this, Lustre describes a composite layout by one of its parts.
Striping striping_of(int descriptor) {
  const auto record = std::make_unique<LayoutRecord>();
  if (::ioctl(descriptor, get_stripe, record.get()) < 0 ||
      (record->magic != layout_v1 && record->magic != layout_v3)) {
    return {};
  }
  return {record->factor <= most_stripes ? record->factor : 0, record->unit};
}

}  // namespace weft::io::lustre
