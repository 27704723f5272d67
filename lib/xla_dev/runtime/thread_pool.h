#pragma once

// Programs may include the pool by this name too.
#include "xla_dev/base/thread_pool.h"
