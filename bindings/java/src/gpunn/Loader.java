package gpunn;

import com.sun.jna.Library;
import com.sun.jna.Native;
import com.sun.jna.NativeLibrary;
import java.io.File;
import java.net.URISyntaxException;
import java.net.URL;
import java.security.CodeSource;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Scanner;

/** Finds libgpunn, makes sure that it suits this jar, and binds its functions. */
final class Loader {
    private static final String SONAME = "libgpunn.so.0";
    private static final String PROPERTY = "gpunn.library";
    private static final int RTLD_NOW = 2;

    private static boolean isLoaded;

    private Loader() {
    }

    /** Not a static initialiser, whose failure would tell its cause only once. */
    static synchronized void load() {
        if (isLoaded) {
            return;
        }
        if (Native.POINTER_SIZE != Long.BYTES) {
            throw failure("gpunn.jar needs a 64-bit Java");
        }
        NativeLibrary library = open();
        String jar = jarVersion();
        String found = "of an unknown version";
        try {
            found = library.getFunction("gpunn_version").invokeString(new Object[0], false);
            if (!serves(found, jar)) {
                throw mismatch(library, jar, found, "");
            }
            Native.register(C.class, library);
        } catch (UnsatisfiedLinkError error) {
            throw mismatch(library, jar, found, " (" + error.getMessage() + ")");
        }
        isLoaded = true;
    }

    /** A release serves jars of its own and of earlier ones with the same major version. */
    private static boolean serves(String library, String jar) {
        String[] ours = jar.split("\\.");
        String[] theirs = library.split("\\.");
        return theirs[0].equals(ours[0]) && theirs.length > 1 && theirs[1].matches("\\d{1,9}") &&
            Integer.parseInt(theirs[1]) >= Integer.parseInt(ours[1]);
    }

    private static String jarVersion() {
        try (Scanner text = new Scanner(Loader.class.getResourceAsStream("version"), "UTF-8")) {
            return text.next();
        }
    }

    private static NativeLibrary open() {
        Map<String, Object> options = new HashMap<>();
        options.put(Library.OPTION_OPEN_FLAGS, RTLD_NOW);
        options.put(Library.OPTION_STRING_ENCODING, "UTF-8");
        List<String> tried = new ArrayList<>();
        for (String path : candidates()) {
            try {
                return NativeLibrary.getInstance(path, options);
            } catch (UnsatisfiedLinkError error) {
                String[] lines = String.valueOf(error.getMessage()).split("\n");
                tried.add(lines[Math.min(1, lines.length - 1)]);
            }
        }
        throw failure("cannot load " + SONAME + " (" + String.join("; ", tried) + "). Install "
                      + "libgpunn0 (Debian, Ubuntu) or libgpunn (Fedora), or name your own copy "
                      + "with -D" + PROPERTY + "=FILE");
    }

    private static List<String> candidates() {
        List<String> paths = new ArrayList<>();
        String named = System.getProperty(PROPERTY, "").trim();
        if (!named.isEmpty()) {
            File file = new File(named).getAbsoluteFile();
            paths.add((file.isDirectory() ? new File(file, SONAME) : file).getPath());
            return paths;
        }
        File jar = ownJar();
        if (jar != null && jar.getPath().endsWith("/share/java/" + jar.getName())) {
            addUnder(new File(jar.getParent(), "../.."), paths);
        }
        paths.add(SONAME);
        for (String folder : System.getenv().getOrDefault("PATH", "").split(":")) {
            if (folder.startsWith("/") && new File(folder, "gpunn-config").exists()) {
                addUnder(new File(folder, ".."), paths);
            }
        }
        addUnder(new File("/usr/local"), paths);
        return paths;
    }

    private static void addUnder(File prefix, List<String> paths) {
        for (String folder : new String[] {"lib64", "lib"}) {
            File file = new File(new File(prefix, folder), SONAME);
            if (file.exists()) {
                paths.add(file.getPath());
            }
        }
    }

    /** Null if the classes come from no plain file. */
    private static File ownJar() {
        CodeSource source = Loader.class.getProtectionDomain().getCodeSource();
        URL location = source == null ? null : source.getLocation();
        try {
            return location == null ? null : new File(location.toURI());
        } catch (URISyntaxException | IllegalArgumentException notAFile) {
            return null;
        }
    }

    private static GpunnException mismatch(NativeLibrary library, String jar, String found,
                                           String detail) {
        return failure("gpunn.jar " + jar + " does not match libgpunn " + found + " in " +
                       library.getName() + detail + ". Install the two from one release");
    }

    private static GpunnException failure(String message) {
        return new GpunnException(GpunnException.Status.NOT_INSTALLED, message);
    }
}
