// The conformance suite. One line tests a backend against every rule of the specification:
//
//   KI_CONFORMANCE_SUITE(my_backend, [] { return my::backend{}; });
#pragma once

#include <ki/conformance/atomic_rules.hpp>
#include <ki/conformance/device_rules.hpp>
#include <ki/conformance/graph_rules.hpp>
#include <ki/conformance/group_rules.hpp>
#include <ki/conformance/harness.hpp>
#include <ki/conformance/kernel_rules.hpp>
#include <ki/conformance/launch_rules.hpp>
#include <ki/conformance/memory_rules.hpp>
#include <ki/conformance/queue_rules.hpp>
#include <ki/conformance/range_rules.hpp>
#include <ki/conformance/sub_group_rules.hpp>
#include <type_traits>
#include <vector>

namespace ki::conformance {

/// Every rule, for the backends that `make` returns.
template <Backend B>
std::vector<rule> rules_for(std::function<B()> make) {
  rule_list<B> list{std::move(make)};
  add_device_rules(list);
  add_memory_rules(list);
  add_launch_rules(list);
  add_group_rules(list);
  add_sub_group_rules(list);
  add_atomic_rules(list);
  add_kernel_rules(list);
  add_range_rules(list);
  add_queue_rules(list);
  add_graph_rules(list);
  return std::move(list.rules);
}

/// If the backend has a static `available()` that says no, every rule is reported as skipped.
template <std::invocable Factory>
bool register_backend(const char* name, Factory make) {
  using B = std::invoke_result_t<Factory>;
  return register_suite(name, rules_for<B>(make), [] { return is_available<B>(); });
}

}  // namespace ki::conformance

#undef KI_RULE
#undef KI_OPTIONAL_RULE

/// At namespace scope: `name` is an identifier, and the factory returns a new handle on each call.
#define KI_CONFORMANCE_SUITE(name, ...) \
  [[maybe_unused]] static const bool ki_conformance_##name = ::ki::conformance::register_backend(#name, __VA_ARGS__)
