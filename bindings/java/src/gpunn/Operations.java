package gpunn;

import java.util.LinkedHashMap;
import java.util.Map;

/**
 * The operations of a {@link Context}. Each is the C function of its name, and returns new tensors.
 *
 * <p>A solver waits, and throws if a matrix fails. Given an I32 tensor as the option "statuses", it
 * does neither: that gets a status for each matrix, and one that fails gives NaN.
 */
public abstract class Operations {
    Operations() {
    }

    abstract Results run(String name, Map<String, Object> values, String[] outputs);

    /** Makes any call of the library. The options hold its inputs too. */
    public Results call(String name, Options options, String... outputs) {
        return run(name, gather(new Options[] {options}, outputs), outputs);
    }

    /** The source in another type or layout, times "scale". */
    public Tensor copy(Tensor source, Options... options) {
        return one("copy", options, "destination", "source", source);
    }

    /** The source, cut or padded with zeros to the lengths of the axes. */
    public Tensor resize(Tensor source, Options... options) {
        return one("resize", options, "destination", "source", source);
    }

    /** activation(alpha a b + beta c + bias). The leading axes broadcast. */
    public Tensor gemm(Tensor a, Tensor b, Options... options) {
        return one("gemm", options, "c", "a", a, "b", b);
    }

    /** Of an input [n, c, spatial...] and a filter [k, c / groups, spatial...]. */
    public Tensor conv(Tensor input, Tensor filter, Options... options) {
        return one("conv", options, "output", "input", input, "filter", filter);
    }

    /** The input's gradient, given its shape; without one, the transposed convolution. */
    public Tensor convDataGrad(Tensor outputGrad, Tensor filter, Options... options) {
        return one("conv_data_grad", options, "input_grad", "output_grad", outputGrad, "filter",
                   filter);
    }

    /** The filter's gradient, given its shape. */
    public Tensor convFilterGrad(Tensor input, Tensor outputGrad, Options... options) {
        return one("conv_filter_grad", options, "filter_grad", "input", input, "output_grad",
                   outputGrad);
    }

    public Tensor convBiasGrad(Tensor outputGrad, Options... options) {
        return one("conv_bias_grad", options, "bias_grad", "output_grad", outputGrad);
    }

    /** Complex to complex, on the last axis or on the axes given. */
    public Tensor fft(Tensor input, Options... options) {
        return one("fft", options, "output", "input", input);
    }

    public Tensor ifft(Tensor input, Options... options) {
        return one("ifft", options, "output", "input", input);
    }

    /** n real values give n / 2 + 1 frequencies. */
    public Tensor rfft(Tensor input, Options... options) {
        return one("rfft", options, "output", "input", input);
    }

    public Tensor irfft(Tensor input, Options... options) {
        return one("irfft", options, "output", "input", input);
    }

    public Tensor dct(Tensor input, Options... options) {
        return one("dct", options, "output", "input", input);
    }

    public Tensor idct(Tensor input, Options... options) {
        return one("idct", options, "output", "input", input);
    }

    /** As scipy.signal.fftconvolve on the last axis. */
    public Tensor fftconv(Tensor input, Tensor filter, Options... options) {
        return one("fftconv", options, "output", "input", input, "filter", filter);
    }

    /** The filter's transform, for calls of fftconv with "taps". */
    public Tensor fftconvSpectrum(Tensor input, Tensor filter, Options... options) {
        return one("fftconv_spectrum", options, "spectrum", "input", input, "filter", filter);
    }

    /** [..., samples] to [..., frames, bins]. */
    public Tensor stft(Tensor input, Tensor window, Options... options) {
        return one("stft", options, "output", "input", input, "window", window);
    }

    public Tensor istft(Tensor input, Tensor window, Options... options) {
        return one("istft", options, "output", "input", input, "window", window);
    }

    /** The lower factor. */
    public Tensor cholesky(Tensor a, Options... options) {
        return solver("cholesky", options, "l", "a", a).get("l");
    }

    /** Gives "lu" and "pivots". */
    public Results lu(Tensor a, Options... options) {
        return solver("lu", options, "lu pivots", "a", a);
    }

    /** Gives "q" and "r". */
    public Results qr(Tensor a, Options... options) {
        return solver("qr", options, "q r", "a", a);
    }

    public Tensor solve(Tensor a, Tensor b, Options... options) {
        return solver("solve", options, "x", "a", a, "b", b).get("x");
    }

    public Tensor inverse(Tensor a, Options... options) {
        return solver("inverse", options, "inverse", "a", a).get("inverse");
    }

    public Tensor leastSquares(Tensor a, Tensor b, Options... options) {
        return solver("least_squares", options, "x", "a", a, "b", b).get("x");
    }

    /** Gives "values" and "vectors". */
    public Results eigh(Tensor a, Options... options) {
        return solver("eigh", options, "values vectors", "a", a);
    }

    /** Gives "u", "values" and "vh". */
    public Results svd(Tensor a, Options... options) {
        return solver("svd", options, "u values vh", "a", a);
    }

    /** alpha a + beta output. */
    public Tensor scale(Tensor a, Options... options) {
        return one("scale", options, "output", "a", a);
    }

    /** alpha a + gamma b + beta output. */
    public Tensor add(Tensor a, Tensor b, Options... options) {
        return one("add", options, "output", "a", a, "b", b);
    }

    public Tensor multiply(Tensor a, Tensor b, Options... options) {
        return one("multiply", options, "output", "a", a, "b", b);
    }

    /** alpha a / (sqrt(b) + epsilon) + beta output. */
    public Tensor divideRoot(Tensor a, Tensor b, Options... options) {
        return one("divide_root", options, "output", "a", a, "b", b);
    }

    /** Over all axes, or over those given, which keep a length of 1. */
    public Tensor sum(Tensor a, Options... options) {
        return one("sum", options, "output", "a", a);
    }

    public Tensor activate(Tensor input, Options... options) {
        return one("activate", options, "output", "input", input);
    }

    public Tensor activateGrad(Tensor input, Tensor outputGrad, Options... options) {
        return one("activate_grad", options, "input_grad", "input", input, "output_grad",
                   outputGrad);
    }

    public Tensor dropout(Tensor input, Options... options) {
        return one("dropout", options, "output", "input", input);
    }

    public Tensor softmax(Tensor input, Options... options) {
        return one("softmax", options, "output", "input", input);
    }

    public Tensor softmaxGrad(Tensor output, Tensor outputGrad, Options... options) {
        return one("softmax_grad", options, "input_grad", "output", output, "output_grad",
                   outputGrad);
    }

    /** Gives "loss" and "logits_grad". */
    public Results softmaxCrossEntropy(Tensor logits, Tensor labels, Options... options) {
        return several("softmax_cross_entropy", options, "loss logits_grad", "logits", logits,
                       "labels", labels);
    }

    /**
     * Gives "output", and the "mean" and "variance" that the gradient needs. So do the next two.
     */
    public Results batchNorm(Tensor input, Options... options) {
        return several("batch_norm", options, "output mean variance", "input", input);
    }

    public Results layerNorm(Tensor input, Options... options) {
        return several("layer_norm", options, "output mean variance", "input", input);
    }

    public Results groupNorm(Tensor input, Options... options) {
        return several("group_norm", options, "output mean variance", "input", input);
    }

    /** Gives "input_grad", "scale_grad" and "bias_grad". So do the next two. */
    public Results batchNormGrad(Tensor input, Tensor outputGrad, Options... options) {
        return several("batch_norm_grad", options, "input_grad scale_grad bias_grad", "input",
                       input, "output_grad", outputGrad);
    }

    public Results layerNormGrad(Tensor input, Tensor outputGrad, Options... options) {
        return several("layer_norm_grad", options, "input_grad scale_grad bias_grad", "input",
                       input, "output_grad", outputGrad);
    }

    public Results groupNormGrad(Tensor input, Tensor outputGrad, Options... options) {
        return several("group_norm_grad", options, "input_grad scale_grad bias_grad", "input",
                       input, "output_grad", outputGrad);
    }

    /** Local response normalisation. */
    public Tensor lrn(Tensor input, Options... options) {
        return one("lrn", options, "output", "input", input);
    }

    public Tensor lrnGrad(Tensor input, Tensor outputGrad, Options... options) {
        return one("lrn_grad", options, "input_grad", "input", input, "output_grad", outputGrad);
    }

    public Tensor pool(Tensor input, Options... options) {
        return one("pool", options, "output", "input", input);
    }

    public Tensor poolGrad(Tensor input, Tensor outputGrad, Options... options) {
        return one("pool_grad", options, "input_grad", "input", input, "output_grad", outputGrad);
    }

    public Tensor upsample(Tensor input, Options... options) {
        return one("upsample", options, "output", "input", input);
    }

    public Tensor upsampleGrad(Tensor outputGrad, Options... options) {
        return one("upsample_grad", options, "input_grad", "output_grad", outputGrad);
    }

    private Tensor one(String name, Options[] options, String output, Object... inputs) {
        String[] outputs = {output};
        return run(name, gather(options, outputs, inputs), outputs).get(output);
    }

    private Results several(String name, Options[] options, String names, Object... inputs) {
        String[] outputs = names.split(" ");
        return run(name, gather(options, outputs, inputs), outputs);
    }

    private Results solver(String name, Options[] options, String names, Object... inputs) {
        String[] outputs = (names + " statuses").split(" ");
        Map<String, Object> values = gather(options, outputs, inputs);
        if (values.containsKey("statuses")) {
            return run(name, values, outputs);
        }
        values.put("check", new long[] {1});
        Results results = run(name, values, outputs);
        results.get("statuses").close();
        return results;
    }

    /** The inputs are names and tensors in turn. Of several options, the later has the word. */
    private static Map<String, Object> gather(Options[] options, String[] outputs,
                                              Object... inputs) {
        Map<String, Object> values = new LinkedHashMap<>();
        for (int i = 0; i < inputs.length; i += 2) {
            if (inputs[i + 1] != null) {
                values.put((String)inputs[i], inputs[i + 1]);
            }
        }
        for (Options more : options) {
            values.putAll(more.values);
            if (more.destination != null && outputs.length > 0) {
                values.put(outputs[0], more.destination);
            }
        }
        return values;
    }
}
