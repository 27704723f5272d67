#include <cstdlib>
#include <exception>
#include <mutex>
#include <new>
#include <system_error>
#include <utility>

#include "system/stop_signal.h"

namespace xla_dev {
namespace {

std::function<void(const std::string&)>& Reporter() {
  static std::function<void(const std::string&)> reporter;
  return reporter;
}

std::string DescribeException(const std::exception_ptr& exception) {
  try {
    std::rethrow_exception(exception);
  } catch (const std::bad_alloc&) {
    return "there is no memory left; see ulimit -v and the container's limit";
  } catch (const std::system_error& error) {
    if (error.code() != std::errc::resource_unavailable_try_again) return error.what();
    return "cannot start a thread; see ulimit -u, ulimit -v and the container's limit on processes";
  } catch (const std::exception& error) {
    return error.what();
  }
}

}  // namespace

void OnUncaughtException(std::function<void(const std::string&)> report) {
  Reporter() = std::move(report);
  std::set_terminate([] {
    static std::recursive_mutex first_only;
    const std::scoped_lock lock(first_only);
    if (const std::exception_ptr exception = std::current_exception())
      Reporter()(DescribeException(exception));
    std::abort();
  });
}

}  // namespace xla_dev
