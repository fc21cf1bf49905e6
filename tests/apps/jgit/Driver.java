import java.nio.file.*;
import java.util.Date;
import java.util.TimeZone;
import org.eclipse.jgit.api.*;
import org.eclipse.jgit.lib.PersonIdent;

/** JGit commits, merges, packs and blames in a local folder, after failing to start `git` to find its settings. */
public class Driver {
    static final PersonIdent AUTHOR = new PersonIdent("A", "a@example.org", new Date(0), TimeZone.getTimeZone("UTC"));

    static String commit(Git git, String name, int step) throws Exception {
        Files.writeString(Path.of("work", name), ("line " + step + "\n").repeat(40), StandardOpenOption.CREATE, StandardOpenOption.APPEND);
        git.add().addFilepattern(name).call();
        return git.commit().setAuthor(AUTHOR).setCommitter(AUTHOR).setMessage("step " + step).call().name();
    }

    public static void main(String[] args) throws Exception {
        try (Git git = Git.init().setDirectory(Path.of("work").toFile()).call()) {
            for (int step = 0; step < 60; step++) commit(git, "file" + step % 5, step);
            var side = git.checkout().setCreateBranch(true).setName("side").call();
            commit(git, "naïve", 60);
            git.checkout().setName("master").call();
            commit(git, "file1", 61);
            System.out.println(git.merge().include(git.getRepository().resolve(side.getName())).setCommit(false).call().getMergeStatus());
            System.out.println(commit(git, "file2", 62));
            System.out.println(git.gc().call().get("numberOfPackedObjects"));
            System.out.println(git.blame().setFilePath("file3").call().getSourceCommit(200).getShortMessage() + " " + git.status().call().isClean());
        }
    }
}
