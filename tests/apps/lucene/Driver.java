import java.nio.file.Path;
import java.util.Random;
import org.apache.lucene.analysis.en.EnglishAnalyzer;
import org.apache.lucene.document.*;
import org.apache.lucene.index.*;
import org.apache.lucene.queryparser.classic.QueryParser;
import org.apache.lucene.search.*;
import org.apache.lucene.store.MMapDirectory;

/** Lucene writes an index, merges it, and searches it through mapped files. */
public class Driver {
    public static void main(String[] args) throws Exception {
        var random = new Random(11);
        try (var directory = new MMapDirectory(Path.of("index"))) {
            try (var writer = new IndexWriter(directory, new IndexWriterConfig(new EnglishAnalyzer()).setMaxBufferedDocs(1500))) {
                for (int id = 0; id < 6000; id++) {
                    var text = new StringBuilder();
                    for (int i = 0; i < 30; i++) text.append(Integer.toString(random.nextInt(1 + random.nextInt(9000)), 36)).append("ing ");
                    var document = new Document();
                    document.add(new TextField("text", text.toString(), Field.Store.YES));
                    document.add(new IntPoint("number", id));
                    document.add(new StoredField("id", id));
                    writer.addDocument(document);
                }
                writer.deleteDocuments(IntPoint.newRangeQuery("number", 100, 999));
                writer.forceMerge(1);
            }
            try (var reader = DirectoryReader.open(directory)) {
                var searcher = new IndexSearcher(reader);
                for (String line : new String[] {"abing OR 1aing", "ab*", "abcing~2", "\"2ing 3ing\"~9", "+aing -bing"}) {
                    Query query = new QueryParser("text", new EnglishAnalyzer()).parse(line);
                    System.out.println(line + ": " + searcher.count(query));
                }
                System.out.println(searcher.doc(searcher.search(IntPoint.newExactQuery("number", 4242), 1).scoreDocs[0].doc).get("text"));
            }
        }
    }
}
