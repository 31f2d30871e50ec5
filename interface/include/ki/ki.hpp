// The whole interface. Include a backend's header beside it.
#pragma once

#include <ki/atomic.hpp>
#include <ki/buffer.hpp>
#include <ki/concepts.hpp>
#include <ki/copy.hpp>
#include <ki/for_each.hpp>
#include <ki/graph.hpp>
#include <ki/group.hpp>
#include <ki/kernel.hpp>
#include <ki/launch.hpp>
#include <ki/local.hpp>
#include <ki/mdspan.hpp>
#include <ki/operations.hpp>
#include <ki/print.hpp>
#include <ki/queue.hpp>
#include <ki/range.hpp>
#include <ki/reduce.hpp>
#include <ki/repeat.hpp>
#include <ki/scan.hpp>
#include <ki/sub_group.hpp>
#include <ki/view.hpp>
#include <ki/work_item.hpp>
