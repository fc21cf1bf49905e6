import java.io.*;
import org.apache.poi.ss.usermodel.*;

/** POI writes a spreadsheet in Excel's binary format, reads it again and evaluates its formulas. */
public class Driver {
    public static void main(String[] args) throws IOException {
        var file = new File("book.xls");
        try (Workbook book = WorkbookFactory.create(false); var output = new FileOutputStream(file)) {
            Sheet sheet = book.createSheet("Zahlen");
            CellStyle money = book.createCellStyle();
            money.setDataFormat(book.createDataFormat().getFormat("#,##0.00;[Red]-#,##0.00"));
            for (int number = 1; number <= 600; number++) {
                Row row = sheet.createRow(number - 1);
                row.createCell(0).setCellValue(number * 7919 % 1000);
                row.createCell(1).setCellFormula("IF(A#>500,SUM(A1:A#),-SQRT(A#))".replace("#", "" + number));
                row.getCell(1).setCellStyle(money);
            }
            book.write(output);
        }
        try (Workbook book = WorkbookFactory.create(file)) {
            FormulaEvaluator evaluator = book.getCreationHelper().createFormulaEvaluator();
            var formatter = new DataFormatter(java.util.Locale.US);
            var text = new StringBuilder();
            book.getSheetAt(0).forEach(row -> text.append(formatter.formatCellValue(row.getCell(1), evaluator)).append(' '));
            System.out.println(text.toString().hashCode() + " " + text.substring(0, 60));
        }
    }
}
