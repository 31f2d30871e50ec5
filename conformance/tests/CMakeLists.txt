add_executable(broken_backends broken_backends.cpp faulty_backend.cpp faulty_math.cpp memory_model.cpp)
target_link_libraries(broken_backends PRIVATE ki::conformance_rules ki::emulator)
target_compile_definitions(broken_backends PRIVATE KI_COMPILER_HEADER="${CMAKE_CURRENT_SOURCE_DIR}/faulty_compiler.hpp")
target_compile_options(broken_backends PRIVATE -Og)
foreach(function IN ITEMS pow round fmin fma remainder)
  target_compile_options(broken_backends PRIVATE -fno-builtin-${function})
  target_link_options(broken_backends PRIVATE LINKER:--wrap=${function})
endforeach()

# The devices' own tests of rules N, with the code objects that they load.
target_sources(broken_backends PRIVATE native/faulty_gpu.cpp ${PROJECT_SOURCE_DIR}/backends/gpu/tests/native_kernel_tests.cpp)
target_include_directories(broken_backends PRIVATE native)
target_link_libraries(broken_backends PRIVATE fake_runtime GTest::gtest)
file(CONFIGURE OUTPUT loaded.cubin CONTENT fake)
file(CONFIGURE OUTPUT loaded.ptx CONTENT fake)
file(CONFIGURE OUTPUT foreign.bin CONTENT foreign)

ki_own_code(broken_backends)
add_test(NAME broken_backends COMMAND broken_backends)

add_executable(runner_fixture runner_fixture.cpp)
target_link_libraries(runner_fixture PRIVATE ki::conformance)
ki_own_code(runner_fixture)
add_test(NAME conformance_runner COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/check_runner.sh $<TARGET_FILE:runner_fixture>)

add_test(NAME specification
  COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/check_specification.sh ${PROJECT_SOURCE_DIR} $<TARGET_FILE:conformance_cpu>)
