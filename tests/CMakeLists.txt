# Tests that span several parts.

# Compiles the code of a page, and runs it.
macro(test_page name page backend)
  add_custom_command(OUTPUT ${name}_${backend}.cpp DEPENDS ${PROJECT_SOURCE_DIR}/${page} extract_code.cmake
    COMMAND ${CMAKE_COMMAND} -DPAGE=${PROJECT_SOURCE_DIR}/${page} -DOUTPUT=${name}_${backend}.cpp -P ${CMAKE_CURRENT_SOURCE_DIR}/extract_code.cmake)
  add_custom_target(${name}_${backend}_source DEPENDS ${name}_${backend}.cpp)
  add_executable(${name}_${backend})
  ki_add_kernels(${name}_${backend} BACKEND ${backend} ${CMAKE_CURRENT_BINARY_DIR}/${name}_${backend}.cpp)
  add_dependencies(${name}_${backend} ${name}_${backend}_source)
  add_test(NAME docs.${name}_${backend} COMMAND ${name}_${backend})
  set_tests_properties(docs.${name}_${backend} PROPERTIES SKIP_RETURN_CODE 77)
endmacro()

set(check_errors bash ${CMAKE_CURRENT_SOURCE_DIR}/compile_errors/check.sh)

if(KI_GPU_BACKENDS)
  list(GET KI_GPU_BACKENDS 0 backend)
  test_page(guide docs/guide.md ${backend})
  test_page(gpu docs/gpu.md ${backend})
  if(CMAKE_CUDA_COMPILER_LOADED)
    add_test(NAME compile_errors_nvcc COMMAND ${check_errors} ${CMAKE_CUDA_COMPILER} -std=c++20 -x cu --extended-lambda
      --expt-relaxed-constexpr ${KI_INCLUDE_FLAGS} -arch=sm_75 -ptx -o mistakes.ptx)
  endif()
endif()
if(KI_HOST_TESTS OR (KI_BUILD_CPU AND NOT CMAKE_CUDA_COMPILER_LOADED))
  add_test(NAME compile_errors COMMAND ${check_errors} ${CMAKE_CXX_COMPILER} -std=c++20 -fsyntax-only ${KI_INCLUDE_FLAGS})
endif()
if(NOT KI_HOST_TESTS)
  return()
endif()

test_page(readme README.md cpu)
test_page(guide docs/guide.md emulator)
test_page(emulator docs/emulator.md emulator)

ki_add_unit_test(host_thread_tests SOURCES host_thread_tests.cpp LIBRARIES fake_runtime ki::conformance_rules)
target_compile_options(host_thread_tests PRIVATE -Og)

# Debian ships Kokkos inside Trilinos, with no CMake package of its own.
find_path(KI_KOKKOS_HEADERS Kokkos_Core.hpp PATH_SUFFIXES trilinos)
find_library(KI_KOKKOS_LIBRARY trilinos_kokkoscore)
if(KI_KOKKOS_HEADERS AND KI_KOKKOS_LIBRARY)
  ki_add_unit_test(kokkos_comparisons SOURCES with_kokkos.cpp LIBRARIES ki::cpu ${KI_KOKKOS_LIBRARY})
  target_include_directories(kokkos_comparisons SYSTEM PRIVATE ${KI_KOKKOS_HEADERS})
  target_compile_options(kokkos_comparisons PRIVATE -Og)
endif()
