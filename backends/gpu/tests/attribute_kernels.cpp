// Kernels whose compiled code check_attributes.sh reads back.
#include <ki/default.hpp>

using item = ki::item_t<ki::default_backend>;

struct store_ids {
  KI_FUNCTION void operator()(item it, ki::view<long> out) const { out[it.global_id().x] = it.global_id().y; }
};
struct no_attributes : store_ids {};
struct requires_16_by_16 : store_ids {
  static constexpr ki::attributes attributes{.required_work_group_size = {16, 16}};
};
struct requires_1024 : store_ids {
  static constexpr ki::attributes attributes{.required_work_group_size = {1024}};
};
struct at_most_512 : store_ids {};
struct few_groups : store_ids {
  static constexpr ki::attributes attributes{.max_num_groups = {1000, 70}};
};

void launch_all(const ki::default_backend& be, ki::view<long> out) {
  ki::launch(be, {}, no_attributes{}, out);
  ki::launch(be, {}, requires_16_by_16{}, out);
  ki::launch(be, {}, requires_1024{}, out);
  ki::launch(be, {}, ki::with<ki::attributes{.max_work_group_size = 512}>(at_most_512{}), out);
  ki::launch(be, {}, few_groups{}, out);
}
