// Counts this thread's calls of operator new. Link counting_new.cpp.
#pragma once

long heap_allocations();
