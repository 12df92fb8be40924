import gpunn.Context;
import gpunn.GpunnException.Status;
import gpunn.Operations;
import gpunn.Options;
import gpunn.Results;
import gpunn.Tensor;
import gpunn.Type;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.Arrays;

/** Each family against plain loops. */
final class OperationTests {
    static void addTo(Runner runner) {
        runner.test("gemm with an epilogue", OperationTests::gemm);
        runner.test("conv and its gradients", OperationTests::conv);
        runner.test("rfft and irfft", OperationTests::fft);
        runner.test("fftconv", OperationTests::fftconv);
        runner.test("solvers", OperationTests::solvers);
        runner.test("layers", OperationTests::layers);
        runner.test("the library's refusals", OperationTests::refusals);
        runner.test("the library knows every method's names", OperationTests::names);
    }

    private static double[] product(double[] a, double[] b, int inner) {
        int columns = b.length / inner;
        double[] c = new double[a.length / inner * columns];
        for (int at = 0; at < c.length; at++) {
            for (int k = 0; k < inner; k++) {
                c[at] += a[at / columns * inner + k] * b[k * columns + at % columns];
            }
        }
        return c;
    }

    private static void gemm(Context context) {
        double[] a = Runner.random(3 * 4), b = Runner.random(4 * 5), bias = Runner.random(5);
        double[] plain = product(a, b, 4), fused = plain.clone();
        Arrays.setAll(fused, i -> Math.max(0, 2 * plain[i] + bias[i % 5]));
        Tensor left = context.tensor(a, 3, 4), right = context.tensor(b, 4, 5);
        Options options = new Options().alpha(2).bias(context.tensor(bias)).activation("ReLU");
        Tensor c = context.gemm(left, right, options);
        Runner.close(c.toDoubles(), fused);
        Runner.require(context.gemm(left, right, new Options().beta(-1).into(c)) == c, "into");
        Arrays.setAll(plain, i -> plain[i] - fused[i]);
        Runner.close(c.toDoubles(), plain);
    }

    /** Two channels of 5 x 6 to three of 3 x 4, through 3 x 3 filters. */
    private static void conv(Context context) {
        double[] x = Runner.random(2 * 5 * 6), w = Runner.random(3 * 2 * 9), dy = Runner.random(36);
        double[] y = new double[dy.length], dx = new double[x.length], dw = new double[w.length];
        for (int o = 0; o < y.length; o++) {
            for (int tap = 0; tap < 18; tap++) {
                int row = o / 4 % 3 * 2 + tap / 3 % 3 - 1;
                int i = tap / 9 * 30 + row * 6 + o % 4 + tap % 3;
                int f = o / 12 * 18 + tap;
                if (row >= 0 && row < 5) {
                    y[o] += x[i] * w[f];
                    dx[i] += dy[o] * w[f];
                    dw[f] += dy[o] * x[i];
                }
            }
        }
        Tensor input = context.tensor(x, 1, 2, 5, 6), filter = context.tensor(w, 3, 2, 3, 3);
        Tensor grad = context.tensor(dy, 1, 3, 3, 4);
        Options geometry = new Options().stride(2, 1).pad(1, 0);
        Runner.close(context.conv(input, filter, geometry).toDoubles(), y);
        Runner.close(context.convDataGrad(grad, filter, geometry).toDoubles(), dx);
        Options shape = new Options().shape(filter.shape());
        Runner.close(context.convFilterGrad(input, grad, geometry, shape).toDoubles(), dw);
    }

    private static void fft(Context context) {
        double[] x = Runner.random(9), wanted = new double[2 * 5];
        for (int k = 0; k < 5; k++) {
            for (int j = 0; j < 9; j++) {
                wanted[2 * k] += x[j] * Math.cos(2 * Math.PI * j * k / 9);
                wanted[2 * k + 1] -= x[j] * Math.sin(2 * Math.PI * j * k / 9);
            }
        }
        Tensor spectrum = context.rfft(context.tensor(x));
        Runner.require(spectrum.type() == Type.COMPLEX_F64, spectrum);
        Runner.close(spectrum.toDoubles(), wanted);
        Runner.close(context.irfft(spectrum, new Options().lengths(9)).toDoubles(), x);
    }

    private static void fftconv(Context context) {
        double[] x = Runner.random(20), taps = Runner.random(4), wanted = new double[23];
        for (int i = 0; i < 20 * 4; i++) {
            wanted[i / 4 + i % 4] += x[i / 4] * taps[i % 4];
        }
        Runner.close(context.fftconv(context.tensor(x), context.tensor(taps)).toDoubles(), wanted);
    }

    private static void solvers(Context context) {
        double[] values = {4, 2, 2, 10}, x = Runner.random(2 * 3);
        Tensor a = context.tensor(values, 2, 2);
        Runner.close(context.cholesky(a).toDoubles(), 2, 0, 1, 3);
        Runner.close(context.solve(a, context.tensor(product(values, x, 2), 2, 3)).toDoubles(), x);
        try (Results qr = context.qr(a); Results eigen = context.eigh(a)) {
            Runner.close(product(qr.get("q").toDoubles(), qr.get("r").toDoubles(), 2), values);
            Runner.close(eigen.get("values").toDoubles(), 7 - Math.sqrt(13), 7 + Math.sqrt(13));
        }
        Tensor batch = context.tensor(new double[] {4, 0}, 2, 1, 1);
        Runner.fails(Status.NUMERICAL, "matrix 1 of the batch", () -> context.inverse(batch));
        Tensor statuses = context.empty(Type.I32, 2);
        Runner.require(
            context.inverse(batch, new Options().set("statuses", statuses)).toDoubles()[0] == 0.25,
            "the sound matrix");
        Runner.require(Arrays.equals(statuses.toInts(), new int[] {0, 1}), "the statuses");
    }

    private static void layers(Context context) {
        double[] x = Runner.random(6), wanted = new double[6];
        Tensor line = context.tensor(x, 1, 1, 6);
        double total = Arrays.stream(x).map(Math::exp).sum();
        Arrays.setAll(wanted, i -> Math.exp(x[i]) / total);
        Runner.close(context.softmax(line).toDoubles(), wanted);
        Runner.close(context.pool(line).toDoubles(), Math.max(x[0], x[1]), Math.max(x[2], x[3]),
                     Math.max(x[4], x[5]));
        double mean = Arrays.stream(x).sum() / 6;
        double variance = Arrays.stream(x).map(value -> Math.pow(value - mean, 2)).sum() / 6;
        Arrays.setAll(wanted, i -> (x[i] - mean) / Math.sqrt(variance + 1e-5));
        try (Results norm = context.batchNorm(line)) {
            Runner.close(norm.get("output").toDoubles(), wanted);
            Runner.close(norm.get("variance").toDoubles(), variance);
        }
    }

    private static void refusals(Context context) {
        Tensor a = context.tensor(new float[6], 2, 3);
        Runner.fails(Status.INVALID, "gpunn_gemm: ", () -> context.gemm(a, a));
        Runner.fails(Status.INVALID, "'b' is missing", () -> context.gemm(a, null));
        Runner.fails(Status.INVALID, "no argument 'stride'",
                     () -> context.rfft(a, new Options().stride(2)));
        Runner.fails(Status.INVALID, "9 values",
                     () -> context.rfft(a, new Options().axes(new long[9])));
        Runner.fails(Status.INVALID, "beta",
                     () -> context.gemm(a, a.transpose(0, 1), new Options().beta(1)));
        Runner.fails(Status.INVALID, "tpu", () -> new Context("tpu").close());
        Runner.fails(Status.OUT_OF_MEMORY, "", () -> context.empty(Type.U8, 1L << 60));
    }

    /** Whether a call suits these tensors does not matter here. */
    private static void names(Context context) {
        Tensor nothing = context.empty(Type.F32, 0, 1, 1);
        for (Method method : Operations.class.getDeclaredMethods()) {
            if (!Modifier.isPublic(method.getModifiers()) || method.getName().equals("call")) {
                continue;
            }
            Object[] arguments = new Object[method.getParameterCount()];
            Arrays.setAll(arguments, i -> i + 1 < arguments.length ? nothing : new Options[0]);
            try {
                method.invoke(context, arguments);
            } catch (InvocationTargetException failure) {
                String text = String.valueOf(failure.getCause());
                Runner.require(
                    text.contains("GpunnException") &&
                        !text.matches(".*(no such call|no argument|no result|is missing).*"),
                    method.getName() + ": " + text);
            } catch (IllegalAccessException failure) {
                throw new AssertionError(failure);
            }
        }
    }
}
