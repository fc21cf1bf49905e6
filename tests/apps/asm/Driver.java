import java.util.Collections;
import java.util.jar.JarFile;
import java.util.zip.CRC32;
import org.objectweb.asm.*;
import org.objectweb.asm.commons.*;
import org.objectweb.asm.tree.*;
import org.objectweb.asm.tree.analysis.*;

/** ASM analyses its own classes and rewrites them into another package; the copy then reads a class. */
public class Driver {
    public static void main(String[] args) throws Exception {
        var copies = new java.util.HashMap<String, byte[]>();
        var remapper = new Remapper() {
            @Override public String map(String name) { return name.replace("org/objectweb/", "copy/"); }
        };
        var checksum = new CRC32();
        long frames = 0;
        try (var jar = new JarFile("/usr/share/java/asm.jar")) {
            for (var entry : Collections.list(jar.entries())) {
                if (!entry.getName().matches("org/.*\\.class")) continue;
                var node = new ClassNode();
                new ClassReader(jar.getInputStream(entry)).accept(node, 0);
                for (MethodNode method : node.methods) frames += new Analyzer<>(new BasicVerifier()).analyze(node.name, method).length;
                var writer = new ClassWriter(ClassWriter.COMPUTE_MAXS);
                node.accept(new ClassRemapper(writer, remapper));
                copies.put(remapper.map(node.name).replace('/', '.'), writer.toByteArray());
                checksum.update(writer.toByteArray());
            }
        }
        var loader = new ClassLoader(null) {
            @Override protected Class<?> findClass(String name) { return defineClass(name, copies.get(name), 0, copies.get(name).length); }
        };
        Object reader = loader.loadClass("copy.asm.ClassReader").getConstructor(byte[].class).newInstance(copies.get("copy.asm.MethodWriter"));
        System.out.println(copies.size() + " classes, " + frames + " frames, " + checksum.getValue());
        System.out.println(reader.getClass().getMethod("getSuperName").invoke(reader));
    }
}
