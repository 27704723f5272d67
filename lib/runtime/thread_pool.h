#pragma once

// Programs may include the pool by this name too.
#include "base/thread_pool.h"
