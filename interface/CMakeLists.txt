ki_add_part(interface core .)
target_compile_features(ki_interface INTERFACE cxx_std_20)
# Any file that nvcc compiles needs these, whichever backend it uses.
target_compile_options(ki_interface INTERFACE
  $<$<OR:$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>,$<COMPILE_LANG_AND_ID:HIP,NVIDIA>>:--extended-lambda --expt-relaxed-constexpr>)
