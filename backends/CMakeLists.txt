ki_add_part(gpu core gpu)
target_link_libraries(ki_gpu INTERFACE ki::interface)

ki_add_part(cuda core cuda)
target_link_libraries(ki_cuda INTERFACE ki::gpu)

ki_add_part(hip core hip)
target_compile_definitions(ki_hip INTERFACE $<$<COMPILE_LANGUAGE:CUDA>:__HIP_PLATFORM_NVIDIA__>)
# On NVIDIA's platform, HIP's module calls are those of the driver library.
target_link_libraries(ki_hip INTERFACE ki::gpu $<$<OR:$<LINK_LANG_AND_ID:CUDA,NVIDIA>,$<LINK_LANG_AND_ID:HIP,NVIDIA>>:cuda>)

ki_add_part(default core default)
target_link_libraries(ki_default INTERFACE ki::interface)

if(KI_BUILD_CPU)
  find_package(OpenMP REQUIRED COMPONENTS CXX)
  find_package(Boost REQUIRED CONFIG COMPONENTS context)
  ki_add_part(cpu cpu cpu cpu/src/backend.cpp cpu/src/group_runner.cpp cpu/src/threads.cpp)
  target_link_libraries(ki_cpu PUBLIC ki::interface Boost::context PRIVATE OpenMP::OpenMP_CXX)

  ki_add_part(emulator cpu emulator emulator/src/backend.cpp emulator/src/execution.cpp)
  target_link_libraries(ki_emulator PUBLIC ki::cpu)
endif()
