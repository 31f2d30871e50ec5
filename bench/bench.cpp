// The suite on one of the library's own backends, beside every peer that this build has.
#include <ki/bench.hpp>
#include <ki/default.hpp>

#include "peers/solvers.hpp"

#ifdef KI_DEFAULT_CPU
#include "peers/plain_cpu.hpp"
#define KI_PLATFORM_PEERS plain_cpu
#elif defined(KI_DEFAULT_CUDA)
#include "peers/cub.hpp"
#include "peers/raw_features.hpp"
#define KI_PLATFORM_PEERS raw_gpu, cub_peer, raw_features
#else
#include "peers/raw_features.hpp"
#define KI_PLATFORM_PEERS raw_gpu, raw_features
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
