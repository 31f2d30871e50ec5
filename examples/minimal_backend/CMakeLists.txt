# A project of its own, built against the installed package.
cmake_minimum_required(VERSION 4.4)
project(threads_backend LANGUAGES CXX)
enable_testing()

find_package(KernelInterface REQUIRED COMPONENTS conformance OPTIONAL_COMPONENTS bench)
ki_add_conformance_test(threads_conformance conformance.cpp)
if(TARGET ki::bench)
  ki_add_benchmark(threads_benchmark benchmark.cpp)
endif()
