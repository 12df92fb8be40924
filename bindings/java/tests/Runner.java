import gpunn.Context;
import gpunn.GpunnException;
import java.util.Random;
import java.util.function.Consumer;

/** Runs tests on the devices that are named, or on both, and prints the counts. */
final class Runner {
    private static final Random RANDOM = new Random(1);

    private String[] devices = {"cpu", "cuda"};
    private int passed, failed, skipped;

    public static void main(String[] arguments) {
        Runner runner = new Runner();
        if (arguments.length > 0) {
            runner.devices = arguments;
        }
        OperationTests.addTo(runner);
        TensorTests.addTo(runner);
        System.out.printf("java: %d passed, %d failed, %d skipped%n", runner.passed, runner.failed,
                          runner.skipped);
        System.exit(runner.failed > 0 ? 1 : 0);
    }

    void test(String name, Consumer<Context> test) {
        for (String device : devices) {
            boolean isOpen = false;
            try (Context context = new Context(device)) {
                isOpen = true;
                test.accept(context);
                passed++;
                System.out.println("pass: " + name + " on " + context.deviceName());
            } catch (AssertionError | RuntimeException failure) {
                if (!isOpen && device.equals("cuda")) {
                    skipped++;
                    System.out.println("skip: " + name + ": " + failure.getMessage());
                } else {
                    failed++;
                    System.out.println("FAIL: " + name + " on " + device);
                    failure.printStackTrace(System.out);
                }
            }
        }
    }

    static double[] random(int count) {
        return RANDOM.doubles(count, -1, 1).toArray();
    }

    static void require(boolean condition, Object detail) {
        if (!condition) {
            throw new AssertionError(detail);
        }
    }

    static void close(double[] got, double... wanted) {
        require(got.length == wanted.length, got.length + " values, not " + wanted.length);
        for (int i = 0; i < got.length; i++) {
            require(Math.abs(got[i] - wanted[i]) < 1e-11, i + ": " + got[i] + ", not " + wanted[i]);
        }
    }

    static <T extends RuntimeException> T fails(Class<T> kind, String text, Runnable attempt) {
        try {
            attempt.run();
        } catch (RuntimeException failure) {
            require(kind.isInstance(failure) && String.valueOf(failure).contains(text), failure);
            return kind.cast(failure);
        }
        throw new AssertionError("it should have failed with: " + text);
    }

    static void fails(GpunnException.Status status, String text, Runnable attempt) {
        require(fails(GpunnException.class, text, attempt).status() == status, status);
    }
}
