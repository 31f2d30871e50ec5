// The suite on one of the library's own backends, beside every peer that this build has.
#include <ki/bench.hpp>
#include <ki/default.hpp>

#include "peers/solvers.hpp"

#ifdef KI_DEFAULT_CPU
#include "peers/plain_cpu.hpp"
#define KI_PLATFORM_PEERS plain_cpu
#else
#include "peers/raw_host_calls.hpp"
#include "peers/raw_language.hpp"
#include "peers/raw_work_groups.hpp"
#define KI_RAW_PEERS raw_gpu, raw_work_groups, raw_language, raw_host_calls
#ifdef KI_DEFAULT_CUDA
#include "peers/cub.hpp"
#define KI_PLATFORM_PEERS KI_RAW_PEERS, cub_peer
#else
#define KI_PLATFORM_PEERS KI_RAW_PEERS
#endif
#endif

namespace ki::bench {
namespace {

#ifdef KI_BENCH_KOKKOS
using kokkos_if_installed = kokkos_peer;
#else
struct kokkos_if_installed {};
#endif

[[maybe_unused]] const bool registered =
    register_backend<KI_PLATFORM_PEERS, kokkos_if_installed, solvers>("default", [] { return default_backend{}; });

}  // namespace
}  // namespace ki::bench
