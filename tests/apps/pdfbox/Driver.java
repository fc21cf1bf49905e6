import java.io.File;
import org.apache.pdfbox.pdmodel.*;
import org.apache.pdfbox.pdmodel.encryption.*;
import org.apache.pdfbox.pdmodel.font.PDType1Font;
import org.apache.pdfbox.text.PDFTextStripper;

/** PDFBox writes an encrypted document and extracts its text again. */
public class Driver {
    public static void main(String[] args) throws Exception {
        var file = new File("report.pdf");
        try (var document = new PDDocument()) {
            for (int number = 0; number < 20; number++) {
                var page = new PDPage();
                document.addPage(page);
                try (var content = new PDPageContentStream(document, page)) {
                    content.beginText();
                    content.setFont(PDType1Font.TIMES_ROMAN, 11);
                    content.newLineAtOffset(50, 750);
                    for (int line = 0; line < 50; line++) {
                        content.showText("Page " + number + ", línea " + line + ": " + Long.toString(line * 982451653L * number, 36));
                        content.newLineAtOffset(0, -14);
                    }
                    content.endText();
                }
            }
            document.protect(new StandardProtectionPolicy("owner", "reader", new AccessPermission()));
            document.save(file);
        }
        try (var document = PDDocument.load(file, "reader")) {
            String text = new PDFTextStripper().getText(document);
            System.out.println(text.hashCode() + " " + text.lines().skip(777).findFirst().get());
        }
    }
}
