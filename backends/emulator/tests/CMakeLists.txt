ki_add_conformance_test(conformance_emulator conformance.cpp LIBRARIES ki::emulator)
ki_own_code(conformance_emulator)

ki_add_unit_test(emulator_tests SOURCES emulator_tests.cpp LIBRARIES ki::emulator GTest::gmock)
foreach(target IN ITEMS conformance_emulator emulator_tests)
  target_compile_options(${target} PRIVATE -Og)
endforeach()
