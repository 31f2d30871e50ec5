find_package(rapidcheck REQUIRED)
ki_add_unit_test(interface_tests SOURCES planner_properties.cpp view_tests.cpp LIBRARIES ki::interface rapidcheck)
