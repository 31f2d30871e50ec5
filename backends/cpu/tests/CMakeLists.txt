ki_add_conformance_test(conformance_cpu conformance.cpp LIBRARIES ki::cpu)
ki_own_code(conformance_cpu)

find_package(OpenMP REQUIRED COMPONENTS CXX)
ki_add_unit_test(cpu_tests SOURCES cpu_tests.cpp strip_tests.cpp LIBRARIES ki::cpu OpenMP::OpenMP_CXX)
