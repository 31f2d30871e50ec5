// The faults, each with the rule that it breaks.
#pragma once

#include <cstdint>
#include <functional>
#include <type_traits>

// clang-format off
#define KI_FAULTS(X) \
  X(no_multiprocessors, D1) X(sub_group_size_not_a_power_of_two, D1) \
  X(group_size_overstated, D2) X(z_extent_overstated, D2) X(kernel_limit_overstated, D2) X(launch_error_swallowed, D2) \
  X(local_memory_overstated, D3) X(arguments_cut_at_2_kib, D4) X(argument_limit_overstated, D4) \
  X(kernel_queries_ignore_local_memory, D5) X(kernel_limit_counted_in_waves, D6) \
  X(occupancy_always_one, D7) X(occupancy_ignores_local_memory, D7) X(occupancy_always_zero, D8) \
  X(copy_rounds_down_to_words, M1) X(copy_rounds_up_to_words, M1) X(copy_size_in_16_bits, M1) \
  X(allocation_misaligned, M2) X(allocations_overlap, M2) X(rows_rounded_up_to_vectors, M3) \
  X(device_copies_jump_the_queue, M4) X(out_of_memory_swallowed, M6) \
  X(free_ignores_queued_work, M7) X(copy_jumps_the_queue, M8) X(pageable_taken_for_device, M10) \
  X(shared_memory_not_zero_copy, M11) X(pinning_makes_a_copy, M12) \
  X(last_group_dropped, L1) X(first_group_runs_twice, L1) X(group_ids_start_at_one, L1) X(group_axes_swapped, L1) \
  X(z_groups_dropped, L1) X(local_axes_swapped, L2) X(local_z_always_zero, L2) X(local_size_flattened, L2) \
  X(group_rounded_up_to_sub_groups, L3) X(group_ids_in_16_bits, L5) X(grid_limit_overstated, L5) \
  X(arguments_by_reference, L7) X(local_y_not_wrapped, L9) X(work_items_counted_in_32_bits, L10) \
  X(empty_barrier, G1) X(barrier_within_one_wave, G2) X(only_first_barrier_waits, G2) X(barrier_only_in_one_dimension, G3) \
  X(local_memory_shared_between_groups, G4) X(local_memory_misaligned, G5) X(barrier_only_in_first_group, G6) \
  X(no_barrier_in_groups_of_one_wave, G7) \
  X(wave_width_hard_coded, S1) X(shuffle_lane_in_5_bits, S2) X(shuffle_moves_16_bits, S2) \
  X(ballot_in_32_bits, S3) X(ballot_counts_absent_lanes, S3) X(shuffle_assumes_full_wave, S4) \
  X(empty_sub_group_barrier, S5) X(sub_group_barrier_is_group_wide, S5) \
  X(atomics_scoped_to_the_group, A1) X(local_atomics_not_atomic, A1) X(atomic_add_in_32_bits, A1) \
  X(unsigned_compared_as_signed, A1) X(updates_return_the_new_value, A1) \
  X(compare_exchange_keeps_expected, A1) X(compare_exchange_compares_32_bits, A1) \
  X(float_atomics_scoped_to_the_group, A2) X(doubles_added_as_floats, A2) X(floats_compared_as_integers, A2) \
  X(atomic_minimum_drops_nan, A2) X(compare_exchange_compares_floats, A2) \
  X(updates_never_release, A3) X(updates_never_acquire, A3) X(fence_only_stops_the_compiler, A3) \
  X(atomic_store_only_volatile, A3) X(atomic_load_only_volatile, A3) X(compare_exchange_always_relaxed, A3) \
  X(required_size_taken_for_256, K1) X(size_bound_rounded_down, K2) X(group_bound_taken_for_items, K3) \
  X(printing_discarded, K4) X(printed_integers_in_32_bits, K4) \
  X(double_math_in_float, K5) X(round_ties_to_even, K5) X(fmin_is_a_comparison, K5) X(fma_not_fused, K5) \
  X(remainder_is_fmod, K5) \
  X(kernel_error_swallowed, K6) X(assertion_text_lost, K6) X(divergent_barrier_ignored, K7) \
  X(load_now_is_a_barrier, K8) \
  X(for_each_includes_the_end, R1) X(for_each_ignores_offsets, R2) X(for_each_drops_the_tail, R3) \
  X(for_each_counts_in_32_bits, R5) X(reduce_applies_init_twice, R6) X(reduce_starts_from_zero, R6) \
  X(reduce_order_varies, R7) X(reduce_skips_empty_ranges, R8) X(wide_stores_tear, R9) \
  X(reductions_share_one_result, R10) \
  X(kernels_jump_the_queue, Q1) X(wait_returns_early, Q2) X(other_threads_launches_lost, Q3) X(queue_ignores_events, Q4) \
  X(event_wait_returns_early, Q5) X(event_time_in_milliseconds, Q5) X(free_waits_for_one_queue, Q6) \
  X(full_queue_drops_work, Q7) \
  X(capture_runs_the_work, C1) X(graph_runs_only_once, C1) X(graph_drops_copies, C2) X(update_ignored, C3) \
  X(all_queues_compare_equal, C5) X(no_barrier_between_stages, C6) X(steps_count_from_one, C7) \
  X(native_grid_axes_swapped, N1) X(native_group_flattened, N1) X(native_launch_skips_capture, N1) \
  X(launch_bounds_ignored, N2) X(native_grid_clipped, N2) X(native_integers_narrowed, N2) \
  X(dynamic_local_memory_dropped, N3) X(large_local_memory_not_enabled, N3) \
  X(missing_symbol_taken_for_a_bad_file, N4) X(architecture_not_checked, N4)
// clang-format on

namespace faulty {

/// The rules that no fault names, since a backend has no part of its own in them.
inline constexpr const char* rules_without_faults[] = {
    "M5", "L6", "C4",  // The library refuses before it calls the backend.
    "M9", "L4",        // Nothing empty reaches the backend.
    "L8",              // It gets the arguments as one block, which D4 and L7 cover.
    "R4",              // The library decides what may alias, and only an optimiser acts on that.
};

enum class fault : std::uint8_t {
  none,
#define KI_NAME(name, rule) name,
  KI_FAULTS(KI_NAME)
#undef KI_NAME
};

/// Each fault is tried in a process of its own, which sets this once.
inline fault active = fault::none;

/// For faults in functions that the host calls too.
inline thread_local bool in_kernel = false;
/// The running work-item's barrier, until it has passed one.
inline thread_local std::function<void()> first_barrier;

inline bool is(fault which) { return active == which; }

template <class T>
T through_32_bits(T value) {
  if constexpr (std::is_integral_v<T>) return static_cast<T>(static_cast<std::int32_t>(value));
  return value;
}

}  // namespace faulty
