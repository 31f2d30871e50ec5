# Device code alone, outside any program, for the tests and benchmarks that load or inspect it.

# KI_CODE_OBJECT_FLAGS make a code object for the architecture of this build.
if(CMAKE_CUDA_COMPILER_LOADED)
  set(KI_DEVICE_COMPILER ${CMAKE_CUDA_COMPILER} -x cu --extended-lambda --expt-relaxed-constexpr)
  list(GET CMAKE_CUDA_ARCHITECTURES 0 architecture)
  string(REGEX REPLACE "^([0-9]+).*" "sm_\\1" architecture ${architecture})
  set(KI_CODE_OBJECT_FLAGS -cubin -arch=${architecture})
else()
  set(KI_DEVICE_COMPILER ${CMAKE_CXX_COMPILER} -x hip --cuda-device-only -c)
  separate_arguments(KI_CODE_OBJECT_FLAGS NATIVE_COMMAND "${KI_HIP_FLAGS}")
endif()

# ki_compile_device_code(<output> <source> <flags>...) also adds <output> to the caller's device_files.
function(ki_compile_device_code output source)
  add_custom_command(OUTPUT ${output} DEPENDS ${source} DEPFILE ${output}.d
    COMMAND ${KI_DEVICE_COMPILER} -std=c++20 -O2 ${KI_INCLUDE_FLAGS} ${ARGN} -MD -MF ${output}.d ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${CMAKE_CURRENT_BINARY_DIR}/${output})
  set(device_files ${device_files} ${output} PARENT_SCOPE)
endfunction()
