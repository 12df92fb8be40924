package gpunn;

import com.sun.jna.Pointer;
import java.nio.Buffer;

/** The library's functions, which Loader binds. A long is a pointer or a size. */
final class C {
    private C() {
    }

    static native String gpunn_last_error();
    static native String gpunn_version();

    static native int gpunn_context_create(String device, long options, long[] context);
    static native void gpunn_context_destroy(long context);
    static native String gpunn_context_device(long context);
    static native String gpunn_context_device_name(long context);
    static native String gpunn_context_last_method(long context);
    static native String gpunn_context_last_choice(long context);
    static native int gpunn_context_set_precision(long context, int precision);
    static native int gpunn_context_set_stream(long context, long stream);
    static native int gpunn_context_synchronize(long context);

    static native int gpunn_memory_allocate(long context, long bytes, long[] memory);
    static native int gpunn_memory_free(long context, long memory);
    static native int gpunn_memory_transfer(long context, Buffer from, long bytes, long to);
    static native int gpunn_memory_transfer(long context, long from, long bytes, Buffer to);

    static native int gpunn_dynamic_describe(long call, long arguments, int count);
    static native int gpunn_dynamic_run(long context, long call, long arguments, int count);

    static native int gpunn_check(Report.NativeOptions options, long[] report);
    static native int gpunn_report_ok(long report);
    static native Pointer gpunn_report_finding(long report, int index);
    static native Pointer gpunn_report_component(long report, int index);
    static native String gpunn_report_host(long report);
    static native String gpunn_report_json(long report);
    static native void gpunn_report_destroy(long report);
}
