// Householder QR of small matrices, in registers.
//
// Lane l of a team holds columns l, l + LANES, ..., each scaled by a power of two, so that norms
// and inner products need no other lane. q is built from the reflectors left in shared memory.
// compile-check: 50-999 REAL=f32 M=5 N=3 LANES=2 THREADS=128 ORDERS=2058 TEAM_SIZE=18
#include "solve/team.cuh"

constexpr int PITCH = N | 1;
constexpr int SIZE = team_size(M * PITCH + 1);

DEVICE real &entry(int team, int row, int column)
{
    return team_memory<SIZE>(team)[row * PITCH + column];
}

// What r has below its diagonal: 0, or NaN after a failure.
DEVICE real &filler(int team)
{
    return entry(team, M, 0);
}

DEVICE int column_of(int h)
{
    return h * LANES + member();
}

// Applies I - gain w w' to the rows from k on.
DEVICE void apply(const real (&w)[M], int k, real gain, real (&column)[M])
{
    real sums[2] = {};
#pragma unroll
    for (int i = k; i < M; i++)
        sums[i % 2] = fma(w[i], column[i], sums[i % 2]);
    real amount = -gain * (sums[0] + sums[1]);
#pragma unroll
    for (int i = k; i < M; i++)
        column[i] = fma(amount, w[i], column[i]);
}

struct reflectors {
    real head[held(K)], gain[held(K)]; // each in the lane that holds its column
    bool failed;

    // Replaces the matrix in shared memory with r, and the tails of the reflectors below it.
    DEVICE void factor()
    {
        real a[held(N)][M];
        uint32_t largest[held(N)] = {};
        uint32_t worst = 0;
#pragma unroll
        for (int h = 0; h < held(N); h++) {
#pragma unroll
            for (int i = 0; i < M; i++) {
                a[h][i] = entry(own_team(), i, min(column_of(h), N - 1));
                largest[h] = max(largest[h], exponent_key(a[h][i]));
            }
#pragma unroll
            for (int i = 0; i < M; i++)
                a[h][i] *= scaling(largest[h]).down;
            worst = max(worst, largest[h]);
        }
        failed = lanes_max<LANES>(worst) >= INFINITE_KEY;

#pragma unroll
        for (int k = 0; k < K; k++) {
            real w[M];
            real squares[2] = {};
#pragma unroll
            for (int i = k; i < M; i++) {
                w[i] = from_member(a[k / LANES][i], k % LANES);
                squares[i % 2] = i > k ? fma(w[i], w[i], squares[i % 2]) : 0;
            }
            reflector step(w[k], squares[0] + squares[1]);
            w[k] = step.head;
#pragma unroll
            for (int h = (k + 1) / LANES; h < held(N); h++)
                if (k + 1 < M && k + 1 < N)
                    apply(w, k, column_of(h) > k ? step.gain : 0, a[h]);
            if (member() == k % LANES) {
                a[k / LANES][k] = step.result;
                head[k / LANES] = step.head;
                gain[k / LANES] = step.gain;
            }
        }

        __syncwarp();
        filler(own_team()) = failed ? not_a_number() : 0;
#pragma unroll
        for (int h = 0; h < held(N); h++) {
            real up = failed ? not_a_number() : scaling(largest[h]).up;
#pragma unroll
            for (int i = 0; i < M && column_of(h) < N; i++)
                entry(own_team(), i, column_of(h)) = i <= column_of(h) ? a[h][i] * up : a[h][i];
        }
    }

    // Replaces it with q.
    DEVICE void accumulate() const
    {
        real q[held(K)][M];
#pragma unroll
        for (int i = 0; i < held(K) * M; i++)
            q[i / M][i % M] = failed ? not_a_number() : i % M == column_of(i / M) ? 1 : 0;
#pragma unroll
        for (int k = min(K, M - 1) - 1; k >= 0; k--) {
            real w[M];
            w[k] = from_member(head[k / LANES], k % LANES);
#pragma unroll
            for (int i = k + 1; i < M; i++)
                w[i] = entry(own_team(), i, k);
            real shared_gain = from_member(gain[k / LANES], k % LANES);
#pragma unroll
            for (int h = k / LANES; h < held(K); h++)
                apply(w, k, shared_gain, q[h]);
        }
        __syncwarp();
#pragma unroll
        for (int i = 0; i < held(K) * M; i++)
            if (column_of(i / M) < K)
                entry(own_team(), i % M, column_of(i / M)) = q[i / M][i % M];
    }
};

extern "C" __global__ void __launch_bounds__(THREADS) reflect(GRID_CONSTANT gn_system system)
{
    warp_share share(system, warp_share::this_warp());
    follow_previous_kernel();
    if (share.count == 0)
        return;
    share.load<GN_WHOLE>([](int team, int i, int j) -> real & { return entry(team, i, j); });
    reflectors own = {};
    own.factor();
    share.report(own.failed ? GN_NOT_FINITE : GN_FINE);
    share.store<real, GN_SOLVE_RESULT, K, N>(
        [](int team, int i, int j) { return i <= j ? entry(team, i, j) : filler(team); });
    if constexpr (order_of(GN_SOLVE_LEFT) != GN_ABSENT) {
        own.accumulate();
        share.store<real, GN_SOLVE_LEFT, M, K>(
            [](int team, int i, int j) { return entry(team, i, j); });
    }
}
