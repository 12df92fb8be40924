// QR, eigendecomposition and SVD of matrices that fit in shared memory, by LAPACK's algorithms:
// Householder reflections, and then implicit QR sweeps. An SVD has M >= N.
//
// A team's memory is the matrix, which becomes q or u; then vh; then five vectors and two scalars.
// compile-check: 90-90 REAL=f32 TASK=6 M=40 N=36 LANES=32 THREADS=32 ORDERS=2058 TEAM_SIZE=1696
// compile-check: 50-999 REAL=f64 TASK=7 M=8 N=8 LANES=4 THREADS=128 ORDERS=2058 TEAM_SIZE=116
// compile-check: 50-999 REAL=f32 TASK=8 M=5 N=3 LANES=1 THREADS=128 ORDERS=10250 TEAM_SIZE=41
#include "solve/sweep.cuh"

constexpr bool HAS_LEFT = order_of(GN_SOLVE_LEFT) != GN_ABSENT;
constexpr bool HAS_RIGHT = order_of(GN_SOLVE_RIGHT) != GN_ABSENT;
constexpr int PITCH = N | 1;
constexpr int VECTORS = (M + (HAS_RIGHT ? N : 0)) * PITCH;
constexpr int SIZE = team_size(VECTORS + 5 * K + 2);

struct workspace {
    view<M, N, PITCH, 1> a;
    view<M, K, PITCH, 1> left;
    view<N, N, 1, PITCH> right; // v, so that vh is row-major
    real *d, *e, *left_gains, *right_gains, *scratch;
    real &up;   // undoes the scaling, or is NaN after a failure
    real &keep; // 1, or NaN after a failure

    DEVICE explicit workspace(int team)
        : a{team_memory<SIZE>(team)}, left{a.base}, right{a.base + M * PITCH}, d(a.base + VECTORS),
          e(d + K), left_gains(e + K), right_gains(e + 2 * K), scratch(e + 3 * K), up(d[5 * K]),
          keep(d[5 * K + 1])
    {
    }

    // The index in d of the k-th value in order.
    DEVICE int &sorted(int k) const
    {
        return reinterpret_cast<int &>(scratch[k]);
    }

    template <class Visit> DEVICE void each_entry(Visit visit) const
    {
#pragma unroll 1
        for (int j = member(); j < N; j += LANES)
#pragma unroll 4
            for (int i = TASK == GN_TASK_EIGH ? j : 0; i < M; i++)
                visit(i, j);
    }

    // Scales the largest entry to about 1. A matrix that is not finite, or not there, becomes 0.
    DEVICE int normalise(bool present) const
    {
        uint32_t largest = 0;
        each_entry([&](int i, int j) { largest = max(largest, exponent_key(a(i, j))); });
        largest = lanes_max<LANES>(largest);
        bool usable = present && largest < INFINITE_KEY;
        scaling factors(largest);
        each_entry([&](int i, int j) {
            real value = usable ? a(i, j) * factors.down : 0;
            a(i, j) = value;
            if (TASK == GN_TASK_EIGH)
                a(j, i) = value;
        });
        up = factors.up;
        keep = 1;
        __syncwarp();
        return usable ? GN_FINE : GN_NOT_FINITE;
    }

    DEVICE void conclude(const warp_share &share, int status) const
    {
        if (status != GN_FINE)
            up = keep = not_a_number();
        share.report(status);
    }

    // Values ascend, or their magnitudes descend.
    DEVICE void sort() const
    {
        auto key = [&](int i) { return TASK == GN_TASK_EIGH ? d[i] : -fabs(d[i]); };
#pragma unroll 1
        for (int i = member(); i < K; i += LANES)
            sorted(i) = i;
        __syncwarp();
#pragma unroll 1
        for (int i = member(); i < K; i += LANES) {
            int rank = 0;
#pragma unroll 4
            for (int j = 0; j < K; j++)
                rank += key(j) < key(i) || (key(j) == key(i) && j < i);
            sorted(rank) = i;
        }
        __syncwarp();
    }
};

DEVICE void qr(const warp_share &share, const workspace &own, int status)
{
#pragma unroll 1
    for (int k = 0; k < K; k++)
        own.d[k] = clear_column(own.a, k, k, own.left_gains);
    own.conclude(share, status);
    share.store<real, GN_SOLVE_RESULT, K, N>([](int team, int i, int j) {
        workspace its(team);
        return its.up * (i < j ? its.a(i, j) : i == j ? its.d[i] : 0);
    });
    if constexpr (HAS_LEFT)
        accumulate<0>(own.left, own.a, own.left_gains);
    share.store<real, GN_SOLVE_LEFT, M, K>(
        [](int team, int i, int j) { return workspace(team).a(i, j) * workspace(team).keep; });
}

DEVICE void eigh(const warp_share &share, const workspace &own, int status)
{
#pragma unroll 1
    for (int k = 0; k < K; k++) {
        own.d[k] = own.a(k, k);
        own.e[k] = k + 1 < K ? clear_symmetric(own.a, k, own.left_gains, own.scratch) : 0;
    }
    __syncwarp();
    if constexpr (HAS_LEFT)
        accumulate<1>(own.left, own.a, own.left_gains);
    bool converged = band{own.d, own.e}.diagonalise_symmetric<HAS_LEFT>(own.left);
    own.sort();
    own.conclude(share, converged ? status : GN_NOT_CONVERGED);
    share.store<real, GN_SOLVE_RESULT, 1, K>([](int team, int, int k) {
        workspace its(team);
        return its.d[its.sorted(k)] * its.up;
    });
    share.store<real, GN_SOLVE_LEFT, M, K>([](int team, int i, int k) {
        workspace its(team);
        return its.left(i, its.sorted(k)) * its.keep;
    });
}

DEVICE void svd(const warp_share &share, const workspace &own, int status)
{
#pragma unroll 1
    for (int k = 0; k < K; k++) {
        own.d[k] = clear_column(own.a, k, k, own.left_gains);
        own.e[k] = k + 1 < K ? clear_column(own.a.transposed(), k + 1, k, own.right_gains) : 0;
    }
    __syncwarp();
    if constexpr (HAS_RIGHT)
        accumulate<1>(own.right, own.a.transposed(), own.right_gains);
    if constexpr (HAS_LEFT)
        accumulate<0>(own.left, own.a, own.left_gains);
    bool converged =
        band{own.d, own.e}.diagonalise_bidiagonal<HAS_LEFT, HAS_RIGHT>(own.left, own.right);
    own.sort();
    own.conclude(share, converged ? status : GN_NOT_CONVERGED);
    __syncwarp();

    // e becomes the factor of each column of u, which takes the value's sign.
    real negligible = fabs(own.d[own.sorted(0)]) * real(share.system.cutoff);
#pragma unroll 1
    for (int k = member(); k < K; k += LANES) {
        real value = own.d[k];
        real inverse = fabs(value) > negligible ? 1 / (value * own.up) : 0;
        own.e[k] = own.keep * (share.system.divides ? inverse : copysign(real(1), value));
    }
    share.store<real, GN_SOLVE_RESULT, 1, K>([](int team, int, int k) {
        workspace its(team);
        return fabs(its.d[its.sorted(k)]) * its.up;
    });
    share.store<real, GN_SOLVE_LEFT, M, K>([](int team, int i, int k) {
        workspace its(team);
        return its.left(i, its.sorted(k)) * its.e[its.sorted(k)];
    });
    share.store<real, GN_SOLVE_RIGHT, K, N>([](int team, int k, int j) {
        workspace its(team);
        return its.right(j, its.sorted(k)) * its.keep;
    });
}

extern "C" __global__ void __launch_bounds__(THREADS) compact(GRID_CONSTANT gn_system system)
{
    warp_share share(system, warp_share::this_warp());
    follow_previous_kernel();
    if (share.count == 0)
        return;
    share.load<TASK == GN_TASK_EIGH ? GN_LOWER : GN_WHOLE>(
        [](int team, int i, int j) -> real & { return workspace(team).a(i, j); });
    workspace own(own_team());
    int status = own.normalise(own_team() < share.count);
    if constexpr (TASK == GN_TASK_QR)
        qr(share, own, status);
    else if constexpr (TASK == GN_TASK_EIGH)
        eigh(share, own, status);
    else
        svd(share, own, status);
}
