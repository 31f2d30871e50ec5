#include <ki/conformance.hpp>
#include <ki/default.hpp>

#ifdef KI_DEFAULT_HIP
KI_CONFORMANCE_SUITE(hip, [] { return ki::default_backend{}; });
#else
KI_CONFORMANCE_SUITE(cuda, [] { return ki::default_backend{}; });
#endif
