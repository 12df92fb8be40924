import gpunn.Context;
import gpunn.Options;
import gpunn.Tensor;
import java.util.Arrays;

/**
 * Prints the host's time for a small and a large product. On a GPU that is the time to queue it.
 */
final class Overhead {
    public static void main(String[] arguments) {
        try (Context context = new Context()) {
            for (int n : new int[] {8, 2048}) {
                Tensor a = context.tensor(new float[n * n], n, n);
                Options into = new Options().into(context.gemm(a, a));
                int bursts = n < 100 ? 3000 : 9; // enough for the JIT compiler, the first time
                System.out.printf("%s gemm %d: %.1f us into a tensor, %.1f us with a new one%n",
                                  context.deviceName(), n,
                                  time(context, bursts, () -> context.gemm(a, a, into)),
                                  time(context, bursts, () -> context.gemm(a, a).close()));
            }
        }
    }

    /**
     * The median, in microseconds. The bursts are short, so that the stream's queue never fills.
     */
    private static double time(Context context, int bursts, Runnable call) {
        double[] samples = new double[bursts];
        for (int burst = 0; burst < bursts; burst++) {
            int calls = burst > 1 && samples[burst - 1] < 1000 ? 10 : 1;
            long start = System.nanoTime();
            for (int i = 0; i < calls; i++) {
                call.run();
            }
            samples[burst] = (System.nanoTime() - start) / 1e3 / calls;
            context.synchronize();
        }
        Arrays.sort(samples);
        return samples[bursts / 2];
    }
}
