package gpunn;

import com.sun.jna.Pointer;
import com.sun.jna.Structure;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.Function;
import java.util.function.IntFunction;

/** The diagnosis of this machine, as {@code gpunn-config --check} gives it. */
public final class Report {
    /** In the order of gpunn_severity. */
    public enum Severity { ERROR, WARNING, NOTE }

    /** A fault or a remark. The code is stable, and the fix is a line for a shell, or empty. */
    public static final class Finding {
        public final String code, component, message, fix;
        public final Severity severity;

        Finding(Pointer finding) {
            code = text(finding, 0);
            severity = Severity.values()[finding.getInt(Long.BYTES)];
            component = text(finding, 2);
            message = text(finding, 3);
            fix = text(finding, 4);
        }

        @Override
        public String toString() {
            return severity + " " + code + ": " + message + (fix.isEmpty() ? "" : "\n  " + fix);
        }
    }

    /** A card, a library or a tool. It is verified if it computed a right result. */
    public static final class Component {
        public final String name, path, version, detail;
        public final boolean verified;

        Component(Pointer component) {
            name = text(component, 0);
            path = text(component, 1);
            version = text(component, 2);
            detail = text(component, 3);
            verified = component.getInt(4L * Long.BYTES) != 0;
        }
    }

    /** gpunn_check_options, which JNA needs to be public. */
    @Structure.FieldOrder({"size", "sysroot", "forFile", "require", "pid", "filesOnly", "timeout"})
    public static final class NativeOptions extends Structure {
        public long size;
        public String sysroot, forFile, require;
        public int pid, filesOnly, timeout;

        NativeOptions(String required) {
            size = size();
            require = required.isEmpty() ? null : required;
            write();
        }
    }

    /** Whether no finding is an error. */
    public final boolean ok;
    public final String host, json, libraryVersion;
    /** Causes come before their effects, and errors before warnings. */
    public final List<Finding> findings;
    public final List<Component> components;

    private Report(long report) {
        ok = C.gpunn_report_ok(report) != 0;
        host = C.gpunn_report_host(report);
        json = C.gpunn_report_json(report);
        libraryVersion = C.gpunn_version();
        findings = list(index -> C.gpunn_report_finding(report, index), Finding::new);
        components = list(index -> C.gpunn_report_component(report, index), Component::new);
    }

    /**
     * Examines the machine, which takes up to a few seconds. A broken install throws nothing.
     *
     * @param required what must work, such as "cuda" or "cudnn"
     */
    public static Report check(String... required) {
        Loader.load();
        NativeOptions options = new NativeOptions(String.join(",", required));
        long[] report = {0};
        GpunnException.check(C.gpunn_check(options, report));
        try {
            return new Report(report[0]);
        } finally {
            C.gpunn_report_destroy(report[0]);
        }
    }

    private static <T> List<T> list(IntFunction<Pointer> item, Function<Pointer, T> read) {
        List<T> items = new ArrayList<>();
        for (Pointer next = item.apply(0); next != null; next = item.apply(items.size())) {
            items.add(read.apply(next));
        }
        return Collections.unmodifiableList(items);
    }

    private static String text(Pointer struct, int field) {
        return struct.getPointer((long)field * Long.BYTES).getString(0, "UTF-8");
    }
}
