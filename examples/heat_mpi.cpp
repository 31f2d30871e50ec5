// The heat solver over MPI: each rank has a slab of the cube and a device. One queue computes the
// inside of the slab while a second exchanges its faces. Start it with mpirun.
#include <mpi.h>

#include <cstdio>
#include <exception>
#include <utility>
#include <vector>

#include "example_main.hpp"
#include "solvers/heat.hpp"

namespace {

using backend = ki::default_backend;
constexpr int n = 47;
constexpr int steps = 60;

class slab {
 public:
  slab(const backend& be, int rank, int ranks)
      : compute_(be),
        exchange_(ki::new_queue(be, ki::priority::high)),
        rank_(rank),
        ranks_(ranks),
        inner_{n, n, ki::interval{n * rank / ranks, n * (rank + 1) / ranks}},
        u_(heat::initial_field(be, inner_, n)),
        next_(ki::zeros<double>(be, u_.range())) {}

  void step() {
    ki::wait_for(exchange_, ki::record_event(compute_));
    ki::for_each(compute_, inner_.with(2, {inner_.lower()[2] + 1, inner_.upper()[2] - 1}), heat::diffuse{}, next_, u_);
    for (const int side : {ki::side::lower, ki::side::upper}) send_face(side);
    for (const int side : {ki::side::lower, ki::side::upper})
      ki::for_each(exchange_, inner_.face(2, side), heat::diffuse{}, next_, u_);
    ki::wait_for(compute_, ki::record_event(exchange_));
    std::swap(u_, next_);
  }

  /// Whether this slab has the very same values as that part of the whole field.
  bool matches(const ki::buffer<double, 3>& whole) const {
    return ki::to_host(compute_, u_.subview(inner_)) == ki::to_host(compute_, whole.subview(inner_));
  }

 private:
  int neighbour(int side) const { return rank_ + side >= 0 && rank_ + side < ranks_ ? rank_ + side : MPI_PROC_NULL; }

  /// Sends the face on one side, and receives the halo on the other. Through the host, so any MPI will do.
  void send_face(int side) {
    std::vector<double> face = ki::to_host(exchange_, u_.subview(u_.range().grow(-1).face(2, side)));
    MPI_Sendrecv_replace(face.data(), n * n, MPI_DOUBLE, neighbour(side), 0, neighbour(-side), 0, MPI_COMM_WORLD,
                         MPI_STATUS_IGNORE);
    const std::int64_t halo = u_.range().face(2, -side).lower()[2];
    if (neighbour(-side) != MPI_PROC_NULL) ki::copy(exchange_, u_.subview(inner_.with(2, {halo, halo + 1})), face);
  }

  backend compute_;
  backend exchange_;
  int rank_;
  int ranks_;
  ki::range<3> inner_;
  ki::buffer<double, 3> u_;
  ki::buffer<double, 3> next_;
};

int rank_on_this_machine() {
  MPI_Comm machine = MPI_COMM_NULL;
  int rank = 0;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
  MPI_Comm_rank(machine, &rank);
  MPI_Comm_free(&machine);
  return rank;
}

int solve() {
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (ranks > n / 2) throw std::invalid_argument("each rank needs two layers of the cube; use fewer ranks");
  const backend be(rank_on_this_machine() % backend::device_count());
  slab own(be, rank, ranks);
  for (int step = 0; step < steps; ++step) own.step();

  // Every rank checks its slab against the whole cube solved on its own device.
  auto whole = heat::initial_field(be, {n, n, n}, n);
  auto scratch = ki::zeros<double>(be, whole.range());
  heat::advance(be, whole.view(), scratch.view(), steps);
  int is_right = own.matches(whole) && heat::error(be, whole.view(), n, steps) < heat::tolerance(n, steps) ? 1 : 0;
  MPI_Allreduce(MPI_IN_PLACE, &is_right, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
  if (rank == 0)
    std::printf("%d ranks on %s: %s\n", ranks, be.device().name.c_str(),
                is_right == 1 ? "the field of one rank, bit for bit" : "A WRONG FIELD");
  return is_right == 1 ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int status = no_device;
  try {
    if (backend::available()) status = solve();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  MPI_Finalize();
  return status;
}
