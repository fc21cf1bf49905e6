// Streams that a program drops without ending them do not use the memory up.
// @javac -XDstringConcat=inline
// @memory 96M
// @modes mixed
import java.util.zip.Deflater;

public class Abandoned {
    public static void main(String[] args) {
        int sum = 0;
        for (int i = 0; i < 600; i++) sum += new Deflater().getAdler();
        System.out.println(sum);
    }
}
