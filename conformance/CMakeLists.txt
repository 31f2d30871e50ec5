find_package(GTest REQUIRED)

# The rules alone, for a program with a main of its own.
ki_add_part(conformance_rules conformance . src/harness.cpp src/output.cpp)
target_link_libraries(ki_conformance_rules PUBLIC ki::interface)

ki_add_part(conformance conformance . src/main.cpp src/report.cpp)
target_link_libraries(ki_conformance PUBLIC ki::conformance_rules PRIVATE GTest::gtest)
