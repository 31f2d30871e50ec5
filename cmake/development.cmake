# What only this project's own targets use.

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CUDA_STANDARD 20)  # The newest that nvcc has, which is why the headers keep to it.
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

# For the tests that call a compiler themselves.
set(KI_INCLUDE_FLAGS interface backends/cpu backends/gpu backends/hip backends/cuda backends/default)
list(TRANSFORM KI_INCLUDE_FLAGS REPLACE ".+" "-I${PROJECT_SOURCE_DIR}/\\0/include")

foreach(backend IN LISTS KI_GPU_BACKENDS)
  ki_enable_backend(${backend})
endforeach()
set(KI_OWN_BACKENDS ${KI_GPU_BACKENDS})
if(KI_HOST_TESTS)
  list(PREPEND KI_OWN_BACKENDS cpu)
endif()

# HIP's NVIDIA platform links the driver. With none installed, its stub lets tests start, and skip.
if(hip IN_LIST KI_GPU_BACKENDS AND KI_HIP_PLATFORM STREQUAL "nvidia")
  find_library(KI_NVIDIA_DRIVER libcuda.so.1 PATHS ENV LD_LIBRARY_PATH)
  if(NOT KI_NVIDIA_DRIVER)
    find_library(KI_HIP_RUNTIME cuda HINTS ${CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES} REQUIRED)
    set(CMAKE_BUILD_RPATH ${PROJECT_BINARY_DIR}/driver_stub)
    file(MAKE_DIRECTORY ${CMAKE_BUILD_RPATH})
    file(CREATE_LINK ${KI_HIP_RUNTIME} ${CMAKE_BUILD_RPATH}/libcuda.so.1 SYMBOLIC)
  endif()
endif()

function(ki_own_code target)
  # For nvcc, CMake's COMPILE_WARNING_AS_ERROR does not reach the host compiler.
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-Wall -Wextra -Wpedantic>
    $<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Wall,-Wextra $<$<BOOL:$<TARGET_PROPERTY:COMPILE_WARNING_AS_ERROR>>:-Xcompiler=-Werror>>)
endfunction()

# ki_add_unit_test(<target> [BACKEND <name>] SOURCES ... [LIBRARIES ...])
function(ki_add_unit_test target)
  cmake_parse_arguments(arg "" "BACKEND" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${target})
  if(arg_BACKEND)
    ki_add_kernels(${target} BACKEND ${arg_BACKEND} ${arg_SOURCES})
  else()
    target_sources(${target} PRIVATE ${arg_SOURCES})
  endif()
  target_link_libraries(${target} PRIVATE GTest::gtest_main ${arg_LIBRARIES})
  ki_own_code(${target})
  gtest_discover_tests(${target} TEST_PREFIX ${target}. DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_TYPES PROPERTIES TIMEOUT 300)
endfunction()
