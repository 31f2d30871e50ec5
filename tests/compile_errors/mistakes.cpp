// Each mistake must fail to compile, with the text after "expects" in the first error.
// With none defined, this file compiles.
#include <ki/default.hpp>
#include <vector>

using backend = ki::default_backend;

#ifdef BACKEND_LACKS_COPY  // expects the backend lacks copy: add void copy(
struct incomplete {
  using raw_item = backend::raw_item;
  const ki::device_info& device() const;
  template <class Entry>
  void dispatch(const ki::grid&, const Entry&) const;
  std::shared_ptr<void> allocate(std::size_t) const;
  void synchronize() const;
};
static_assert(!ki::KernelInterface<incomplete>);
void use(const incomplete& be) { ki::synchronize(be); }
#endif

void mistakes(const backend& be) {
  auto x = ki::zeros<float>(be, 10);
  ki::for_each(be, 10, KI_LAMBDA(ki::point<1> i, ki::view<float> v) { v[i] = 1; }, x);
#ifdef WRONG_ARGUMENTS  // expects the kernel cannot take these arguments. It needs a const operator()
  ki::launch(be, {}, KI_LAMBDA(ki::item_t<backend>, ki::view<double>){}, x);
#endif
#ifdef VECTOR_ARGUMENT  // expects put a container's data in a ki::buffer
  std::vector<float> host(10);
  ki::for_each(be, 10, KI_LAMBDA(ki::point<1>, const std::vector<float>&){}, host);
#endif
#ifdef CAPTURED_BUFFER  // expects capture_a_view_or_pass_the_buffer_as_an_argument
  ki::for_each(be, 10, KI_LAMBDA(ki::point<1>) { static_cast<void>(x); });
#endif
#ifdef WRONG_RANK  // expects the kernel cannot take a point of this range's rank
  ki::for_each(be, ki::range{2, 5}, KI_LAMBDA(ki::point<1>, ki::view<float>){}, x);
#endif
#ifdef FOUR_DIMENSIONS  // expects at most three dimensions; ki::for_each takes up to six
  ki::launch(be, {.ndrange = {2, 2, 2, 2}}, KI_LAMBDA(ki::item_t<backend>){});
#endif
#ifdef NARROW_INITIAL_VALUE  // expects would narrow the kernel's result: give it that type
  ki::reduce(be, 10, 0, ki::plus{}, KI_LAMBDA(ki::point<1> i, ki::view<float> v) { return v[i]; }, x);
#endif
}
