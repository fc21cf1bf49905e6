import java.nio.file.*;
import org.apache.tools.ant.*;

/** Ant filters files, compiles a task with the JDK's compiler, packs it, loads it from the jar and runs it. */
public class Driver {
    public static void main(String[] args) throws Exception {
        Files.writeString(Path.of("Hello.in"), """
            public class Hello extends org.apache.tools.ant.Task { public void execute() { getProject().setProperty("said", "@WORD@"); } }""");
        Path build = Files.writeString(Path.of("build.xml"), """
            <project default="all">
              <target name="compile">
                <copy file="Hello.in" tofile="src/Hello.java" encoding="UTF-8"><filterset><filter token="WORD" value="grüß dich"/></filterset></copy>
                <mkdir dir="classes"/>
                <javac srcdir="src" destdir="classes" encoding="UTF-8" includeantruntime="true"/>
              </target>
              <target name="all" depends="compile">
                <parallel><jar destfile="task.jar" basedir="classes"/><tar destfile="src.tgz" basedir="src" compression="gzip"/></parallel>
                <delete dir="classes"/><untar src="src.tgz" dest="again" compression="gzip"/>
                <taskdef name="hello" classname="Hello" classpath="task.jar"/><hello/>
                <checksum file="again/Hello.java" algorithm="SHA-256" property="sum"/>
              </target>
            </project>""");
        var project = new Project();
        project.init();
        ProjectHelper.configureProject(project, build.toFile());
        project.executeTarget("all");
        System.out.println(project.replaceProperties("${said} ${sum}"));
    }
}
