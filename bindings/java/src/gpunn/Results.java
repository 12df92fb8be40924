package gpunn;

import java.util.Map;

/** The outputs of a call that has several. Closing it closes those that the call made. */
public final class Results implements AutoCloseable {
    private final Map<String, Tensor> byName;
    private final Iterable<Tensor> made;

    Results(Map<String, Tensor> byName, Iterable<Tensor> made) {
        this.byName = byName;
        this.made = made;
    }

    /** The output with this name in the C function's declaration. */
    public Tensor get(String name) {
        if (!byName.containsKey(name)) {
            throw new IllegalArgumentException("the outputs are " + byName.keySet() + ", not " +
                                               name);
        }
        return byName.get(name);
    }

    @Override
    public void close() {
        made.forEach(Tensor::close);
    }
}
