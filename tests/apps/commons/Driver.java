import java.io.*;
import java.nio.charset.StandardCharsets;
import java.util.*;
import org.apache.commons.beanutils.BeanUtils;
import org.apache.commons.codec.digest.*;
import org.apache.commons.codec.language.bm.BeiderMorseEncoder;
import org.apache.commons.io.FileUtils;
import org.apache.commons.lang3.SerializationUtils;
import org.apache.commons.lang3.builder.*;
import org.apache.commons.lang3.reflect.TypeUtils;
import org.apache.commons.text.similarity.LevenshteinDistance;

/** Five of the Commons libraries: introspection, reflection, serialisation, phonetics, digests and folders. */
public class Driver {
    public static class Person implements Serializable {
        String name;
        int[] scores;
        public String getName() { return name; }
        public void setName(String name) { this.name = name; }
        public void setScores(int[] scores) { this.scores = scores; }
    }

    public static void main(String[] args) throws Exception {
        long hash = 0;
        for (int i = 0; i < 3000; i++) {
            var person = new Person();
            BeanUtils.populate(person, Map.of("name", "Nr " + i, "scores", new String[] {"1", "" + i}));
            String text = ToStringBuilder.reflectionToString(SerializationUtils.clone(person), ToStringStyle.JSON_STYLE);
            hash = hash * 31 + HashCodeBuilder.reflectionHashCode(person) + LevenshteinDistance.getDefaultInstance().apply(text, DigestUtils.sha1Hex(text));
            if (i % 100 == 0) FileUtils.write(new File("one/" + i % 7 + "/" + i), text, StandardCharsets.UTF_16);
        }
        FileUtils.copyDirectory(new File("one"), new File("two"));
        FileUtils.deleteDirectory(new File("one"));
        System.out.println(hash + " " + FileUtils.sizeOfDirectory(new File("two")));
        System.out.println(new BeiderMorseEncoder().encode("Schwarzenegger") + " " + Sha2Crypt.sha256Crypt(new byte[] {1}, "$5$salt"));
        System.out.println(TypeUtils.getTypeArguments(Properties.class, Map.class).size());
    }
}
