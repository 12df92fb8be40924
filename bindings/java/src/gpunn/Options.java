package gpunn;

import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;

/**
 * The parameters of a call. Each has its name and its default in the C headers, and {@code set}
 * reaches those without a method here. Every method returns this object.
 */
public final class Options {
    /** Of double[], long[], String or Tensor. */
    final Map<String, Object> values = new LinkedHashMap<>();
    Tensor destination;

    /** All defaults. */
    public Options() {
    }

    public Options set(String name, double value) {
        return put(name, new double[] {value});
    }

    public Options set(String name, long value) {
        return put(name, new long[] {value});
    }

    public Options set(String name, long[] list) {
        return put(name, list.clone());
    }

    public Options set(String name, boolean flag) {
        return set(name, flag ? 1 : 0);
    }

    /** A value of an enumeration, such as "relu". */
    public Options set(String name, String word) {
        return put(name, word);
    }

    /** A further input, or an output to write into. Null leaves it out. */
    public Options set(String name, Tensor tensor) {
        return put(name, tensor);
    }

    /** Writes the first output into this tensor, in place of a new one. */
    public Options into(Tensor output) {
        destination = output;
        return this;
    }

    public Options alpha(double alpha) {
        return set("alpha", alpha);
    }

    /** The factor of what the output holds, which needs {@link #into}. */
    public Options beta(double beta) {
        return set("beta", beta);
    }

    public Options bias(Tensor bias) {
        return set("bias", bias);
    }

    /** identity, relu, gelu, silu, leaky_relu, sigmoid, tanh or mish. */
    public Options activation(String activation) {
        return set("activation", activation);
    }

    /** One for all spatial axes, or one for each. So are pad, dilation and window. */
    public Options stride(long... stride) {
        return set("stride", stride);
    }

    public Options pad(long... pad) {
        return set("pad", pad);
    }

    public Options dilation(long... dilation) {
        return set("dilation", dilation);
    }

    public Options window(long... window) {
        return set("window", window);
    }

    public Options groups(long groups) {
        return set("groups", groups);
    }

    public Options axes(long... axes) {
        return set("axes", axes);
    }

    /** The length of an irfft's or an istft's signal, or the spatial lengths of an upsample. */
    public Options lengths(long... lengths) {
        return set("lengths", lengths);
    }

    /** The shape of a gradient. */
    public Options shape(long... shape) {
        return set("shape", shape);
    }

    /** The type of the result. */
    public Options type(Type type) {
        return set("type", type.name().toLowerCase(Locale.ROOT).replace('_', '-'));
    }

    private Options put(String name, Object value) {
        if (value == null) {
            values.remove(name);
        } else {
            values.put(name, value);
        }
        return this;
    }
}
